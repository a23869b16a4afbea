#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A few of each kind; tests/full/examples.bats has them all, at the full counts.
load helpers
load examples

@test "every example is in the table of titles, or is no crash" {
	local folder
	for folder in "$EXAMPLES"/*/; do
		folder=$(basename "$folder")
		[[ ${TITLES[$folder]} || $folder == ns-ptype ]]
		grep -qF "\`$folder\`" "$EXAMPLES/README.md"
	done
}

@test "a race with a call that blocks is found" {
	find_race mq-notify-close repro.c mq.sect --runs 300
	replays_exactly mq.sect 3
}

@test "a generated reproducer is searched one iteration at a time" {
	find_race keys-read-revoke generated.c generated.sect --runs 100
	replays_exactly generated.sect 3
}

@test "without its bug, an example is clean" {
	is_clean "$EXAMPLES/timerfd-cancel/repro.c"
}

@test "a conflict under two different spinlocks is out of reach of one CPU" {
	is_out_of_reach
}
