#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `sect-replay step` on a real run. tests/unit/step/test_stepper.c has each command.

load helpers

@test "step: the session in docs/step.md is true, and a script can go to the race and back" {
	local session=("$TOP/docs/step.md" step)
	"$TOP/tests/tools/doc_session.py" commands "${session[@]}" >script
	printf 'race\nback\nnext\nquit\nnot reached\n' >>script
	run -0 "$SECT" step "$(trace_of keys-read-revoke)" <script
	"$TOP/tests/tools/doc_session.py" check "${session[@]}" <<<"$output"
	# After back and next, it is at the race again.
	grep '^=>' <<<"$output" | tail -3 >positions
	[[ $(sed -n 1p positions) == "$(sed -n 3p positions)" ]]
	[[ $(sed -n 1p positions) != "$(sed -n 2p positions)" ]]
}

@test "step: a script goes on after a bad line, and names it" {
	run -128 "$SECT" step "$(trace_of keys-read-revoke)" --at switch:1 <<<$'goto x\r\nschedule\r'
	assert_has "$output" "line 1: the event must be a number"
	assert_has "$output" "switch 1: "
}

@test "step: the prompt works in a terminal, and opens gdb, which Ctrl-C interrupts" {
	run -0 expect "$TOP/tests/tools/step_terminal.exp" "$SECT" "$(trace_of keys-read-revoke)"
}
