#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What `bisect` says when it cannot start. Its logic is in test_bisect.c, and real runs in tests/full.

load ../guest/helpers
load fake_linux

setup() {
	guest_setup
	export XDG_CACHE_HOME=$PWD/cache
	TRACE=$TOP/tests/golden/v1.sect
	fake_linux "$PWD/linux"
	fake_git -C linux init -q
	fake_git -C linux add .
	fake_git -C linux commit -qm first
	fake_git -C linux commit -qm second --allow-empty
	echo 'this is not C' >>linux/fs/a.c
	fake_git -C linux commit -qam third
	: >empty.config
}

# bisect STATUS ARGUMENT...
bisect() {
	sect_json "$1" bisect "$TRACE" --source linux --config empty.config -j 1 "${@:2}"
}

@test "bad revisions and a source that is no git tree are refused before any build" {
	bisect 128 --good HEAD~1
	assert_json '.error | test("needs --source, --good and --bad")'
	bisect 128 --good nowhere --bad HEAD
	assert_json '.error | test("cannot find the commit .nowhere.")'
	bisect 128 --good=--all --bad HEAD
	bisect 128 --good HEAD --bad HEAD~1
	assert_json '.error | test("--fix")'
	rm -rf linux/.git
	bisect 128 --good HEAD~1 --bad HEAD
	assert_json '.error | test("not the top of a git tree")'
	[ ! -e linux.log ]
}

@test "an end that does not build gives no commit, and says why" {
	bisect 125 --good HEAD~2 --bad HEAD
	assert_json '.commit == null and .steps == 1 and (.reason | test("does not build"))'
}
