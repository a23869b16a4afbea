#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whole campaigns. At their limits these take three hours.
load ../guest/helpers

assert_traces_replay() {
	local traces trace
	mapfile -t traces < <(jq -r '.findings[].trace // empty' <<<"$output")
	((${#traces[@]} >= $1))
	for trace in "${traces[@]}"; do
		sect_json 1 replay "$trace"
		assert_json '.fidelity == "exact"'
	done
}

@test "from an empty corpus, a race in each of three subsystems" {
	for calls in timers netlink keys; do
		sect_json 1 fuzz -o "$calls" --calls "$calls" --findings 1 --time 1200 --kernel "$(test_kernel)"
		assert_traces_replay 1
	done
}

@test "from sequential programs, six races" {
	mkdir corpus
	for twin in "$EXAMPLES"/*/repro.syz; do
		sed 's/ (async)//' "$twin" >"corpus/$(basename "${twin%/*}").syz"
	done
	sect_json 1 fuzz -o out --corpus corpus --findings 6 --time 3600 --kernel "$(test_kernel)"
	assert_traces_replay 6
}

@test "no finding on the kernel without the bugs" {
	sect_json 0 fuzz -o out --time 1800 --kernel "$(base_kernel)"
	assert_json '.findings == [] and .concurrent_runs > 1000'
}

@test "a leak between containers" {
	mkdir corpus
	echo 'r0 = socket(0x11, 0x3, 0x300)' >corpus/socket.syz
	printf '%s\n' "r0 = syz_open_procfs(0x0, &AUTO='net/ptype\\x00')" \
		'read(r0, &AUTO=""/4096, AUTO)' >corpus/list.syz
	sect_json 1 fuzz -o out --isolation --corpus corpus --calls syz_open_procfs,read \
		--target ptype_seq_show --findings 1 --time 1200 --kernel "$(test_kernel)"
	assert_traces_replay 1
}
