#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Patches that seem to mend the driver of tests/guest/chains, and do not.
load ../guest/helpers
load ../guest/chains

@test "no wrong or partial lock is called a fix" {
	explains 7 8
	for fix in {2..10}; do
		verifies "$fix" 'still-fails|cannot-tell'
	done
}

@test "a grace period does not stop a work item" {
	explains 34
	verifies 3 still-fails
}

@test "a count of the readers mends the busy flag, and half a count does not" {
	explains 0 0 1
	verifies 1 fixed
	for fix in {2..5}; do
		verifies "$fix" 'still-fails|cannot-tell'
	done
}

@test "nothing that the reader does alone stops an hrtimer" {
	explains 56
	for fix in {2..5}; do
		verifies "$fix" 'still-fails|cannot-tell'
	done
}
