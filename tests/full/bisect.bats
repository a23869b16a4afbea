#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Bisection of real races over a generated history. It builds about 35 kernels, and then removes them.

load ../guest/helpers

setup_file() {
	export HISTORY=${SECT_TEST_HISTORY:-$BATS_FILE_TMPDIR/linux}
	[[ -e $HISTORY ]] || "$TOP/tests/tools/history.sh" "$HISTORY"
}

teardown_file() {
	"$SECT" kernel list --json | jq -r '.kernels[] | select(.source == env.HISTORY) |
		select(.commit != $start) | .id' --arg start "$(commit start)" |
		xargs -r "$SECT" kernel prune
}

commit() {
	git -C "$HISTORY" rev-parse "$1"
}

# All that a bisection must leave as it was.
tree_state() {
	(cd "$HISTORY" && find . -printf '%p %s %T@\n' | sort | sha256sum)
}

assert_bisects() {
	local trace
	trace=$(trace_of "$1")
	sect_json 0 bisect "$trace" --source "$HISTORY" --good start --bad peak --keep
	assert_json --arg commit "$(commit "cause/$1")" '.commit == $commit'
	assert_json '.fixes == "Fixes: \(.commit[:12]) (\"\($name): the cause\")"' --arg name "$1"
	assert_json 'any(.log[]; .state == "skipped" and (.reason | test("does not build")))'
	sect_json 0 bisect "$trace" --source "$HISTORY" --good end --bad peak --fix --keep
	assert_json --arg commit "$(commit "fix/$1")" '.commit == $commit'
}

@test "bisect finds the cause and the fix of keys-read-revoke" {
	assert_bisects keys-read-revoke
}

@test "bisect finds the cause and the fix of timerfd-cancel" {
	assert_bisects timerfd-cancel
}

@test "bisect finds the cause and the fix of netlink-dump" {
	assert_bisects netlink-dump
}

@test "a race that shows at both ends is older than the range" {
	sect_json 125 bisect "$(trace_of keys-read-revoke)" --source "$HISTORY" \
		--good cause/keys-read-revoke --bad peak --keep
	assert_json '.commit == null and (.reason | test("older than the range"))'
}

@test "an interrupted bisection goes on, and the user's tree is as it was" {
	arguments=(bisect "$(trace_of keys-read-revoke)" --source "$HISTORY" --good start --bad peak)
	git -C "$HISTORY" bisect start --no-checkout end start
	echo '// work in progress' >>"$HISTORY/fs/timerfd.c"
	before=$(tree_state)
	"$SECT" "${arguments[@]}" 2>progress 3>&- &
	until grep -q 'step 4' progress; do
		kill -0 $!
		sleep 0.2
	done
	kill -INT $!
	wait $! || [ $? = 125 ]
	[ "$(tree_state)" = "$before" ]
	run -0 "$SECT" "${arguments[@]}"
	assert_has "$output" "as found before"
	assert_has "$output" "Fixes: $(commit cause/keys-read-revoke | head -c 12)"
	[ "$(tree_state)" = "$before" ]
	git -C "$HISTORY" bisect reset
	git -C "$HISTORY" checkout -q fs/timerfd.c
}

@test "git bisect run works with replay" {
	trace=$(trace_of keys-read-revoke)
	git clone -q --shared "$HISTORY" linux
	cd linux
	git bisect start peak start
	git bisect run "$SECT" replay "$trace" --source .
	[ "$(git rev-parse refs/bisect/bad)" = "$(commit cause/keys-read-revoke)" ]
}
