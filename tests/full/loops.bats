#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets $output
load ../guest/helpers

@test "a call that would fill the log is left untraced, and the race after it is found" {
	{ echo 'mlockall(0x3)' && grep -v '^#' "$EXAMPLES/keys-read-revoke/repro.syz"; } >locked.syz
	run -1 "$SECT" record locked.syz --kernel "$(test_kernel)" -j 1 -o found.sect
	assert_has "$output" "has no preemption points in mlockall"
	sect_json 1 replay found.sect
	assert_json '.fidelity == "exact" and (.title | contains("user_read"))'
}

@test "a program that only locks its memory gets no advice about loops" {
	echo 'mlockall(0x3)' >locked.syz
	sect_json 125 record locked.syz --kernel "$(test_kernel)" -j 1
	assert_json '.reason | test("too long for the log; shorten") | not'
}
