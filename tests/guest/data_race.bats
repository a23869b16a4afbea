#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets $output
load helpers

PROGRAM=$BATS_TEST_DIRNAME/programs/file-flags.c

@test "a data race that crashes nothing is recorded, replayed and explained" {
	sect_json 1 record "$PROGRAM" --kernel "$(base_kernel)" --data-races --runs 100 -j 1 -o race.sect
	assert_json '.title | test("^KCSAN: data-race in \\w*fcntl / \\w*ioctl$")'
	sect_json 1 replay race.sect
	assert_json '.fidelity == "exact" and (.title | startswith("KCSAN"))'
	sect_json 0 explain race.sect
	assert_json '.races[0] | .object == "struct file.f_flags" and .common_lock == null'
	assert_json '.both_orders | .effect == "result" and .reason == null and .trace == null and
		.differences[0].what == "thread 2\u0027s fcntl returns" and
		.differences[0].outcomes[.first | index("thread 1")] == "0x802" and
		.differences[0].outcomes[.first | index("thread 2")] == "2"'
}

@test "a failure next to a data race is saved as a trace of its own" {
	sed -e 's/^static int sock;/static int sock, setting;\nvoid abort(void);/' \
		-e 's/ioctl(sock, FIONBIO, &on);/setting = 1; & setting = 0;/' \
		-e 's/fcntl(sock, F_GETFL);/& if (setting) abort();/' "$PROGRAM" >fragile.c
	sect_json 1 record fragile.c --kernel "$(base_kernel)" --data-races --runs 100 -j 1 \
		--title 'KCSAN: data-race in __x64_sys_fcntl / __x64_sys_ioctl'
	sect_json 0 explain fragile.sect
	assert_json '.both_orders | .effect == "crash" and .trace == "fragile.crash.sect"'
	sect_json 1 replay fragile.crash.sect
	assert_json '.fidelity == "exact" and (.title | contains("SIGABRT"))'
}

@test "two marked accesses are no data race" {
	sed -e 's/ioctl(sock, FIONBIO, &on)/setsockopt(sock, SOL_SOCKET, SO_PRIORITY, \&on, 4)/' \
		-e 's/fcntl(sock, F_GETFL)/getsockopt(sock, SOL_SOCKET, SO_PRIORITY, \&(int){ 0 }, \&(socklen_t){ 4 })/' \
		"$PROGRAM" >marked.c
	sect_json 0 record marked.c --kernel "$(base_kernel)" --data-races -j 1 -o marked.sect
	sect_json 0 explain marked.sect
	assert_json 'any(.conflicts[]; .object == "struct sock.sk_priority" and .common_lock == null)'
}
