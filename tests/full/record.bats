#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Minimising from a random walk, and searches and replays under strain.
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

@test "1,000 replays of each example, with every core busy, are all the same" {
	for race in "${RACES[@]}"; do
		sect_json 1 replay "$(trace_of "${race%:*}")" --runs 1000 -j "$((2 * $(nproc)))"
		assert_json '.fidelity == "exact" and .failures == 1000 and .identical_runs == 1000'
	done
}

@test "SIGKILL at any moment leaves the old trace or a whole new one" {
	local kernel
	kernel=$(test_kernel)
	cp "$(trace_of timerfd-cancel)" x.sect
	RANDOM=1
	for _ in {1..25}; do
		timeout -s KILL "$((RANDOM % 3)).$((RANDOM % 9 + 1))" "$SECT" record \
			"$EXAMPLES/timerfd-cancel/repro.c" --kernel "$kernel" -o x.sect >/dev/null || true
		assert_no_qemu
		sect_json 1 replay x.sect
	done
}

@test "a snapshot that is damaged or gone is made again, and replays stay exact" {
	local trace snapshots
	trace=$(trace_of timerfd-cancel)
	snapshots=${XDG_CACHE_HOME:-$HOME/.cache}/sect-replay/kernels/$(test_kernel)/snapshots
	truncate -s 1000 "$snapshots"/*/devices
	sect_json 1 replay "$trace"
	assert_json '.fidelity == "exact"'
	rm -r "$snapshots"
	"$SECT" replay "$trace" --json >other.json 3>&- &
	sect_json 1 replay "$trace"
	assert_json '.fidelity == "exact"'
	wait "$!" || true
	jq -e '.fidelity == "exact"' other.json
}

@test "uncontrolled runs make no switch of ours" {
	sect_json 0 record "$EXAMPLES/timerfd-cancel/repro.c" --policy none --runs 50 -o x.sect
	assert_json '.runs == 50 and .preemptions == 0'
}

@test "a kernel that does not boot is inconclusive" {
	sect_json 125 record "$EXAMPLES/timerfd-cancel/repro.c" --cmdline rdinit=/nothing -o x.sect
	assert_json '.reason | test("does not boot")'
}
