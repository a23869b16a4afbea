#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `kernel prune --days`, on a stand-in for Linux and a cache of its own.

load ../guest/helpers
load fake_linux

@test "prune --days removes the kernels that were not used for so long" {
	export XDG_CACHE_HOME=$PWD/cache
	fake_linux "$PWD/linux"
	id=$("$SECT" kernel build --source linux)
	touch -d '5 days ago' "cache/sect-replay/kernels/$id"
	sect_json 0 kernel prune --days 6
	assert_json '.removed == []'
	sect_json 0 kernel prune --days 4
	assert_json --arg id "$id" '.removed == [$id]'
	run -128 "$SECT" kernel prune --days -1
	run -128 "$SECT" kernel prune --days 1 --all
}
