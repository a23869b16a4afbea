#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
load helpers
load examples

@test "files, a disk, arguments and the command line reach the guest, and the trace holds them" {
	mkdir 'a folder'
	echo one >'a folder/file'
	echo two >disk
	truncate -s 1M disk
	cp disk disk.before
	sect_json 1 record "$PROGRAMS/check-inputs.c" --kernel "$(base_kernel)" -j 1 --runs 2 \
		-o inputs.sect --file 'a folder:/data' --disk disk --cmdline three=3 \
		-- /data/file=one /sect/disk0=two /proc/cmdline=three=3
	cmp disk disk.before
	rm -r 'a folder' disk
	replays_exactly inputs.sect 1
}

@test "a script runs with a root file system that holds its shell" {
	local file
	for file in /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*'); do
		install -D "$file" "root$file"
	done
	tar -C root -czf root.tgz .
	printf '#!/bin/sh\nkill -ABRT $$\n' >script
	mkdir empty
	sect_json 128 record script --kernel "$(base_kernel)" --rootfs empty
	assert_json '.error | test("empty holds no executable /bin/sh")'
	sect_json 1 record script --kernel "$(base_kernel)" -j 1 --runs 2 --rootfs root.tgz -o script.sect
	replays_exactly script.sect 1
}
