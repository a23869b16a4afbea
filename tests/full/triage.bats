#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../guest/helpers
load ../guest/triage

@test "twelve crashes come out as five races and one deterministic crash" {
	make_work
	set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" -o out
	assert_json '.crashes == 12 and (.findings | length) == 6'
	assert_right_findings
	assert_traces_replay
}

@test "GNU parallel spreads the shards, as the manual has it" {
	make_work keys timerfd deterministic corrupt
	set_triage_arguments
	parallel --will-cite -q "$SECT" "${TRIAGE[@]}" -j 1 --shard '{}/3' -o 'part{}' ::: 1 2 3
	sect_json 0 triage --merge part1 part2 part3 -o out
	rm -r part1 part2 part3
	assert_right_findings
	assert_traces_replay
}

@test "a race between two of a log's programs is found by pairing them" {
	make_work keys keys-pair
	set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" -o out
	assert_right_findings
	assert_json 'any(.findings[0].crashes[]; .program | contains(" beside log0:"))'
	assert_traces_replay
}

@test "a KCSAN report is reproduced as a data race, and joins the crash that it causes" {
	make_work timerfd timerfd-kcsan
	set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" -o out
	assert_right_findings
	assert_traces_replay
}

@test "a data race that crashes nothing is a finding too" {
	mkdir work
	cp "$EXAMPLES/keys-read-revoke/repro.syz" work
	echo 'BUG: KCSAN: data-race in key_revoke / key_validate' >work/report.txt
	sect_json 0 triage work --kernel "$(base_kernel)" -j 1 -o out
	assert_json '[.findings[].title] == ["KCSAN: data-race in key_revoke / key_validate"]'
	assert_traces_replay
}

@test "an unrelated failure in a log is a finding, and does not pass for the crash" {
	make_work unrelated
	set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" --time 20 -o out
	assert_json '[.findings[].kind] == ["no-preemption", "not-reproduced"]'
	assert_json '.findings[1] | .trace == null and (.title | endswith("box_peek"))'
}

@test "a reproducer's own abort does not pass for the kernel's crash" {
	mkdir work
	printf '#include <stdlib.h>\nint main(void) { abort(); }\n' >work/repro.c
	cp "$TOP/tests/data/reports/use-after-free.log" work/report.txt
	sect_json 0 triage work --kernel "$(base_kernel)" -j 1 --time 2 -o out
	assert_json '[.findings[].kind] == ["no-preemption", "not-reproduced"]'
}

@test "two workers, or two guests for one crash, find what one does" {
	make_work keys timerfd
	SECT_TEST_JOBS=2 set_triage_arguments
	sect_json 0 "${TRIAGE[@]}" -o out
	assert_right_findings
	assert_traces_replay
	sect_json 0 triage "$EXAMPLES/keys-read-revoke/repro.syz" --kernel "$(test_kernel)" -j 2 -o one
	assert_json '.findings[0].race | startswith("struct key.")'
	assert_traces_replay
}

# stop_when SIGNAL CONDITION...: start a triage into "out", and end it once the condition holds.
stop_when() {
	local signal=$1
	shift
	"$SECT" "${TRIAGE[@]}" -o out >/dev/null 2>&1 &
	until "$@"; do
		kill -0 $!
		sleep 0.02
	done
	kill "-$signal" $!
	wait $! || true
	assert_no_qemu
}

has_file() {
	compgen -G "out/results/*/$1" >/dev/null
}

has_guest() {
	[[ $(own_qemus) ]]
}

@test "a triage that is ended at any stage goes on to the same finding" {
	make_work timerfd-log
	set_triage_arguments
	stop_when KILL has_file result.json
	stop_when TERM has_guest
	stop_when TERM has_file '*.sect'
	local runs
	runs=$(jq '[.tried[].runs] | add' out/results/*/result.json)
	jq -e '.unfinished[0].trace' out/summary.json
	stop_when KILL has_guest

	# With no time to search again, only the trace can bring the failure back.
	sect_json 0 "${TRIAGE[@]}" --time 1 -o out
	assert_right_findings
	assert_json "[.findings[].crashes[].tried[].runs] | add == $runs"

	# As a kill leaves it, between the finding's first file and its last.
	rm out/results/*/finding.json
	sect_json 0 "${TRIAGE[@]}" --time 1 -o out
	assert_right_findings
	assert_traces_replay
}
