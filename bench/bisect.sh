#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Bisect one generated history twice: with a trace's schedule, and by uncontrolled reruns.
# Usage: bisect.sh [EXAMPLE...]. Each example builds about a dozen kernels.
#
# The reruns follow syzbot's rule for a flaky reproducer (bisectionDecision in syzkaller's
# pkg/bisect): of 20 trials, 3 crashes make a commit bad, no crash and 15 clean trials make it good,
# and otherwise it is skipped. A trial is $TRIAL_RUNS runs, where syzbot's lasts some minutes.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
export SECT=${SECT:-$top/build/sect-replay} TRIAL_RUNS=${TRIAL_RUNS:-50}

# judge PROGRAM SCRATCH: the exit status that `git bisect run` wants for the current checkout.
judge() {
	local kernel trial status bad=0 good=0
	echo >>"$2/steps"
	kernel=$("$SECT" kernel build --source .) || return 125
	for trial in {1..20}; do
		status=0
		"$SECT" record "$1" --kernel "$kernel" --policy none --runs "$TRIAL_RUNS" \
			--seed "$trial" -o "$2/trial.sect" >/dev/null 2>&1 || status=$?
		good=$((good + (status == 0))) bad=$((bad + (status == 1)))
	done
	((bad == 0 && good >= 15)) && return 0
	((bad >= 3 && good + bad >= 10)) && return 1
	return 125
}

if [[ ${1-} == --judge ]]; then
	judge "$2" "$3"
	exit
fi

# row EXAMPLE METHOD ANSWER STEPS: an ANSWER that is no commit says why there is none.
row() {
	local outcome=$3
	if [[ $3 == "$(git rev-parse "cause/$1")" ]]; then
		outcome=right
	elif [[ $3 =~ ^[0-9a-f]{40}$ ]]; then
		outcome="wrong: $(git log -1 --format=%s "$3")"
	fi
	printf '%-18s %-9s %5s %8s  %s\n' "$1" "$2" "$4" "$SECONDS" "$outcome"
}

by_schedule() {
	local result
	result=$("$SECT" bisect "$scratch/$1.sect" --source . --good start --bad peak --keep --json \
		2>>"$scratch/log") || true
	row "$1" schedule "$(jq -r '.commit // .reason // .error' <<<"$result")" \
		"$(jq .steps <<<"$result")"
}

by_reruns() {
	local command=("$top/bench/bisect.sh" --judge "$top/examples/$1/repro.c" "$scratch")
	local answer="no answer: too few crashes at the bad end" status=0
	: >"$scratch/steps"
	git checkout -q peak
	"${command[@]}" 2>>"$scratch/log" || status=$?
	if ((status == 1)); then
		git bisect start peak start >/dev/null
		answer="no answer: only a range"
		if git bisect run "${command[@]}" &>>"$scratch/log"; then
			answer=$(git rev-parse refs/bisect/bad)
		fi
		git bisect reset &>/dev/null
	fi
	row "$1" reruns "$answer" "$(wc -l <"$scratch/steps")"
}

clean_up() {
	"$SECT" kernel list --json | jq -r --arg source "$scratch/linux" \
		'.kernels[] | select(.source == $source) | .id' | xargs -r "$SECT" kernel prune >&2
	rm -rf "$scratch"
}

scratch=$(mktemp -d)
trap clean_up EXIT
(($#)) || set -- keys-read-revoke
"$top/tests/tools/history.sh" "$scratch/linux"
test_kernel=$("$top/scripts/test-kernel.sh")
cd "$scratch/linux"
echo "Seconds include the builds, most of which the first method pays for."
printf '%-18s %-9s %5s %8s  %s\n' example method steps seconds answer
for example; do
	"$SECT" record "$top/examples/$example/repro.c" --kernel "$test_kernel" \
		-o "$scratch/$example.sect" &>>"$scratch/log" || (($? == 1))
	SECONDS=0
	by_schedule "$example"
	SECONDS=0
	by_reruns "$example"
done
