#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
load ../guest/helpers
load ../guest/examples

@test "each race is found with default settings, replays 100 times, and has a small schedule" {
	local name
	for name in "${!TITLES[@]}"; do
		echo "# $name" >&3
		find_race "$name" repro.c "$name.sect"
		assert_json --arg name "$name" '.preemptions == if $name == "packet-release-up" then 2 else 1 end'
		replays_exactly "$name.sect" 100
		sect_json 0 show "$name.sect"
		assert_json '.schedule_bytes < 1024'
	done
}

@test "each race is found on a kernel with only its own patch" {
	local name config
	for name in "${!TITLES[@]}"; do
		echo "# $name" >&3
		config=()
		[[ ! -e $EXAMPLES/$name/config ]] || config=(--config "$EXAMPLES/$name/config")
		sect_json 1 record "$EXAMPLES/$name/repro.c" --patch "$EXAMPLES/$name/undo.patch" \
			"${config[@]}" "${JOBS[@]}" -o "$name.sect"
		assert_json --arg title "${TITLES[$name]}" '.title | test($title)'
	done
}

@test "without its bug, no program fails in 500 schedules, and each is clean or says what is left" {
	local program config
	for program in "$EXAMPLES"/*/{repro,generated}.c; do
		echo "# $program" >&3
		config=()
		[[ ! -e ${program%/*}/config ]] || config=(--config "${program%/*}/config")
		run --separate-stderr "$SECT" record "$program" "${config[@]}" "${JOBS[@]}" --runs 500 \
			-o clean.sect --json
		assert_json '.runs == 500 and .failures == 0 and .conflicts.tried > 0 and
			(.verdict == "clean" or .schedules_left > 0)'
	done
}

@test "a generated twin is found, replays 100 times, and explains to the same pair" {
	local program name tidy twin
	for program in "$EXAMPLES"/*/generated.c; do
		name=$(basename "${program%/*}")
		echo "# $name" >&3
		find_race "$name" generated.c twin.sect
		replays_exactly twin.sect 100
		tidy=$(blamed_pair "$(trace_of "$name")")
		twin=$(blamed_pair twin.sect)
		echo "tidy: $tidy, generated: $twin"
		[[ $tidy == "$twin" ]]
	done
}

@test "the race with a call that blocks explains to the close" {
	run -0 blamed_pair "$(trace_of mq-notify-close)"
	assert_has "$output" files_struct.fd_array
}

@test "a hand-written stress loop is found within its budget" {
	sect_json 1 record "$PROGRAMS/stress-loop.c" --kernel "$(test_kernel)" "${JOBS[@]}" -o loop.sect
	assert_json --arg title "${TITLES[timerfd-cancel]}" '.title | test($title)'
	replays_exactly loop.sect 10
	is_inconclusive "$PROGRAMS/stress-loop.c" 'still to try|cut off'
}

@test "with its fix, the tty example has nothing out of reach to aim at" {
	is_clean "$EXAMPLES/tty-set-pgrp/repro.c" --pause-at tiocspgrp
}

@test "without its config, the ALSA example names the option" {
	is_inconclusive "$EXAMPLES/snd-timer-select/repro.c" '/dev/snd/timer.*CONFIG_SND_HRTIMER'
}
