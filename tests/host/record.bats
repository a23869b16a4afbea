#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What `record` refuses before it needs a kernel.
load ../guest/helpers

refuses() {
	local part=$1
	shift
	XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache sect_json 128 record "$@"
	assert_has "$(jq -r .error <<<"$output")" "$part"
}

@test "record names the option that is wrong" {
	local program=$EXAMPLES/timerfd-cancel/repro.c
	refuses "one of conflict, rw" "$program" --policy fast
	refuses "--runs takes a whole number" "$program" --runs 0
	refuses "--time takes a whole number" "$program" --time 1m
	refuses "-j takes a whole number" "$program" -j0
	refuses "--seed takes" "$program" --seed -1
	refuses "--memory must be" "$program" --memory 1M
	refuses "--memory takes" "$program" --memory lots
	refuses "neither FUNCTION nor FILE:LINE" "$program" --pause-at fs/timerfd.c
	refuses "needs the conflict policy" "$program" --pause-at f --policy rw
	refuses "no crash report" "$program" --report "$program"
	refuses "an argument is missing"
}

@test "record checks its output before it searches" {
	cp "$EXAMPLES/timerfd-cancel/repro.c" mine.c
	refuses "cannot write" mine.c -o nowhere/x.sect
	refuses "would replace the input" mine.c -o ./mine.c
	cmp mine.c "$EXAMPLES/timerfd-cancel/repro.c"
}
