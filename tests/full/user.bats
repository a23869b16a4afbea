#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A colleague who is not root, with spaces in every path, gets a kernel by `kernel import`.
load ../guest/helpers
load ../guest/triage
load ../host/fake_linux
load strain

# Not under bats's own folder, which only its owner can enter.
setup_file() {
	BUGGY=$(test_kernel) PLACE=$(mktemp -d "/tmp/sect user's test, XXXXXX")
	export BUGGY PLACE
	chmod 755 "$PLACE"
	cd "$PLACE" || return
	mkdir "my home" "my tmp"
	MAKEFLAGS='' make -s -C "$TOP" -o build/sect-replay install PREFIX="$PLACE/my prefix"
	"$SECT" kernel export "$BUGGY" -o "a kernel.tar.zst"
	cat >as-user <<'SCRIPT'
#!/bin/bash
drop=()
if ((EUID == 0)); then
	chown -R nobody: . "$PLACE/my home" "$PLACE/my tmp"
	drop=(setpriv --reuid nobody --regid nogroup --clear-groups)
fi
exec "${drop[@]}" env -i PATH=/usr/bin:/bin LANG=C.UTF-8 HOME="$PLACE/my home" \
	TMPDIR="$PLACE/my tmp" SECT_TEST_MARK="$SECT_TEST_MARK" "$PLACE/my prefix/bin/sect-replay" "$@"
SCRIPT
	chmod +x as-user
	export SECT=$PLACE/as-user
	mkdir "my work"
	cd "my work" || return
	cp "$EXAMPLES/keys-read-revoke/repro.c" "my repro.c"
	sect_json 0 kernel import "../a kernel.tar.zst"
	sect_json 1 record "my repro.c" --kernel "$BUGGY" -j 1 -o "my race.sect"
}

teardown_file() {
	cd "$PLACE/my work" && "$SECT" kernel prune --all
	cd / && rm -rf "$PLACE"
}

setup() {
	guest_setup
	cd "$PLACE/my work" || return
}

@test "the machine is fit, and the files are the user's" {
	sect_json 0 doctor
	(($(stat -c %u "my race.sect") != 0))
}

@test "replay, minimize, explain, export, step and verify" {
	sect_json 1 replay "my race.sect" -j 1
	assert_json '.fidelity == "exact" and (.title | test("user_read"))'
	sect_json 1 minimize "my race.sect" -o "my small.sect" -j 1
	run -0 "$SECT" explain "my small.sect" --html "my page.html"
	assert_has "$output" "upayload->datalen"
	grep -q user_read "my page.html"
	run -0 "$SECT" export "my race.sect" --delay-patch -j 1
	assert_has "$output" "+++ b/security/keys/"
	run -0 "$SECT" step "my race.sect" <<<$'crash\nsource'
	assert_has "$output" "upayload->datalen"
	sect_json 1 verify "my race.sect" -j 1
	[[ -s "my race.still-fails.sect" ]]
}

@test "gdb, with the kernel's source and commands, and the program's source" {
	run -0 "$SECT" gdb "my race.sect" -- -nx -batch -ex continue -ex bt -ex reverse-stepi \
		-ex 'list user_read' -ex lx-version -ex 'list my\ repro.c:1' -ex 'list main'
	assert_has "$output" "long user_read("
	assert_has "$output" "Linux version"
	assert_has "$output" "int main("
	assert_lacks "$output" "sect-replay: the"
}

@test "inputs, triage and fuzz" {
	echo one >"my file"
	cp "$TOP/tests/guest/programs/check-inputs.c" "my check.c"
	cp "$TOP/tests/guest/programs/pair.h" .
	sect_json 1 record "my check.c" --kernel "$BUGGY" -j 1 --runs 2 -o "my inputs.sect" \
		--file "my file:/a file" -- "/a file=one"
	make_work timerfd
	mv work "my crashes"
	sect_json 0 triage "my crashes" --kernel "$BUGGY" -j 1 -o "my results"
	assert_traces_replay
	sect_json 0 fuzz -o "my campaign" --calls pipes --runs 10 --kernel "$BUGGY" -j 1
	assert_json '.programs > 0'
}

@test "a kernel builds from a tree, and bisect reads its history" {
	XDG_CACHE_HOME="$PLACE/my home/.cache" stand_in_history "$PWD/my linux" "$BUGGY" "$BUGGY"
	: >"my config"
	sect_json 125 bisect "my race.sect" --source "my linux" --config "my config" -j 1 \
		--good HEAD~1 --bad HEAD
	assert_json '.reason | test("older than the range")'
}
