#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# .syz programs in the guest. With the header key "expect", a program aborts unless each call ends
# as its comment says.
load helpers

# run_once STATUS PROGRAM
run_once() {
	sect_json "$1" record "$2" --kernel "$(base_kernel)" -j 1 --runs 1 --policy none -o once.sect
}

@test "the interpreter's programs end as their comments say" {
	for program in "$BATS_TEST_DIRNAME"/syz/*.syz; do
		run_once 0 "$program"
	done
}

@test "a call that does not end as expected is noticed" {
	sed 's/EBADF/ENOENT/' "$BATS_TEST_DIRNAME/syz/processes.syz" >wrong.syz
	run_once 1 wrong.syz
	assert_json '.title | contains("SIGABRT")'
}

@test "a twin's race is found, replayed exactly and explained" {
	sect_json 1 record "$EXAMPLES/keys-read-revoke/repro.syz" --kernel "$(test_kernel)" -j 1 -o t.sect
	sect_json 1 replay t.sect
	assert_json '.fidelity == "exact"'
	sect_json 0 explain t.sect
	assert_json '.races[0].confirmed and (.races[0].object | startswith("struct key."))'
}
