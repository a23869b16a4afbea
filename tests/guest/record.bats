#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The options of `record`, and what happens when its surroundings fail.
load helpers

setup_file() {
	BUGGY=$(test_kernel)
	FIXED=$(base_kernel)
	export BUGGY FIXED
}

# record STATUS EXAMPLE KERNEL ARGUMENT...
record() {
	sect_json "$1" record "$EXAMPLES/$2/repro.c" --kernel "$3" -o x.sect "${@:4}"
}

# A search that would go on for long, in the background. Sets $pid, once its guest runs.
start_search() {
	env --default-signal "$SECT" record "$EXAMPLES/timerfd-cancel/repro.c" --kernel "$FIXED" -j1 \
		--time 600 -o x.sect --json >out.json 2>err.txt 3>&- &
	pid=$!
	# Its first status line comes after ten seconds; a guest that has worked for two is enough.
	until (($(own_qemus | xargs -r ps -o times= -p || true) + 0 >= 2)); do
		kill -0 "$pid"
		sleep 0.2
	done
}

@test "record: a program's own execve has points, and the start-up after it has none" {
	sect_json 125 record "$TOP/tests/races/environ-exec/repro.c" --kernel "$FIXED" --runs 5 \
		--pause-at begin_new_exec -o x.sect
	assert_json '[.calls[].call] | index("execve") and (index("set_tid_address") | not)'
	assert_json '.reason | test("still to try")'
}

@test "record: each random policy finds a race, and its trace is minimised" {
	for policy in rw rp pct pos; do
		record 1 timerfd-cancel "$BUGGY" --policy "$policy" --runs 3000
		assert_json '.preemptions == 1 and .repeats'
	done
	sect_json 1 replay x.sect
	assert_json '.fidelity == "exact"'
}

@test "record: a race is found whichever way its threads are started" {
	for shape in fork unjoined stagger spin stress; do
		sect_json 1 record "$BATS_TEST_DIRNAME/programs/shapes.c" --kernel "$BUGGY" --runs 40 \
			--no-minimize -j1 -o x.sect -- "$shape"
		assert_json '.title == "KASAN: null-ptr-deref Read in user_read" and .repeats'
	done
}

@test "record: the same seed gives the same trace, which minimize then shrinks" {
	record 1 timerfd-cancel "$BUGGY" --policy rw --seed 5 -j2 --no-minimize
	mv x.sect first.sect
	record 1 timerfd-cancel "$BUGGY" --policy rw --seed 5 -j2 --no-minimize
	assert_json '.preemptions > 1'
	cmp x.sect first.sect
	sect_json 1 minimize x.sect -o small.sect
	assert_json '.preemptions == 1 and .preemptions_before > 1'
	cmp x.sect first.sect
}

@test "record: a verdict comes with its evidence, and a clean trace replays" {
	record 125 keys-read-revoke "$FIXED" --runs 30
	assert_json '.runs == 30 and .title == null and .conflicts.tried > 0 and .schedules_left > 0'
	assert_json 'any(.calls[]; .call == "keyctl" and (.results | index("EKEYREVOKED")))'
	assert_json 'any(.overlaps[]; sort == ["thread 1 keyctl", "thread 2 keyctl"])'
	sect_json 0 record "$BATS_TEST_DIRNAME/programs/harmless.c" --kernel "$FIXED" -o x.sect
	assert_json '.verdict == "clean" and .schedules_left == 0'
	sect_json 0 replay x.sect
	assert_json '.fidelity == "exact"'
}

@test "record: --pause-at tries the user's place first, and says if it never ran" {
	record 1 keys-read-revoke "$BUGGY" --no-minimize -j1
	local blind
	blind=$(jq .runs <<<"$output")
	record 1 keys-read-revoke "$BUGGY" --no-minimize -j1 --pause-at security/keys/keyctl.c:809
	assert_json ".runs < $blind"
	record 125 keys-read-revoke "$FIXED" --runs 6 --pause-at fs/pipe.c:260
	assert_json '.reason | test("fs/pipe.c:260 never ran")'
}

@test "record: --title accepts one crash, and lists the others" {
	record 125 keys-read-revoke "$BUGGY" --runs 20 --title "WARNING in something_else"
	assert_json '.other_titles == ["KASAN: null-ptr-deref Read in user_read"]'
	record 1 keys-read-revoke "$BUGGY" --no-minimize --title "bad-access in user_read"
}

@test "record: Ctrl-C keeps the last run" {
	start_search
	kill -INT "$pid"
	wait "$pid" || status=$?
	((status == 125))
	output=$(cat out.json)
	assert_json '.interrupted and .runs > 0'
	"$SECT" show x.sect
}

@test "record: SIGKILL leaves no QEMU" {
	start_search
	kill -KILL "$pid"
	wait "$pid" || true
	assert_no_qemu
	[[ ! -e x.sect ]]
}

@test "record: a killed QEMU is no clean run" {
	start_search
	local first
	first=$(own_qemus)
	kill -KILL "$first"
	until [[ $(own_qemus) && $(own_qemus) != "$first" ]]; do sleep 0.2; done
	kill -INT "$pid"
	wait "$pid" || true
	output=$(cat out.json)
	assert_json '.verdict == "inconclusive" and (.reason | test("QEMU ended"))'
}
