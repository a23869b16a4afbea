#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What `gdb` and `step` refuse before they need a kernel.

load ../guest/helpers

@test "gdb and step: bad usage names its cause" {
	run -128 "$SECT" gdb
	assert_has "$output" "name one trace"
	run -128 "$SECT" gdb x.sect --at switch:x
	assert_has "$output" "--at takes start, race, crash, switch:N or event:N, not 'switch:x'"
	run -128 "$SECT" gdb x.sect --listen=65536
	assert_has "$output" "--listen takes a port on 127.0.0.1"
	run -128 "$SECT" gdb x.sect --listen 1234 -- -batch
	assert_has "$output" "--listen starts no gdb"
	run -128 "$SECT" step missing.sect
	assert_has "$output" "missing.sect"
	PATH=$PWD run -128 "$SECT" gdb x.sect
	assert_has "$output" "gdb"
	assert_lacks "$output" "x.sect"
}
