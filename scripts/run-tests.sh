#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run tests, and end with one line of totals. Each argument is a cmocka program, a libFuzzer
# program (a short seeded pass), a folder of bats files, or lint.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

passed=0 skipped=0
failures=()
log=$(mktemp)
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT

# Count the TAP lines in $log. A program that fails without a "not ok" has crashed or leaked.
count() {
	local name=$1 status=$2 line before=${#failures[@]} seen=0
	while IFS= read -r line; do
		case $line in
		"not ok "*"# SKIP"* | "ok "*"# "[Ss][Kk][Ii][Pp]*) skipped=$((skipped + 1)) ;;
		"ok "*) passed=$((passed + 1)) ;;
		"not ok "*) failures+=("$name: ${line#not ok }") ;;
		*) continue ;;
		esac
		seen=1
	done <"$log"
	if ((status && before == ${#failures[@]})); then
		failures+=("$name: exit status $status")
	elif ((!seen)); then
		failures+=("$name: ran no test")
	fi
}

# A command that is one test.
single() {
	"$@" && echo "ok $*"
}

run_one() {
	case $1 in
	lint) single scripts/lint.sh ;;
	*/fuzz_*) single scripts/fuzz.sh "$1" ;;
	*/unit/*) CMOCKA_MESSAGE_OUTPUT=TAP timeout 600 "$1" ;;
	*) bats --tap --timing --print-output-on-failure "$1" ;;
	esac
}

for test; do
	echo "== $test (at $((SECONDS / 60)) min $((SECONDS % 60)) s)"
	run_one "$test" 2>&1 </dev/null | tee "$log"
	count "$test" "${PIPESTATUS[0]}"
done

((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]}"
((skipped == 0)) || echo "$skipped skipped"
echo "$passed passed, ${#failures[@]} failed"
((${#failures[@]} == 0))
