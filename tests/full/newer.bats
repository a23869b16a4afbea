#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Traces from 6.12 on Linux 7.x. It needs Debian 13 and a linux-source-7.* package from its
# backports, or a tree or tarball in $SECT_TEST_NEWER.

load ../guest/helpers

# The examples whose patches put the same bug back into 7.x.
PORTABLE=(epoll-depth-free fanout-twice keys-read-revoke netlink-dump packet-release-up
	packet-ring-version snd-timer-select timerfd-cancel)

setup() {
	local source example patches=()
	guest_setup
	source=${SECT_TEST_NEWER:-$(compgen -G '/usr/src/linux-source-7.*.tar.xz' | sort -V | tail -n 1)}
	[[ $source ]] || skip "no source of Linux 7.x is installed"
	for example in "${PORTABLE[@]}" inotify-rename; do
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
	for example in "${PORTABLE[@]}"; do
		sect_json 1 replay "$(trace_of "$example")" --kernel "$NEWER"
		assert_json '.fidelity == "anchored"'
	done
}

# 7.x bounds the copy of the name, so the patch brings the race back without its overflow.
@test "a race that has become harmless on 7.x replays clean" {
	sect_json 0 replay "$(trace_of inotify-rename)" --kernel "$NEWER"
	assert_json '.fidelity == "anchored" and .verdict == "clean"'
}
