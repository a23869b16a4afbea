#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
load helpers
load examples

SENDER=$EXAMPLES/ns-ptype/sender.c
RECEIVER=$EXAMPLES/ns-ptype/receiver.c

@test "the leak in /proc/net/ptype is named, and its trace replays" {
	sect_json 1 isolate "$SENDER" "$RECEIVER" --kernel "$(test_kernel)" -o leak.sect
	assert_json '.title == "isolation leak in ptype_seq_show"'
	assert_json '.differences[0] | .what == "read of /proc/net/ptype" and (.with_sender | test("packet_rcv"))'
	assert_json '.channels[0] | .write.function == "packet_create" and .read.function == "ptype_seq_show"'
	sect_json 1 replay leak.sect
	assert_json '.fidelity == "exact"'
}

@test "the fixed kernel does not leak" {
	sect_json 0 isolate "$SENDER" "$RECEIVER" --kernel "$(base_kernel)"
	assert_json '.verdict == "clean" and .compared > 0 and .trace == null'
}

@test "clocks and counters are no leak" {
	sect_json 0 isolate "$SENDER" "$PROGRAMS/read-clocks.c" --kernel "$(test_kernel)"
	assert_json '.masked > 0'
}

@test "a sender that fails proves nothing" {
	sect_json 125 isolate "$PROGRAMS/early-exit.c" "$RECEIVER" --kernel "$(base_kernel)"
	assert_json '.reason == "the sender exited with status 3"'
}

@test "a sender's own words are shown, and Docker's namespaces let it be any user" {
	run -125 "$SECT" isolate "$PROGRAMS/need-ids.c" "$RECEIVER" --kernel "$(base_kernel)"
	assert_has "$output" "setuid: Invalid argument"
	sect_json 0 isolate "$PROGRAMS/need-ids.c" "$RECEIVER" --kernel "$(base_kernel)" \
		--namespaces cgroup,ipc,mnt,net,pid,uts
	assert_json '.sender_output == null and .compared > 0'
}

@test "containers that share a namespace see each other in it" {
	sect_json 1 isolate "$SENDER" "$RECEIVER" --kernel "$(base_kernel)" --namespaces mnt,pid,time
	assert_json '.differences[0].what == "read of /proc/net/ptype"'
	sect_json 128 isolate "$SENDER" "$RECEIVER" --namespaces mnt,pid,network
	assert_has "$output" "'network' is none of"
	sect_json 128 isolate "$SENDER" "$RECEIVER" --namespaces net
	assert_has "$output" "needs mnt and pid"
}

@test "a sender that exits keeps its sockets, and a receiver need not print" {
	sect_json 1 isolate "$PROGRAMS/hold-tcp.c" "$PROGRAMS/read-sockstat.c" --kernel "$(base_kernel)"
	assert_json '.differences | length == 1 and (.[0].with_sender | test("alloc 3"))'
}

@test "a .syz sender keeps its descriptors" {
	cat >sender.syz <<-'END'
		socket$packet(0x11, 0x3, 0x300)
	END
	cat >receiver.syz <<-'END'
		r0 = syz_open_procfs(0x0, &(0x7f0000000000)='net/ptype\x00')
		read(r0, &(0x7f0000000100)=""/512, 0x200)
	END
	sect_json 1 isolate sender.syz receiver.syz --kernel "$(test_kernel)"
	assert_json '.title == "isolation leak in ptype_seq_show"'
}
