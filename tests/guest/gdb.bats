#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `sect-replay gdb`, with a real gdb. tests/full/gdb.bats has every example, and longer walks.
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test

load helpers
load debug

teardown() {
	[[ ! $session ]] || kill "$session" 2>/dev/null || true
	guest_teardown
}

# Start a session in the background, as $session, and wait until its gdb is connected.
start_idle_session() {
	mkdir "tmp dir"
	TMPDIR="$PWD/tmp dir" "$SECT" gdb "$(trace_of keys-read-revoke)" -- -nx -batch \
		-ex "python import os, time; print('gdb is', os.getpid(), flush=True)" \
		-ex "python for _ in range(6000): time.sleep(0.1); gdb.execute('echo')" >log 2>&1 3>&- &
	session=$!
	until grep -q 'gdb is' log; do
		kill -0 "$session"
		sleep 0.1
	done
	gdb_pid=$(awk '/^gdb is/ { print $3 }' log)
}

assert_session_ends_with() {
	local status=0
	wait "$session" || status=$?
	session=
	((status == 128))
	assert_has "$(<log)" "$1"
	[[ ! -e /proc/$gdb_pid && ! $(ls -A "tmp dir") ]]
}

@test "gdb: the tutorial in docs/debug.md is true" {
	local page=("$TOP/docs/debug.md" gdb) commands
	mapfile -t commands < <("$TOP/tests/tools/doc_session.py" commands "${page[@]}")
	debug keys-read-revoke "${commands[@]}"
	"$TOP/tests/tools/doc_session.py" check "${page[@]}" <<<"$output"
}

@test "gdb: from a warning, a watchpoint leads back to the other thread's write" {
	debug timerfd-cancel continue \
		"python while gdb.selected_frame().name() != 'timerfd_setup_cancel': gdb.execute('up')" \
		"watch -l ctx->clist.next" "echo BACK\n" reverse-continue bt
	assert_has "${output%BACK*}" "__list_add_valid_or_report"
	assert_has "${output#*BACK}" "[Switching to Thread"
	assert_has "${output#*BACK}" "timerfd_setup_cancel"
}

@test "gdb: from a use after free, a watchpoint leads back to the free, and on again" {
	debug epoll-depth-free --at crash "watch -l ep->refs" reverse-continue bt continue \
		delete "tbreak ep_free" reverse-continue "sect goto 0" "echo UNBORN\n" continue
	# The thread that hit the breakpoint does not exist at event 0, and gdb still goes on.
	assert_has "${output#*UNBORN}" "received signal SIGSEGV"
	assert_has "$output" "is freed here"
	assert_has "${output#*is freed here}" " in ep_free ("
	local onwards=${output%UNBORN*}
	assert_has "${onwards#*is freed here}" "KASAN: slab-use-after-free"
}

@test "gdb: a program's own assertion stops in the program" {
	mkdir "tmp dir"
	trace_of fanout-twice
	TMPDIR="$PWD/tmp dir" debug fanout-twice continue bt "frame function main"
	assert_has "$output" "received signal SIGABRT"
	assert_has "$output" "abort();"
}

@test "gdb: a parked thread shows the registers that it resumes with, and steps across the switch" {
	# shellcheck disable=SC2016 # gdb's variables
	local show='printf "REGS %lx %lx %lx %lx %lx %lx %lx %lx\n", $pc, $sp, $rbp, $rbx, $r12, $r13, $r14, $r15'
	# shellcheck disable=SC2016
	debug keys-read-revoke "sect next-switch" "thread 2" "$show" 'tbreak *$pc thread 2' continue "$show" \
		"sect prev-switch" "thread 2" "echo BACK\n" reverse-stepi 'x/i $pc' \
		"sect schedule" "echo OVER\n" stepi "$show" \
		"echo STOPPED\n" reverse-stepi "tbreak key_revoke" 'break *$pc' next
	[[ $(grep -c '^REGS' <<<"$output") == 3 && $(grep '^REGS' <<<"$output" | uniq | wc -l) == 1 ]]
	# One step back is the call into the hook, before the switch.
	[[ ${output#*BACK} =~ call.*$'\n=> '[^$'\n']*"thread 1: ".*"switch 1:".*OVER ]]
	assert_has "${output#*STOPPED}" '"thread 2" hit Temporary breakpoint 2, key_revoke'
}

@test "gdb: writes are refused, the other commands work, and the crash still comes" {
	# shellcheck disable=SC2016 # gdb's variables
	debug keys-read-revoke "set var jiffies_64 = 1" 'set $rax = 1' return "print jiffies_64 == 1" \
		"sect next-switch" "sect goto 99999999" "sect race second" reverse-finish lx-ps \
		'print $lx_current().comm' "help sect accesses" "sect crash" reverse-next reverse-step \
		"tbreak key_revoke" reverse-continue continue
	[[ $(grep -c "sect-replay: a replay is read-only" <<<"$output") == 3 ]]
	assert_has "$output" "\$1 = 0"
	assert_has "$output" "the event must be a number from 0"
	assert_has "$output" "#0  __x64_sys_keyctl"
	assert_has "$output" "kthreadd"
	assert_has "$output" '= "program'
	assert_has "$output" "Usage: sect accesses EXPR"
	assert_has "${output#*Temporary breakpoint 1, }" "KASAN: null-ptr-deref Read in user_read"
}

@test "gdb: malformed packets get errors, and the session goes on" {
	local packets=(m mzz "m0,8" "m0,8x" "Z2,0,0" "Z2,ffffffffffffffff,8" Hg99 H T0 "vCont;x"
		"vCont;s:99" "qRcmd,1" qXfer:threads:read:: c1234)
	debug keys-read-revoke "${packets[@]/#/maintenance packet }" "monitor quit" continue
	[[ $(grep -c '^received: "E' <<<"$output") == "${#packets[@]}" ]]
	assert_has "$output" "A replay has no monitor"
	assert_has "$output" "received signal SIGSEGV"
}

@test "gdb: after a random walk, the run has the same crash and the same hash" {
	assert_walk_is_harmless keys-read-revoke 30
}

@test "gdb: --listen serves one gdb, on loopback only" {
	local command port
	"$SECT" gdb --json --listen "$(trace_of keys-read-revoke)" >where 3>&- &
	session=$!
	until port=$(jq .port where 2>/dev/null) && [[ $port ]]; do
		kill -0 "$session"
		sleep 0.1
	done
	grep -q " 0100007F:$(printf %04X "$port") 00000000:0000 0A " /proc/net/tcp
	mapfile -t command < <(jq -r '.command[]' where)
	run -0 "${command[@]}" -nx -batch -ex continue -ex "sect status"
	assert_has "$output" "in user_read (here)"
	wait "$session"
	session=
}

@test "gdb: the socket is private, and when gdb dies the rest is cleaned up" {
	start_idle_session
	[[ $(stat -c %a "tmp dir"/*) == 700 ]]
	find "/proc/$session/fd" -lname 'socket:*' -printf '%l\n' | tr -dc '0-9\n' >sockets
	awk '{ print $10 }' /proc/net/tcp* >tcp-sockets
	[[ -s sockets ]]
	run -1 grep -xFf sockets tcp-sockets
	kill -KILL "$gdb_pid"
	assert_session_ends_with "gdb ended with status 137"
}

@test "gdb: when QEMU dies, gdb is ended" {
	start_idle_session
	own_qemus | xargs kill -KILL
	assert_session_ends_with "QEMU ended with status 137"
}
