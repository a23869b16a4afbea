#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The runs that `fuzz` needs for its first finding, from an empty corpus, with each part off in turn.
# Usage: fuzz.sh [CALLS...], each a value for --calls. $SEEDS campaigns (5) of at most $RUNS runs
# (3000) are made for each, in one guest, and those that found nothing count as ">RUNS".
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
export SECT=${SECT:-$top/build/sect-replay}
seeds=${SEEDS:-5} limit=${RUNS:-3000}
read -ra parts <<<"${PARTS:-nothing pairing prediction direction prediction,direction}"
kernel=${KERNEL:-$("$top/scripts/test-kernel.sh")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(($#)) || set -- timers netlink keys

# first_finding CALLS PART SEED prints the run, or the limit plus one.
first_finding() {
	local without=() status=0
	[[ $2 == nothing ]] || without=(--without "$2")
	rm -rf "$work/out"
	"$SECT" fuzz -o "$work/out" --calls "$1" --with prediction,direction "${without[@]}" \
		--seed "$3" --runs "$limit" --findings 1 --kernel "$kernel" -j 1 \
		>/dev/null 2>"$work/log" || status=$?
	((status < 128)) || { cat "$work/log" >&2 && return 1; }
	jq "[.findings[] | select(.trace) | .run] | min // $limit + 1" "$work/out/stats.json"
}

printf '| Calls | Without | Runs, by seed | Median |\n|---|---|---|---|\n'
for calls; do
	for part in "${parts[@]}"; do
		runs=()
		for ((seed = 1; seed <= seeds; seed++)); do
			runs+=("$(first_finding "$calls" "$part" "$seed")")
		done
		median=$(printf '%s\n' "${runs[@]}" | sort -n | sed -n "$(((seeds + 1) / 2))p")
		echo "| $calls | $part | ${runs[*]} | $median |" | sed "s/\b$((limit + 1))\b/>$limit/g"
	done
done
