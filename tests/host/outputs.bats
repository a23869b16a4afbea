#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# No command's output replaces a file that the same command line names.
load ../guest/helpers

# keeps PART ARG...: the command is refused with PART in its message, and `mine` is as it was.
keeps() {
	local part=$1
	shift
	echo precious >mine
	XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache sect_json 128 "$@"
	assert_has "$(jq -r .error <<<"$output")" "$part"
	[[ $(<mine) == precious ]]
}

@test "record does not save its trace over any of its inputs" {
	local program=$EXAMPLES/timerfd-cancel/repro.c
	cp "$TOP/tests/data/reports/use-after-free.log" report.txt
	keeps "would replace the file of --report" record "$program" --report report.txt -o report.txt
	cmp report.txt "$TOP/tests/data/reports/use-after-free.log"
	keeps "the file of --config" record "$program" --config mine -o ./mine
	keeps "the file of --patch" record "$program" --patch other --patch mine -o "$PWD/mine"
	keeps "the file of --file" record "$program" --file mine:/etc/mine -o mine
	ln -s mine link
	keeps "the file of --disk" record "$program" --disk link -o mine
}

@test "the commands that read a trace keep their inputs too" {
	local trace=$TOP/tests/golden/v1.sect
	keeps "the file of --patch" verify "$trace" --patch mine -o mine
	keeps "the file of --patch" replay "$trace" --patch mine -o mine
	keeps "the file of --config" minimize "$trace" --config mine -o mine
	keeps "would replace the input" verify mine -o mine
	keeps "would replace the input" export mine --delay-patch -o mine
	keeps "the file of --perfetto" explain "$trace" --html new --perfetto ./new
}

@test "nor over a header, or a file in a folder, that its inputs lead to" {
	mkdir root
	echo precious >root/inner
	echo '#define ZERO 0' >zero.h
	printf '#include "zero.h"\nint main(void) { return ZERO; }\n' >main.c
	keeps "would replace the input" record main.c -o zero.h
	keeps "would replace the input" record main.c --rootfs root -o root/inner
	keeps "would replace the input" isolate main.c main.c -o zero.h
	[[ $(<zero.h) == '#define ZERO 0' && $(<root/inner) == precious ]]
}
