#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../guest/helpers
load ../guest/debug

# Have `debug NAME` open $kernel/NAME.sect, which the test records.
keep_own_traces() {
	kernel=$(test_kernel)
	export SECT_TEST_TRACES=$PWD
	mkdir "$kernel"
}

@test "gdb: continue stops in the failing function, for every example" {
	local program example function
	for program in "$EXAMPLES"/*/repro.c; do
		example=$(basename "${program%/*}")
		debug "$example" continue bt
		assert_has "$output" "received signal SIG"
		assert_lacks "$output" "kasan_report"
		# A title ends with the function, without a system call's prefix. An abort's names none.
		function=$(grep -B2 'received signal' <<<"$output" | sed -n '1s/.* in \(sys_\)\?//p')
		grep -E "^#[0-9]+ .*${function:-main}(\.[a-z0-9.]+)? \(" <<<"$output"
	done
}

@test "gdb: 200 random moves leave the same crash and the same hash" {
	assert_walk_is_harmless keys-read-revoke 200
}

@test "gdb: so do 200 in a run with kworkers, softirqs and idle time" {
	assert_walk_is_harmless keys-put-collect 200
}

@test "gdb: a backtrace and a step both get past an interrupt" {
	# shellcheck disable=SC2016 # gdb's variables
	debug keys-put-collect --at switch:1 "tbreak asm_sysvec_apic_timer_interrupt" continue \
		"tbreak irqentry_enter" continue bt "tbreak asm_sysvec_apic_timer_interrupt" \
		reverse-continue reverse-stepi "echo STEP\n" 'x/i $pc' stepi 'x/i $pc' continue
	assert_has "${output%STEP*}" " do_idle ("
	[[ ${output#*STEP} =~ hlt.*$'\n=> '[^$'\n']*default_idle ]]
	assert_has "$output" "received signal SIGSEGV"
}

@test "gdb: a data race that crashes nothing stops at its second access" {
	keep_own_traces
	sect_json 1 record "$TOP/tests/guest/programs/file-flags.c" --kernel "$kernel" --data-races \
		--runs 100 -j 1 -o "$kernel/flags.sect"
	debug flags continue "sect status" "sect race first" continue
	assert_has "$output" "KCSAN: data-race in"
	assert_has "$output" "(here)"
	[[ $(grep -c '" stopped\.$' <<<"$output") == 2 ]]
}

@test "gdb: Ctrl-C stops a long continue where it has come to, and the run goes on from there" {
	keep_own_traces
	run "$SECT" record "$TOP/tests/guest/programs/spin.c" --kernel "$kernel" --runs 1 -j 1 \
		-o "$kernel/spin.sect"
	debug spin "sect status" "watch -l init_uts_ns.name.version[0]" \
		"python import os, subprocess" \
		"python subprocess.Popen(['sh', '-c', f'sleep 0.5; kill -INT {os.getpid()}'])" \
		continue "sect status" reverse-stepi continue
	assert_has "$output" "received signal SIGINT"
	[[ $(grep ^Position <<<"$output" | uniq | wc -l) == 2 ]]
	assert_has "$output" "as in the canonical run."
}
