#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../guest/helpers
load ../guest/triage

@test "each crash is in exactly one shard, wherever the work folder is" {
	make_work
	cp -r work 'other place'
	"$SECT" triage work --list | sort >all
	[[ $(wc -l <all) == 12 ]]
	for i in 1 2 3; do
		"$SECT" triage work --list --shard "$i/3" >"shard$i"
		"$SECT" triage 'other place' --list --shard "$i/3" | sed 's/other place/work/' |
			diff "shard$i" -
	done
	sort shard? | diff all -
}

@test "bad usage is refused before any kernel is built" {
	make_work keys
	mkdir empty
	export XDG_CACHE_HOME=$PWD/cache
	run -128 "$SECT" triage work
	assert_has "$output" "-o DIR"
	run -128 "$SECT" triage work -o out --shard 0/2
	assert_has "$output" "from 1 to N"
	run -128 "$SECT" triage absent -o out
	assert_has "$output" "absent: No such file"
	run -128 "$SECT" triage empty -o out
	assert_has "$output" "found no crash in empty"
	run -128 "$SECT" triage --merge work -o out
	assert_has "$output" "not an output folder"
	[[ ! -e cache && ! -e out ]]
}
