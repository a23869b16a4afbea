#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `replay`, `verify` and `export`. The base kernel has every example's real fix.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# edit STATEMENT...: t.sect is the keys trace with these changes; `last` is its last preemption.
edit() {
	"$TOP/tests/tools/edit_trace.py" "$(trace_of keys-read-revoke)" t.sect \
		"SCHD['last'] = [s for s in SCHD['switches'] if s['preemption']][-1]" "$@"
}

@test "a replay is exact each time, and its schedule is under 1 KiB" {
	trace=$(trace_of keys-read-revoke)
	sect_json 1 replay "$trace" --runs 4 -j 2
	assert_json '.fidelity == "exact" and .runs == 4 and .failures == 4 and .identical_runs == 4'
	assert_json '.title | test("user_read")'
	sect_json 0 show "$trace"
	assert_json '.schedule_bytes < 1024 and (.report | test("user_defined.c:[0-9]+"))'
}

# A second monitor that reads /dev/zero keeps QEMU's main thread awake, as a busy host may.
@test "a run that idles is exact even if QEMU's main thread never sleeps" {
	trace=$(trace_of packet-ring-version)
	printf '#!/bin/sh\nexec %s "$@" -chardev pipe,id=z,path=/dev/zero -mon z\n' \
		"$(command -v qemu-system-x86_64)" >qemu-system-x86_64
	chmod +x qemu-system-x86_64
	PATH=$PWD:$PATH sect_json 1 replay "$trace" --runs 10
	assert_json '.fidelity == "exact" and .identical_runs == 10'
}

@test "a changed key is a divergence, with what was expected and seen" {
	edit "SCHD['last']['key'] ^= 1"
	sect_json 125 replay t.sect
	assert_json '.fidelity == "diverged" and .verdict == "inconclusive"'
	assert_json '.divergence.expected | test("thread 1 in keyctl")'
	assert_json '.divergence.seen | test("passed that place without a switch")'
}

@test "a changed anchor is a divergence, even though the crash shows" {
	for change in "nth=7" "text='goto out;'"; do
		edit "SCHD['last']['at'].update($change)"
		sect_json 1 replay t.sect
		assert_json '.fidelity == "diverged" and .divergence.expected != .divergence.seen'
	done
}

@test "a dropped switch is a divergence, and -o leaves the trace alone" {
	edit "SCHD['switches'].clear()"
	cp t.sect before.sect
	run -125 "$SECT" replay t.sect -o t.sect
	assert_has "$output" "fidelity: diverged"
	assert_has "$output" "ending in no failure"
	cmp t.sect before.sect
}

@test "a trace from another build is replayed by its anchors, and -o makes it exact" {
	edit "KERN['build_id'] = 'other'" "RECD['qemu'] = '1.0'" "SCHD['last']['at']['line'] += 9" \
		"for s in SCHD['switches']: s['key'] = s['position'] + 1"
	sect_json 1 replay t.sect -o new.sect
	assert_json '.fidelity == "anchored" and (.searched | not) and .switches[-1].match == "moved"'
	sect_json 1 replay new.sect
	assert_json '.fidelity == "exact"'
}

@test "the neighbourhood of a lost anchor is searched" {
	edit "KERN['build_id'] = 'other'" "SCHD['last']['at']['call'] = 'getpid'"
	sect_json 1 replay t.sect
	assert_json '.searched and .switches[-1].match == "lost" and (.title | test("user_read"))'
}

@test "another crash than the trace's is inconclusive" {
	edit "OUTC.update(title='WARNING in f', alternates=[], report=None)"
	sect_json 125 replay t.sect
	assert_json '.failures == 0 and (.reason | test("another failure"))'
}

@test "on the fixed kernel, replay is clean, and verify names the lock" {
	trace=$(trace_of keys-read-revoke)
	sect_json 0 replay "$trace" --kernel "$(base_kernel)"
	assert_json '.verdict == "clean" and .fidelity == "anchored"'
	sect_json 0 verify "$trace" --kernel "$(base_kernel)" --runs 20
	assert_json '.outcome == "fixed" and (.reason | test("holds struct key.sem.* blocks on it"))'
	assert_json '.summary | split("\n") | all(length <= 72)'
}

@test "on the kernel with the bug, verify saves a trace that still fails" {
	sect_json 1 verify "$(trace_of keys-read-revoke)" --kernel "$(test_kernel)"
	assert_json '.outcome == "still-fails" and .trace == "keys-read-revoke.still-fails.sect"'
	sect_json 1 replay keys-read-revoke.still-fails.sect
	assert_json '.fidelity == "exact"'
}

@test "verify gives no verdict if the control run does not fail" {
	edit "SCHD['last']['key'] ^= 1"
	sect_json 125 verify t.sect --kernel "$(base_kernel)"
	assert_json '.reason | test("the control run")'
}

@test "the delay patch applies, and has its delay inside the window" {
	"$SECT" export "$(trace_of keys-read-revoke)" --delay-patch -o delay.patch
	grep -A1 '^+.*widen_race(20)' delay.patch | grep -E 'down_read|key->expiry|if \('
	patch --dry-run -p1 -d "$("$SECT" kernel show "$(test_kernel)" --json | jq -r .source_dir)" \
		<delay.patch
}

@test "a data race is found again on another build, and stays one in the new trace" {
	sect_json 1 record "$TOP/tests/guest/programs/file-flags.c" --kernel "$(base_kernel)" \
		--data-races --runs 100 -j 1 -o race.sect
	sect_json 1 verify race.sect --kernel "$(test_kernel)" -o new.sect
	assert_json '.fidelity == "anchored" and (.title | startswith("KCSAN"))'
	sect_json 0 show new.sect
	assert_json '.data_race and .race != null'
}
