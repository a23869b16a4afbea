#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The races of tests/races/.

load ../guest/helpers

RACES=$BATS_TEST_DIRNAME/../races

# finds RACE TITLE PREEMPTIONS [OPTION...]
finds() {
	local patch patches=()
	for patch in "$RACES"/*/undo.patch; do
		patches+=(--patch "$patch")
	done
	sect_json 1 record "$RACES/$1/repro.c" "${patches[@]}" --runs 600 -j 1 -o race.sect "${@:4}"
	assert_json --arg title "$2" "(.title | test(\$title)) and .preemptions == $3"
	sect_json 1 replay race.sect
	assert_json '.fidelity == "exact"'
}

# blames OBJECT, a regular expression
blames() {
	sect_json 0 explain race.sect
	assert_json --arg object "$1" '.races[0] | .confirmed and (.object | test($object))'
}

@test "a double fetch" {
	finds dedupe-double-fetch 'out-of-bounds Write in vfs_dedupe_file_range' 1
}

@test "a race with a child's exit" {
	finds ioprio-exit 'use-after-free Read in sys_ioprio_get' 2
}

@test "a deadlock" {
	finds msfilter-deadlock 'task hung' 1
}

@test "races that only the program sees" {
	for race in pipe-poll-wakeup setlk-close tiocsti-flush; do
		finds "$race" aborted 1
	done
}

@test "a parent that lets its child go first is not preempted" {
	finds shm-attach-rmid 'null-ptr-deref Write in do_shmat' 1
}

@test "a long set-up is left out, and a semaphore is a lock" {
	finds vt-resizex 'null-ptr-deref Read in vt_resizex' 1
	blames '^vc_cons'
}

@test "uses after free: of a sock, of a global's buffer, after a grace period, and after a revival" {
	finds socket-chown-close 'Write in sockfs_setattr' 1
	blames 'socket.sk$'
	finds paste-selection 'Read in n_tty_receive_buf' 1
	blames '^vc_sel.buffer$'
	finds peercred-listen 'Read in cred_to_ucred' 1
	blames 'sock.sk_peer_cred$'
	finds ucounts-revive 'use-after-free' 1
	blames 'ucounts.count$'
}

# is_told_as KIND: the first diagnosis, in an explanation whose sentences are all true
is_told_as() {
	"$TOP/tests/tools/check_explanation.py" "$SECT" race.sect
	assert_json --arg kind "$1" '.diagnoses[0].kind == $kind'
}

@test "publication before initialisation, and its fix with the tty's own lock" {
	finds tty-reopen 'in n_tty_set_termios' 1
	blames 'tty_struct.disc_data$'
	is_told_as early-publication
	assert_json '.races[1].object == "struct tty_struct.ldisc"'
	sect_json 0 verify race.sect --kernel "$(base_kernel)" --runs 20
}

@test "a hang is told as a lost wake-up, with its sleep" {
	finds pipe-resize-wake 'the program hangs' 1 --fail-on hang -- hang
	blames 'pipe_inode_info.max_usage$'
	is_told_as lost-wake-up
	assert_json '.diagram | test("wakes thread 1.*ends without waking it"; "m")'
}

@test "a use that KASAN does not check" {
	finds function-key-read aborted 1
	blames '^func_table'
}

@test "a race with a child's execve" {
	finds environ-exec aborted 1
	blames 'mm_struct.env_'
}

@test "a window before rcu_read_lock(), and a page fault as one side" {
	finds sem-timeout-rmid 'use-after-free Read in sem_lock' 1
	finds shmem-fault-punch 'use-after-free Write in shmem_falloc_wait' 2
}

@test "a callback drops the last reference between two calls" {
	finds keyring-by-name 'refcount bug in find_keyring_by_name' 0
	blames 'key.usage$'
}

@test "a waiter is freed under a spinlock that it does not take" {
	finds flock-wake 'use-after-free' 2
	blames 'flc_blocker$'
}

@test "a kernel thread ends before it is stopped" {
	# shellcheck disable=SC2046 # the file holds words
	/usr/sbin/mkfs.ext4 -q $(<"$RACES/ext4-mmp-remount/mkfs.options") mmp.img 4M
	finds ext4-mmp-remount 'use-after-free Write in ext4_stop_mmpd' 1 --disk mmp.img
	blames 'super_block.s_flags$'
}

@test "readers that take no reference or lock" {
	finds getown-pid use-after-free 1
	finds ip-options-send use-after-free 1
	finds ipv6-options-send use-after-free 1
	finds msgrcv-rmid use-after-free 1
	finds rollover-stats use-after-free 2
	finds tiocgetd-ldisc use-after-free 1
}

# is_fixed [OPTION...], on the kernel without the bug
is_fixed() {
	sect_json 0 verify race.sect --kernel "$("$SECT" kernel build "$@")" --runs 30
}

@test "two CPUs: a softirq takes a reference that is gone, and a waker reads a stack that is gone" {
	finds igmp-query-leave 'refcount bug in igmp_rcv' 1
	blames 'in_device.mc_list$'
	is_fixed
	finds mq-receive-stack 'in wake_q_add_safe' 1
	blames 'ext_wait_queue.state$'
	is_fixed
}

@test "two CPUs: both sides in a softirq, or with bottom halves off" {
	RACES=$RACES/configured
	local options=(--config "$RACES/config")
	finds isotp-frames 'out-of-bounds Write in isotp_rcv' 1 "${options[@]}"
	blames 'isotp_sock.rx.len$'
	is_fixed "${options[@]}"
	finds sctp-reuseport 'in reuseport_add_sock' 1 "${options[@]}"
	blames 'sock.sk_reuseport_cb$'
	is_fixed "${options[@]}"
	assert_json '.reason | contains("sctp_hashbucket.lock")'
}
