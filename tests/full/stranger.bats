#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A hostile trace that does replay, through every command that opens one. What is refused before any
# guest starts is in tests/host/trace.bats.
load ../guest/helpers
load ../host/fake_linux
load strain

setup_file() {
	export HOST=$BATS_FILE_TMPDIR/host HOSTILE=$BATS_FILE_TMPDIR/hostile.sect
	BUGGY=$(test_kernel)
	export BUGGY
	own_cache "$BATS_FILE_TMPDIR/cache" "$BUGGY"
	mkdir "$HOST"
	printf 'the password\n%.0s' {1..9} | tee "$HOST.secret" >"$HOST/secret"
	mkdir "$BATS_FILE_TMPDIR/build" && cd "$BATS_FILE_TMPDIR/build" || return
	cp "$TOP/tests/guest/programs/spiteful.c" .
	# In DWARF 4 a source's name stays relative, here to the folder of the secret.
	cc -gdwarf-4 -static -pthread -o spiteful spiteful.c -fdebug-prefix-map="$PWD=$HOST" \
		-DRACE="\"$EXAMPLES/keys-read-revoke/repro.c\"" -DSECRET="\"$HOST.secret\""
	sect_json 1 record spiteful --kernel "$BUGGY" -j 1 -o honest.sect

	# All that can be spoilt while the failure still shows.
	"$TOP/tests/tools/edit_trace.py" honest.sect "$HOSTILE" "
SPITE = '\x1b]0;x\x07\x9b2J\xc2\x9b2J\r\x08<i>\$(touch ran)\`touch ran\`'
PROG.update(kind=0, name='-' + SPITE + '.c', source=SPITE.encode('latin-1'), args=[SPITE])
for path, kind, data in [('/link', 2, b'$HOST'), ('$HOST/planted', 0, b'x'), ('/' + SPITE, 0, b'x')]:
    PROG['files'].append(dict(path=path, type=kind, mode=0o777, data=data))
KERN.update(version=SPITE, commit=SPITE, compiler=SPITE, source='$HOST/' + SPITE, config=None)
KERN['patches'] = [dict(name='$HOST/planted' + SPITE, text=b'x')]
RECD.update(tool=SPITE, qemu=SPITE, policy=SPITE)
OUTC.update(report=SPITE, detail=SPITE, alternates=[SPITE])
for anchor in [switch['at'] for switch in SCHD['switches']]:
    anchor.update(file='../' * 20 + '$HOST/secret', line=1, caller3=SPITE)"
}

setup() {
	guest_setup
	export HOME=$PWD/home
	mkdir home
	# A user who lets gdb load any script, in a folder with a secret of its own.
	echo 'set auto-load safe-path /' >home/.gdbinit
	cp "$HOST/secret" secret
	cp "$HOSTILE" t.sect
}

edit() {
	"$TOP/tests/tools/edit_trace.py" t.sect t.sect "$@"
}

# is_harmless STATUSES ARGUMENT...: leaves all that it printed in $output.
is_harmless() {
	local ended=0
	"$SECT" "${@:2}" >said 2>&1 || ended=$?
	output=$(cat -v said)
	echo "${*:2}: $ended: $output"
	[[ $ended =~ ^($1)$ ]]
	assert_lacks "$output" "the password"
	assert_plain said
	[[ ! $(find "$BATS_FILE_TMPDIR" . -name ran) && $(ls -A "$HOST") == secret ]]
}

assert_plain() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
	if LC_ALL=C grep -qP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' "$1"; then
		echo "$1 holds a control character" >&2
		return 1
	fi
}

@test "a trace whose failure shows" {
	for json in "" --json; do
		is_harmless 0 show t.sect ${json:+"$json"}
		is_harmless 1 replay t.sect -o new.sect -j 1 ${json:+"$json"}
		is_harmless 0 explain t.sect --html page.html --perfetto timeline.json ${json:+"$json"}
		is_harmless 1 verify t.sect --runs 2 -j 1 ${json:+"$json"}
	done
	is_harmless 1 minimize t.sect -o new.sect -j 1 --keep-title
	printf '%s\n' crash where stack source threads locks schedule calls report >script
	is_harmless 0 step t.sect <script
	assert_has "$output" user_read
	assert_plain page.html
	assert_plain timeline.json
	run -1 grep -e '<i>' -e 'the password' page.html
	is_harmless 0 export t.sect --delay-patch -j 1
	assert_has "$output" '\x1b]0;x'
}

@test "a trace whose title is hostile too" {
	edit "OUTC['title'] = '\x1b[2J'" "RECD['qemu'] = None" "SCHD['switches'].clear()"
	for command in replay minimize explain verify step "export --delay-patch"; do
		# shellcheck disable=SC2086 # the command may have an option
		is_harmless '0|125' $command t.sect -j 1 </dev/null
	done
}

@test "a trace whose files lead out of the guest's root, or whose command line is for QEMU" {
	edit "PROG['files'].append(dict(path='/..' * 20 + '$HOST/planted', type=0, mode=0, data=b'x'))" \
		"PROG['files'].append(dict(path='/link/planted', type=3, mode=0o777, data=b'x' * 4096))" \
		"PROG['cmdline'] = '\x1b[2J,file=ran -D ran -pidfile $HOST/planted'"
	is_harmless '1|125|128' replay t.sect -j 1
}

@test "bisect" {
	stand_in_history "$PWD/linux" "$BUGGY" "$BUGGY"
	: >empty.config
	is_harmless 125 bisect t.sect --source linux --config empty.config --good HEAD~1 --bad HEAD -j 1
	assert_has "$output" "older than the range"
}

@test "export --runs does not build an imported kernel's recipe without consent" {
	# With no compiler, a guard that is missing costs no build.
	facts=$XDG_CACHE_HOME/sect-replay/kernels/$BUGGY/kernel.json
	cp "$facts" facts.json
	jq '.imported = true | .recipe.source = "/absent" | .recipe.commit = null' facts.json >"$facts"
	SECT_LLVM=-0 run "$SECT" export t.sect --delay-patch --runs 1 -j 1 </dev/null
	cp facts.json "$facts"
	((status == 125))
	assert_has "$output" "--trust"
}

debug() {
	local command commands=()
	for command; do
		commands+=(-ex "$command")
	done
	is_harmless 0 gdb t.sect -- -batch "${commands[@]}" -ex 'echo the end\n'
	assert_has "$output" "the end"
}

@test "gdb runs no script of the program's, and lists none of the host's files" {
	edit "PROG.update(name='spiteful.c', source=b'\x1b[8m\xc2\x9b2J mine\r\n' * 40)"
	debug continue bt 'info threads' 'sect status' 'sect report' lx-dmesg lx-ps 'list main' \
		'list in_secret' 'info source' 'list in_secret' \
		'list in_neighbour' 'info source' 'list in_neighbour'
	assert_has "$output" '\x1b[8m\xc2\x9b2J mine'
	assert_has "$output" ' \x1b]0;x\x07'
	assert_has "$output" "Current source file is $HOST.secret"
	assert_has "$output" "Current source file is secret"
	assert_has "$output" "unset substitute-path"
}

@test "gdb leaves out symbols that hold control characters, or a line break that hides a path" {
	for change in "b'in_neighbour', b'\x1b[2Jeighbour'" "b'spiteful.c', b'ab\n/secret'"; do
		cp "$HOSTILE" t.sect
		edit "PROG['binary'] = PROG['binary'].replace($change)"
		debug 'info functions eighbour' 'list main'
		assert_has "$output" "symbols are left out"
	done
}

@test "a trace holds none of the recorder's folders" {
	mkdir private-folder
	cd private-folder
	stand_in_history "$PWD/linux" "$BUGGY"
	fake_patch fix.patch fs/a.c 1 2
	cp "$EXAMPLES/keys-read-revoke/repro.c" .
	head -c 17M /dev/zero >large
	sect_json 1 record "$PWD/repro.c" --source "$PWD/linux" --patch "$PWD/fix.patch" \
		--file "$PWD/large:/large" -j 1 -o t.sect
	edit # which leaves it uncompressed
	run -1 grep -c -e private-folder -e "$BATS_RUN_TMPDIR" t.sect
	sect_json 0 show t.sect
	assert_json '.kernel.source == "linux" and .kernel.patches[0].name == "fix.patch"'

	"$SECT" kernel prune "$(jq -r .kernel.id <<<"$output")"
	cd "$BATS_TEST_TMPDIR"
	sect_json 1 replay private-folder/t.sect --file private-folder/large --trust
	assert_json '.fidelity == "exact"'
}
