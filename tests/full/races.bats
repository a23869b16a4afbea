#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The races of tests/races/.

load ../guest/helpers

RACES=$BATS_TEST_DIRNAME/../races

# finds RACE TITLE PREEMPTIONS
finds() {
	local patch patches=()
	for patch in "$RACES"/*/undo.patch; do
		patches+=(--patch "$patch")
	done
	sect_json 1 record "$RACES/$1/repro.c" "${patches[@]}" --runs 600 -j 1 -o race.sect
	assert_json --arg title "$2" "(.title | test(\$title)) and .preemptions == $3"
	sect_json 1 replay race.sect
	assert_json '.fidelity == "exact"'
}

@test "a double fetch" {
	finds dedupe-double-fetch 'out-of-bounds Write in vfs_dedupe_file_range' 1
}

@test "a race with a child's exit" {
	finds ioprio-exit 'use-after-free Read in sys_ioprio_get' 2
}

@test "a deadlock" {
	finds msfilter-deadlock 'task hung' 1
}

@test "races that only the program sees" {
	for race in pipe-poll-wakeup setlk-close tiocsti-flush; do
		finds "$race" aborted 1
	done
}

@test "a parent that lets its child go first is not preempted" {
	finds shm-attach-rmid 'null-ptr-deref Write in do_shmat' 1
}

@test "a long set-up is left out, and a semaphore is a lock" {
	finds vt-resizex 'null-ptr-deref Read in vt_resizex' 1
	sect_json 0 explain race.sect
	assert_json '.races[0] | .confirmed and (.object | test("^vc_cons"))'
}
