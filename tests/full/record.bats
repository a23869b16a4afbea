#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Minimising from a random walk, and searches without control or without a kernel that boots.
load ../guest/helpers

# Each example, and the preemptions that it needs.
RACES=(keys-read-revoke:1 raw-hdrincl:1 netlink-dump:1 epoll-depth-free:1 timerfd-cancel:1
	fanout-twice:1 packet-release-up:2 packet-ring-version:1)

minimises() {
	sect_json 1 record "$EXAMPLES/${2%:*}/repro.c" --kernel "$(test_kernel)" --policy "$1" \
		--time 1800 --no-minimize -o x.sect
	sect_json 1 minimize x.sect
	assert_json ".preemptions == ${2#*:}"
}

# A random walk does not come upon the two windows of packet-release-up in any useful time.
@test "a random walk's trace minimises to the race's own preemptions" {
	for race in "${RACES[@]}"; do
		[[ $race == *:2 ]] || minimises rw "$race"
	done
}

@test "uncontrolled runs make no switch of ours" {
	sect_json 0 record "$EXAMPLES/timerfd-cancel/repro.c" --policy none --runs 50 -o x.sect
	assert_json '.runs == 50 and .preemptions == 0'
}

@test "a kernel that does not boot is inconclusive" {
	sect_json 125 record "$EXAMPLES/timerfd-cancel/repro.c" --cmdline rdinit=/nothing -o x.sect
	assert_json '.reason | test("does not boot")'
}
