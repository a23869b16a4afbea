#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# --module, with the driver in modules/mailbox.
load helpers

MODULES=$BATS_TEST_DIRNAME/modules

# record_race STATUS PROGRAM OPTION...
record_race() {
	sect_json "$1" record "$MODULES/$2.c" --kernel "$(base_kernel)" -j 1 -o race.sect "${@:3}"
}

@test "a race in a module is found, replayed, explained, debugged and verified" {
	cp -r "$MODULES/mailbox" .
	record_race 1 weigh-burn --module mailbox --runs 100 --cmdline mailbox.weight=35
	assert_json '.title == "KASAN: slab-use-after-free Read in mailbox_weigh"'
	sect_json 1 replay race.sect
	assert_json '.fidelity == "exact"'

	run "$SECT" explain race.sect -j 1
	assert_has "$output" "on struct letter.weight"
	assert_has "$output" "mailbox_weigh (extra/mailbox/mailbox.c:40)"
	assert_has "$output" "locks    box.lock"

	run "$SECT" gdb race.sect --no-optimize extra/mailbox/mailbox.c -- -nx -batch \
		-ex continue -ex 'frame function mailbox_weigh' -ex 'print letter != 0' -ex 'print weight'
	assert_has "$output" $'$1 = 1\n$2 = 35'
	assert_has "$output" "extra/mailbox/mailbox.c:40"

	patch -d mailbox -p1 <"$MODULES/lock.patch"
	sect_json 0 verify race.sect --module mailbox -j 1 --runs 10
	assert_json '.outcome == "fixed"'
	sect_json 1 verify race.sect --patch "$MODULES/owner.patch" -j 1 --runs 10
}

@test "a race against a module's unloading is found and verified" {
	record_race 1 open-unload --module "$MODULES/mailbox" --runs 300
	sect_json 1 replay race.sect
	assert_json '.fidelity == "exact"'
	sect_json 0 verify race.sect --patch "$MODULES/owner.patch" -j 1 --runs 10
}

@test "a built module is taken as it is, and a trace's module is built only with consent" {
	sect_json 0 kernel build --kernel "$(base_kernel)" --module "$MODULES/mailbox"
	cp "$(jq -r '.modules[0].path' <<<"$output")" mailbox.ko
	record_race 1 weigh-burn --module mailbox.ko --runs 100

	cp -r "$MODULES/mailbox" theirs
	echo "// $RANDOM$RANDOM" >>theirs/mailbox.h
	record_race 1 weigh-burn --module theirs --runs 100
	"$SECT" kernel prune "$(jq -r .kernel <<<"$output")"
	sect_json 128 replay race.sect </dev/null
	assert_json '.error | test("a module, named theirs") and test("--trust")'
	sect_json 1 replay race.sect --trust
	assert_json '.fidelity == "exact"'
}

@test "a module that cannot be built or loaded says why" {
	mkdir bare
	record_race 128 weigh-burn --module bare
	assert_json '.error | test("no Kbuild or Makefile")'
	echo text >text.ko
	record_race 128 weigh-burn --module text.ko
	assert_json '.error | test("text.ko is not a kernel module")'

	cp -r "$MODULES/mailbox" .
	echo 'oops' >>mailbox/mailbox.c
	record_race 125 weigh-burn --module mailbox
	assert_has "$output" "the module does not build"

	record_race 125 weigh-burn --module "$MODULES/mailbox" --cmdline mailbox.weight=heavy
	assert_has "$output" "cannot load the module mailbox: Invalid argument"
}
