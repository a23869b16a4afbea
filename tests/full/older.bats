#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Linux 6.1, which has no sched_ext. It needs Debian's linux-source-6.1, or a tarball of that series
# in $SECT_TEST_OLDER.
# shellcheck disable=SC2154 # bats sets $output

load ../guest/helpers
load ../guest/examples

# The examples whose patches put the same bug back into 6.1.
PORTABLE=(epoll-depth-free fanout-twice keys-read-revoke mq-notify-close packet-release-up
	packet-ring-version timerfd-cancel)

setup() {
	local example patches=()
	guest_setup
	SOURCE=${SECT_TEST_OLDER:-/usr/src/linux-source-6.1.tar.xz}
	[[ -e $SOURCE ]] || skip "no source of Linux 6.1 is installed"
	for example in "${PORTABLE[@]}"; do
		patches+=(--patch "$EXAMPLES/$example/undo.patch")
	done
	OLDER=$("$SECT" kernel build --source "$SOURCE" "${patches[@]}")
}

record_on_older() {
	sect_json 1 record "$EXAMPLES/$1/repro.c" --kernel "$OLDER" -o older.sect
}

@test "races are found, replayed, explained and debugged on 6.1" {
	for example in "${PORTABLE[@]}"; do
		record_on_older "$example"
		replays_exactly older.sect 3
		sect_json 0 explain older.sect
		assert_json '.races[0].confirmed'
		run -0 "$SECT" gdb older.sect --at crash -- -nx -batch -ex 'break do_syscall_64' \
			-ex reverse-continue -ex 'bt 1'
		grep -E '^#0 +do_syscall_64 ' <<<"$output"
	done
}

@test "traces cross between 6.1 and 6.12, by their anchors" {
	for example in "${PORTABLE[@]}"; do
		sect_json 1 replay "$(trace_of "$example")" --kernel "$OLDER"
		assert_json '.fidelity == "anchored"'
		record_on_older "$example"
		sect_json 1 replay older.sect --kernel "$(test_kernel)"
		assert_json '.fidelity == "anchored"'
	done
}

@test "verify tells a backport from one that checks again too early" {
	local trace
	trace=$(trace_of keys-read-revoke)
	sect_json 0 verify "$trace" --kernel "$OLDER" --patch "$EXAMPLES/keys-read-revoke/fix.patch"
	assert_json '.outcome == "fixed" and .evidence == "lock"'
	printf '%b\n' '--- a/security/keys/keyctl.c' '+++ b/security/keys/keyctl.c' '@@ -807,3 +807,3 @@' \
		' \tret = key_validate(key);' '-\tif (ret == 0) {' \
		'+\tif (ret == 0 && !(ret = key_validate(key))) {' ' \t\tdown_read(&key->sem);' >wrong.patch
	sect_json 1 verify "$trace" --kernel "$OLDER" --patch wrong.patch
	assert_json '.outcome == "still-fails"'
}

@test "what needs 6.12 is inconclusive on 6.1, and says so" {
	sect_json 125 record "$EXAMPLES/tty-set-pgrp/repro.c" --kernel "$OLDER" --control marked
	assert_json '.error | test("marked needs Linux 6.12")'
	sect_json 125 replay "$(trace_of tty-set-pgrp)" --kernel "$OLDER"
	assert_json '.error | test("two CPUs needs Linux 6.12")'
	sect_json 125 kernel build --kernel "$OLDER" --module "$TOP/tests/guest/modules/planted"
	assert_json '.error | test("module needs Linux 6.12")'
}

@test "the kernel's own scheduler takes over for --policy none" {
	sect_json 0 record "$PROGRAMS/harmless.c" --kernel "$OLDER" --policy none --runs 5
	assert_json '.runs == 5'
}

# commit_release TARBALL SUBJECT: the history's next commit is that release.
commit_release() {
	find linux -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +
	tar -xf "$1" -C linux --strip-components=1
	[[ $2 == start ]] || patch -s -d linux -p1 <"$EXAMPLES/keys-read-revoke/undo.patch"
	commit "$2"
}

commit() {
	git -C linux -c core.compression=0 add -Af
	git -C linux -c user.name=Tester -c user.email=tester@example.org -c gc.auto=0 commit -qm "$1"
	git -C linux tag "$1"
}

@test "bisect crosses from a tree without sched_ext to one with it" {
	git init -q linux
	commit_release "$SOURCE" start
	echo '// moved' >>linux/security/keys/keyctl.c && commit before
	patch -s -d linux -p1 <"$EXAMPLES/keys-read-revoke/undo.patch" && commit cause
	commit_release /usr/src/linux-source-6.12.tar.xz newer
	sect_json 0 bisect "$(trace_of keys-read-revoke)" --source linux --good start --bad newer
	assert_json --arg commit "$(git -C linux rev-parse cause)" '.commit == $commit'
}
