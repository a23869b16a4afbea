# SPDX-License-Identifier: GPL-2.0-or-later
# What each example must show, and the checks that tests/guest and tests/full share.
# shellcheck disable=SC2016,SC2034,SC2154 # jq has variables, the tests use ours, bats sets $output

PROGRAMS=$TOP/tests/guest/programs
JOBS=(${SECT_TEST_JOBS:+-j "$SECT_TEST_JOBS"})

# Regular expressions for the title. One race can show under several.
declare -gA TITLES=(
	[epoll-depth-free]='use-after-free .* in (ep_get_upwards_depth_proc|reverse_path_check_proc)'
	[fanout-twice]='abort'
	[inotify-rename]='out-of-bounds Write in inotify_handle_inode_event'
	[keys-put-collect]='use-after-free .* in key_put'
	[keys-read-revoke]='in user_read'
	[mq-notify-close]='WARNING.* in netlink_release'
	[netlink-dump]='in (consume_skb|netlink_[a-z_]+)'
	[packet-release-up]='use-after-free .* in dev_add_pack'
	[packet-ring-version]='use-after-free|invalid-free|ODEBUG'
	[raw-hdrincl]='in (raw_getfrag|ip_[a-z_]+)'
	[snd-timer-select]='in snd_timer_'
	[timerfd-cancel]='corrupted list|list_(add|del)|timerfd'
	[tty-set-pgrp]='use-after-free .* in put_pid'
)

# find_race EXAMPLE FILE TRACE [OPTION...]
find_race() {
	sect_json 1 record "$EXAMPLES/$1/$2" --kernel "$(test_kernel)" "${JOBS[@]}" -o "$3" "${@:4}"
	assert_json --arg title "${TITLES[$1]}" '.repeats and (.title | test($title))'
}

# replays_exactly TRACE RUNS, from a folder that holds nothing else
replays_exactly() {
	local folder
	folder=$(mktemp -d "$BATS_TEST_TMPDIR/else where.XXX")
	cp "$1" "$folder/moved.sect"
	pushd "$folder" >/dev/null || return
	sect_json 1 replay moved.sect --runs "$2"
	popd >/dev/null || return
	assert_json --argjson runs "$2" '.fidelity == "exact" and .runs == $runs and .failures == $runs'
}

# is_clean PROGRAM [OPTION...]
is_clean() {
	sect_json 0 record "$1" --kernel "$(base_kernel)" "${JOBS[@]}" -o clean.sect "${@:2}"
	assert_json '.verdict == "clean" and .failures == 0 and .conflicts.tried > 0 and .exhausted_at >= 1'
}

# is_inconclusive PROGRAM REASON [OPTION...], where REASON is a regular expression
is_inconclusive() {
	sect_json 125 record "$1" --kernel "$(base_kernel)" "${JOBS[@]}" --runs 5 -o doubt.sect "${@:3}"
	assert_json --arg reason "$2" '.failures == 0 and (.reason | test($reason))'
}

# Prints the race that is most to blame: its object, and its two functions in either order.
blamed_pair() {
	sect_json 0 explain "$1"
	assert_json '.races[0].confirmed'
	jq -c '.races[0] | [.object] + ([.first.function, .second.function] | sort)' <<<"$output"
}

# The tty example on one CPU: its conflict is listed, and the search is never clean.
is_out_of_reach() {
	sect_json 125 record "$EXAMPLES/tty-set-pgrp/repro.c" --kernel "$(test_kernel)" "${JOBS[@]}" \
		--cpus 1 --runs 10 -o tty.sect
	assert_json '.out_of_reach | any(test("tiocspgrp"))'
}
