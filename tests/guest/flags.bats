#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Options that no test of a larger story uses.

load helpers

KEYS=$EXAMPLES/keys-read-revoke

@test "record --keep-going uses the whole budget, though it has found a failure" {
	local record=(record "$KEYS/repro.c" --kernel "$(test_kernel)" --jobs 1 --accel tcg --runs 12
		--no-minimize)
	sect_json 1 "${record[@]}" -o first.sect
	assert_json '.runs < 12 and .failures == 1'
	sect_json 1 "${record[@]}" -o all.sect --keep-going
	assert_json '.runs == 12 and .failures >= 1'
}

@test "record --wide puts preemption points inside clone" {
	local record=(record "$KEYS/repro.c" --kernel "$(base_kernel)" -j 1 --policy rw --runs 1)
	run "$SECT" "${record[@]}" -o narrow.sect
	run "$SECT" "${record[@]}" -o wide.sect --wide
	run -0 "$SECT" step narrow.sect <<<$'goto 0\nfind copy_process'
	assert_has "$output" "No later event is in copy_process"
	run -0 "$SECT" step wide.sect <<<$'goto 0\nfind copy_process'
	assert_has "$output" "in copy_process (kernel/fork.c"
}

@test "record --accel names the choices when it is given another" {
	run -128 "$SECT" record "$KEYS/repro.c" --accel hvf
	assert_has "$output" tcg
}

@test "explain --diagram prints only the diagram, narrow enough for a commit message" {
	run -0 --separate-stderr "$SECT" explain "$(trace_of keys-read-revoke)" --diagram -j 1
	[[ ${lines[0]} == "thread 1 "*" thread 2" ]]
	[[ ${lines[-1]} == "=> KASAN: null-ptr-deref Read in user_read" ]]
	(($(wc -L <<<"$output") <= 75))
}

@test "fuzz --target-patch counts the runs that reach the patch's lines" {
	local fuzz=(fuzz --calls 'timerfd_*' --runs 4 --corpus timer.syz --kernel "$(test_kernel)" -j 1)
	sed 's/ (async)//' "$EXAMPLES/timerfd-cancel/repro.syz" >timer.syz
	gzip -c "$EXAMPLES/timerfd-cancel/undo.patch" >timer.patch.gz
	run --separate-stderr "$SECT" "${fuzz[@]}" -o near --target-patch timer.patch.gz --json
	assert_json '.target_runs > 0'
	sect_json 125 "${fuzz[@]}" -o far --target-patch "$KEYS/undo.patch"
	assert_json '.target_runs == 0'
	run -128 "$SECT" "${fuzz[@]}" -o none --target-patch timer.syz
	assert_has "$output" "no hunk of a unified diff"
}
