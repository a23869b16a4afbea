#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Bugs whose explanations need more than two accesses, in the driver of tests/guest/chains.
# shellcheck disable=SC2154 # bats sets $output
load helpers
load chains

@test "three threads: the one that clears the busy flag is blamed and drawn" {
	explains 0 0 1
	assert_json '.diagnoses[0].kind == "overwritten-guard" and (.races[0] | .confirmed and
		.object == "busy" and .first.function == "busy_read" and .second.function == "busy_reset")'
	assert_json '.diagram | test("thread 1") and test("thread 2") and test("thread 3")'
}

@test "a work item outlives its object with no preemption, and cancelling it is the fix" {
	explains 34
	assert_json '.preemptions == 0 and .diagnoses[0].kind == "callback-outlives-object"'
	assert_json '.diagram | test("queues the work item job_run.*kfree\\(job\\)"; "m")'
	run -0 --separate-stderr "$SECT" explain race.sect
	assert_lacks "$output" "No pair of accesses"
	verifies 1 fixed
	assert_json '.reason | test("job_run.. is now cancelled (or waited for )?before its object is freed")'
	verifies 2 'still-fails|cannot-tell'
}

@test "two firings of one hrtimer are drawn apart, the unlink first" {
	explains 56
	assert_json '.diagram | test("arms the hrtimer age.*writes young.*firing 2.*frees"; "m")'
}

@test "a lock of the driver's own making is seen by its effect" {
	explains 7 8
	verifies 1 fixed
	assert_json '.evidence == "wait" and (.reason | test("gate_enter"))'
}
