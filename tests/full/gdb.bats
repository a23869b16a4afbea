#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../guest/helpers
load ../guest/debug

@test "gdb: continue stops in the failing function, for every example" {
	local program example function
	for program in "$EXAMPLES"/*/repro.c; do
		example=$(basename "${program%/*}")
		[[ $example != tty-set-pgrp ]] || continue # one CPU cannot make it fail
		debug "$example" continue bt
		assert_has "$output" "received signal SIG"
		# A title ends with the function, without a system call's prefix. An abort's names none.
		function=$(grep -B2 'received signal' <<<"$output" | sed -n '1s/.* in \(sys_\)\?//p')
		grep -E "^#[0-9]+ .*${function:-main}(\.[a-z0-9.]+)? \(" <<<"$output"
	done
}

@test "gdb: 200 random moves leave the same crash and the same hash" {
	assert_walk_is_harmless keys-read-revoke 200
}

@test "gdb: so do 200 in a run with kworkers, softirqs and idle time" {
	assert_walk_is_harmless keys-put-collect 200
}
