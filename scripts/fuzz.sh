#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run one libFuzzer target. Usage: fuzz.sh build/fuzz/fuzz_NAME [SECONDS]
# Without SECONDS it is a short pass from a fixed seed. The first inputs are the files in
# tests/fuzz/NAME/, and those that the patterns in tests/fuzz/NAME.seeds match.
set -euo pipefail
shopt -s nullglob
program=$1
name=${program##*/fuzz_}
work=${program%/*}/$name.work

# A long run goes on from what the last one found.
[[ ${2-} ]] || rm -rf "$work"
mkdir -p "$work/corpus"
seeds=("tests/fuzz/$name"/*)
if [[ -e tests/fuzz/$name.seeds ]]; then
	while read -r pattern; do
		mapfile -t -O "${#seeds[@]}" seeds < <(compgen -G "$pattern")
	done <"tests/fuzz/$name.seeds"
fi
for i in "${!seeds[@]}"; do
	install -m 644 "${seeds[i]}" "$work/corpus/seed-$i"
done

options=(-seed=1 -runs=5000 -max_total_time=10)
[[ -z ${2-} ]] || options=(-max_total_time="$2")
[[ ! -e tests/fuzz/$name.dict ]] || options+=(-dict="tests/fuzz/$name.dict")
if ! G_SLICE=always-malloc "$program" "${options[@]}" -timeout=30 -artifact_prefix="$work/" \
	"$work/corpus" >"$work/log" 2>&1; then
	tail -n 60 "$work/log"
	exit 1
fi
echo "# $name: $(tail -n 1 "$work/log")"
