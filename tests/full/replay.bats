#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every example's trace: at full counts, on other kernels, and against real and bad fixes.

load ../guest/helpers

RACES=(epoll-depth-free fanout-twice inotify-rename keys-put-collect keys-read-revoke
	mq-notify-close netlink-dump packet-release-up packet-ring-version raw-hdrincl
	snd-timer-select timerfd-cancel)
PATCHES=$BATS_TEST_DIRNAME/patches

# each STATUS FILTER COMMAND ARG...: of every race's trace
each() {
	local race
	for race in "${RACES[@]}"; do
		echo "$race"
		sect_json "$1" "$3" "$(trace_of "$race")" "${@:4}"
		assert_json "$2"
	done
}

# bad_fix RACE STATUS OUTCOME
bad_fix() {
	sect_json "$2" verify "$(trace_of "$1")" --patch "$PATCHES/bad-fixes.patch"
	assert_json ".outcome == \"$3\""
}

@test "1,000 replays of each trace, with every core busy, are all the same" {
	each 1 '.fidelity == "exact" and .failures == 1000 and .identical_runs == 1000' \
		replay --runs 1000 -j "$((2 * $(nproc)))"
}

@test "each trace fails by its anchors where lines moved and functions were renamed" {
	each 1 '.fidelity == "anchored"' replay --patch "$PATCHES/churn.patch"
}

@test "each trace fails by its anchors under another config, with lockdep" {
	cat "$EXAMPLES"/*/config - >config <<<$'CONFIG_PROVE_LOCKING=y\nCONFIG_DEBUG_ATOMIC_SLEEP=y'
	each 1 '.fidelity == "anchored"' replay --config config
}

@test "each real fix is verified, and replays clean" {
	cat "$EXAMPLES"/*/config >config
	fixed=$("$SECT" kernel build --config config)
	each 0 '.outcome == "fixed"' verify --kernel "$fixed"
	each 0 '.verdict == "clean"' replay --kernel "$fixed"
}

@test "a narrower window, a lock on one side and the wrong lock still fail" {
	for race in keys-read-revoke raw-hdrincl packet-ring-version; do
		bad_fix "$race" 1 still-fails
		sect_json 1 replay "$race.still-fails.sect"
		assert_json '.fidelity == "exact"'
	done
}

@test "a window that is only atomic is not called fixed" {
	bad_fix timerfd-cancel 125 cannot-tell
	bad_fix netlink-dump 125 cannot-tell
}

@test "a fix that warns is another crash" {
	bad_fix fanout-twice 125 other-crash
}

@test "with its delay patch, most uncontrolled runs fail" {
	for race in keys-read-revoke timerfd-cancel; do
		sect_json 0 export "$(trace_of "$race")" --delay-patch --runs 10
		assert_json '.runs == 10 and .failures >= 8'
	done
}
