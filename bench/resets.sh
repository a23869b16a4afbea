#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a run costs in a guest of 4 GiB, as a multiple of its cost at 256 MiB. The measure is the CPU
# time of sect-replay and QEMU for $RUNS runs (250) of one campaign, which spans a restore.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
sect=${SECT:-$top/build/sect-replay}
kernel=${KERNEL:-$("$sect" kernel build)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
TIMEFORMAT='%U %S'

# cpu_seconds MIB RUNS
cpu_seconds() {
	rm -rf "$work/out"
	{ time "$sect" fuzz -o "$work/out" --calls getuid --memory "$1" --runs "$2" --kernel "$kernel" \
		-j 1 >/dev/null 2>&1; } 2>&1 | awk '{ print $1 + $2 }'
}

for mib in 256 4096; do
	cpu_seconds "$mib" 1 >/dev/null # the first boot at this size makes its snapshot
	first[mib]=$(cpu_seconds "$mib" 1)
	all[mib]=$(cpu_seconds "$mib" "${RUNS:-250}")
done
awk -v a="${first[256]}" -v b="${first[4096]}" -v c="${all[256]}" -v d="${all[4096]}" 'BEGIN {
	printf "4 GiB against 256 MiB: %.2f times for the first run, %.2f for each further one\n",
		b / a, (d - b) / (c - a)
}'
