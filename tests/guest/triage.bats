#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load triage

@test "a killed triage goes on, and ends with one finding a bug" {
	make_work timerfd timerfd-log deterministic corrupt
	set_triage_arguments
	"$SECT" "${TRIAGE[@]}" -o 'out dir' >/dev/null 2>&1 &
	until grep -qs '"reproduced"' 'out dir'/results/*/result.json; do
		kill -0 $!
		sleep 0.1
	done
	kill -KILL $!
	assert_no_qemu
	local first before
	first=$(grep -l '"reproduced"' 'out dir'/results/*/result.json | head -n 1)
	before=$(stat -c '%i %y' "$first")

	sect_json 0 "${TRIAGE[@]}" -o 'out dir'
	[[ $(stat -c '%i %y' "$first") == "$before" ]]
	assert_right_findings
	assert_json --argjson saved "$(<'out dir/summary.json')" ". == \$saved"
	assert_json 'any(.findings[].crashes[]; (.program | startswith("log0:")) and .calls_after == 3)'
	assert_has "$(<"$(jq -r '.findings[0].report' <<<"$output")")" might_cancel
	cc -static -o repro "$(jq -r '.findings[0].c_reproducer' <<<"$output")"
	assert_traces_replay
}

@test "what is not reproduced says why, and shards merge" {
	mkdir -p work
	printf 'getpid()\n' >work/harmless.syz
	printf 'int main(void) { return nothing; }\n' >work/broken.c
	cp "$TOP/tests/data/reports/use-after-free.log" work/report-only.txt
	set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" --time 1 --shard 1/2 -o one
	sect_json 0 "${TRIAGE[@]}" --time 1 --shard 2/2 -o two
	sect_json 0 triage --merge one two -o all
	assert_json '.crashes == 3 and all(.findings[]; .kind == "not-reproduced" and .trace == null)'
	assert_has "$(<all/summary.txt)" "its files hold no program to run"
	assert_has "$(<all/summary.txt)" "does not compile"
	assert_json '.findings[].crashes[] | select(.name == "harmless.syz") | .tried[0].runs > 0'
}
