#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Commands that run guests, when they or their QEMU are killed, the disk is full or the cache is
# damaged: nothing is lost, nothing runs on, and the next command works.
load ../guest/helpers
load ../guest/triage
load ../host/fake_linux
load strain

setup_file() {
	BUGGY=$(test_kernel) FIXED=$(base_kernel) TRACE=$(trace_of keys-read-revoke)
	export BUGGY FIXED TRACE
	own_cache "$BATS_FILE_TMPDIR/cache" "$BUGGY" "$FIXED"
	run -1 "$SECT" replay "$TRACE"
}

setup() {
	guest_setup
	export TMPDIR=$PWD/tmp
	SNAPSHOTS=$XDG_CACHE_HOME/sect-replay/kernels/$BUGGY/snapshots
	RECORD=(record "$EXAMPLES/keys-read-revoke/repro.c" --kernel "$BUGGY" -j 1)
	mkdir tmp
	cp "$TRACE" x.sect
}

teardown() {
	release_disk
	guest_teardown
}

replays() {
	sect_json 1 replay x.sect -j 1
	assert_json '.fidelity == "exact" and (.title | test("user_read"))'
}

no_snapshot() {
	rm -rf "$SNAPSHOTS"
}

@test "SIGKILL: the first boot" {
	survives no_snapshot replays 1 replay x.sect
	[[ $(find "$SNAPSHOTS" -name ram | wc -l) == 1 ]]
}

@test "SIGKILL: record" {
	survives true replays 1 "${RECORD[@]}" -o x.sect
	[[ ! $(ls -A tmp) ]]
}

@test "SIGKILL: replay --runs, saving in place" {
	survives true replays 1 replay x.sect --runs 4 -j 1 -o x.sect
}

@test "SIGKILL: minimize, in place" {
	sect_json 1 "${RECORD[@]}" --policy pct --no-minimize --time 600 -o long.sect
	survives "cp long.sect x.sect" replays 1 minimize x.sect -j 1 --keep-title --json
	assert_json '.preemptions == 1'
}

@test "SIGKILL: verify" {
	run -0 "$SECT" verify x.sect --kernel "$FIXED" --runs 5 -j 1
	survives true replays 0 verify x.sect --kernel "$FIXED" --runs 5 -j 1 --json
	assert_json '.outcome == "fixed"'
}

no_verdicts() {
	grep -lrs '"state"' "$XDG_CACHE_HOME/sect-replay/memo" | xargs -r -d '\n' rm
}

@test "SIGKILL: bisect" {
	stand_in_history "$PWD/linux" "$FIXED" "$FIXED" "$BUGGY" "$BUGGY"
	before=$(find linux -printf '%p %s %T@\n' | sort)
	survives no_verdicts true 0 bisect x.sect --source linux --good HEAD~3 --bad HEAD --runs 5 \
		-j 1 --json
	assert_json --arg commit "$(git -C linux rev-parse HEAD~1)" '.commit == $commit'
	[[ $(find linux -printf '%p %s %T@\n' | sort) == "$before" ]]
}

# The first kill is of a new triage. The others meet what that has left.
no_results_at_first() {
	((KILLED)) || rm -rf out
}

results_are_whole() {
	[[ ! -e out ]] || find out -name '*.json' -exec jq empty {} +
}

@test "SIGKILL: triage" {
	make_work timerfd deterministic
	survives no_results_at_first results_are_whole 0 triage work --kernel "$BUGGY" -j 1 -o out --json
	assert_right_findings
	assert_traces_replay
}

corpus_has_grown() {
	results_are_whole
	xargs -r ls <kept >/dev/null
	find out/corpus -name '*.syz' >kept
}

@test "SIGKILL: fuzz" {
	: >kept
	survives true corpus_has_grown 0 fuzz -o out --calls pipes --runs 40 --kernel "$BUGGY" -j 1 --json
	assert_json --argjson kept "$(wc -l <kept)" '.runs >= 80 and .programs >= $kept and $kept > 0'
	assert_lacks "${stderr-}" "passing over"
}

@test "SIGKILL: gdb" {
	survives true true 0 gdb x.sect -- -nx -batch -ex continue -ex reverse-stepi
	assert_has "$output" user_read
	[[ ! $(ls -A tmp) ]]
}

# without_qemu ARGUMENT...: as `run`, while each QEMU that runs a guest for it is killed.
without_qemu() {
	local pid qemu
	"$SECT" "$@" >out.txt 2>&1 </dev/null 3>&- &
	pid=$!
	while kill -0 "$pid" 2>/dev/null; do
		for qemu in $(own_qemus); do
			grep -qsze --version "/proc/$qemu/cmdline" || kill -KILL "$qemu" 2>/dev/null || true
		done
		sleep 0.02
	done
	wait "$pid" && status=0 || status=$?
	output=$(<out.txt)
	echo "$*: $status: $output"
}

@test "a QEMU that is killed gives no verdict, and is named as the cause" {
	for command in replay minimize explain step verify "export --delay-patch"; do
		# shellcheck disable=SC2086 # the command may have an option
		without_qemu $command x.sect -j 1
		((status == 125 || status == 128))
		assert_has "$output" QEMU
		cmp x.sect "$TRACE"
	done
	without_qemu replay x.sect
	assert_has "$output" "the run was cut short"
	no_snapshot
	without_qemu replay x.sect
	((status == 128))
	assert_has "$output" "QEMU was killed"
	replays
}

@test "a damaged snapshot or compiled program is made again" {
	sect_json 1 "${RECORD[@]}" -o good.sect
	for file in "$SNAPSHOTS"/*/{ram,devices}; do
		for damage in cut_in_half overwrite_middle; do
			"$damage" "$file"
			replays
		done
	done
	for damage in "${DAMAGES[@]}"; do
		for file in "$XDG_CACHE_HOME"/sect-replay/programs/*[0-9a-f][0-9a-f][0-9a-f]; do
			"$damage" "$file"
		done
		sect_json 1 "${RECORD[@]}" -o x.sect
		cmp x.sect good.sect
	done
}

@test "two commands make one snapshot, and prune leaves them their kernel" {
	no_snapshot
	"$SECT" replay x.sect --json >other.json 3>&- &
	wait_until test -e "$SNAPSHOTS/lock"
	run -0 "$SECT" kernel prune "$BUGGY"
	assert_has "$output" "a command is using it"
	replays
	wait $! || (($? == 1))
	jq -e '.fidelity == "exact"' other.json
	[[ $(find "$SNAPSHOTS" -name ram | wc -l) == 1 ]]
}

# is_full ARGUMENT...
is_full() {
	run -128 on_disk "$SECT" "$@"
	[[ ${output,,} == *"no space"* ]] || assert_has "$output" "no space"
}

@test "a full disk is named, and an old file on it stays whole" {
	make_disk disk
	on_disk cp x.sect disk
	leave_free 0
	is_full "${RECORD[@]}" -o disk/x.sect
	is_full minimize disk/x.sect -j 1
	is_full explain x.sect --html disk/x.sect
	is_full fuzz -o disk/out --calls pipes --runs 5 --kernel "$BUGGY" -j 1
	is_full kernel export "$BUGGY" -o disk/x.sect
	TMPDIR=$DISK is_full "${RECORD[@]}" -o y.sect
	TMPDIR=$DISK is_full gdb x.sect -- -nx -batch
	make_work deterministic
	is_full triage work --kernel "$BUGGY" -j 1 -o disk/triage
	on_disk cmp disk/x.sect x.sect
	leave_free 100000
	run -0 on_disk "$SECT" fuzz -o disk/out --calls pipes --runs 5 --kernel "$BUGGY" -j 1
	run -0 --separate-stderr on_disk "$SECT" triage work --kernel "$BUGGY" -j 1 -o disk/triage --json
	assert_right_findings
}

@test "a cache with no room for a snapshot says so, and works once there is room" {
	"$SECT" kernel export "$BUGGY" -o kernel.tar.zst
	make_disk disk
	export XDG_CACHE_HOME=$DISK
	leave_free 50000
	is_full kernel import kernel.tar.zst
	leave_free 1000000
	on_disk "$SECT" kernel import kernel.tar.zst
	leave_free 50000
	is_full replay x.sect
	leave_free 1000000
	run -1 on_disk "$SECT" replay x.sect
}
