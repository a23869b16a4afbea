#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Traces from 6.12 on Linux 7.x. It needs Debian 13 and a linux-source-7.* package from its
# backports, or a tree or tarball in $SECT_TEST_NEWER.

load ../guest/helpers

# The examples whose patches also apply to 7.x.
PORTABLE=(epoll-depth-free fanout-twice inotify-rename keys-read-revoke netlink-dump
	packet-release-up packet-ring-version snd-timer-select timerfd-cancel)

setup() {
	local source example patches=()
	guest_setup
	source=${SECT_TEST_NEWER:-$(compgen -G '/usr/src/linux-source-7.*.tar.xz' | sort -V | tail -n 1)}
	[[ $source ]] || skip "no source of Linux 7.x is installed"
	for example in "${PORTABLE[@]}"; do
		patches+=(--patch "$EXAMPLES/$example/undo.patch")
	done
	NEWER=$("$SECT" kernel build --source "$source" "${patches[@]}" \
		--config "$EXAMPLES/snd-timer-select/config")
}

@test "a race is found on 7.x, and replays exactly there" {
	sect_json 1 record "$EXAMPLES/keys-read-revoke/repro.c" --kernel "$NEWER" -o keys.sect
	sect_json 1 replay keys.sect
	assert_json '.fidelity == "exact"'
}

@test "traces from 6.12 fail on 7.x, by their anchors" {
	for example in keys-read-revoke timerfd-cancel netlink-dump fanout-twice epoll-depth-free; do
		sect_json 1 replay "$(trace_of "$example")" --kernel "$NEWER"
		assert_json '.fidelity == "anchored"'
	done
}
