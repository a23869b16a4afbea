#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `show`, and what a stranger's trace must not be able to do. No guest starts here.
# shellcheck disable=SC2154 # bats sets $stderr

load ../guest/helpers
load fake_linux

setup() {
	guest_setup
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	GOLDEN=$TOP/tests/golden/v1.sect
}

# edit STATEMENT...: t.sect is the golden trace with these changes.
edit() {
	"$TOP/tests/tools/edit_trace.py" "$GOLDEN" t.sect "$@"
}

# A trace whose kernel comes from a tree that leaves a mark when it is built.
edit_to_build() {
	fake_linux "$PWD/linux"
	edit "PROG['files'].clear()" "KERN.update(source='$PWD/linux', source_commit=None)" \
		"KERN.update(source_digest=None, config=None, patches=[])" "$@"
}

@test "show prints each switch with its thread, call, function, file and line" {
	run -0 "$SECT" show "$GOLDEN"
	assert_has "$output" "WARNING in widget_flush"
	assert_has "$output" "thread 1 in ioctl #3 is preempted for at least 50 ms, and thread 2 runs"
	assert_has "$output" "lock of struct widget.lock in widget_flush (drivers/misc/widget.c:120)"
	assert_has "$output" "mutex_lock(&widget->lock);"
	[[ ! -e $XDG_CACHE_HOME ]]
}

@test "show prints JSON, the program and the recipe" {
	sect_json 0 show "$GOLDEN"
	assert_json '.preemptions == 1 and .switches[0].at.line == 120 and .race.confirmed'
	assert_json '.seed == "18446744073709551615" and .program.files[1].stored == false'
	run -0 "$SECT" show "$GOLDEN" --program
	[[ $output == "ioctl(r0, 1, 0)" ]]
	run -0 "$SECT" show "$GOLDEN" --recipe
	assert_has "$output" $'# patch: undo.patch\n--- a/w.c'
}

@test "a trace that was rewritten by the spec alone reads the same" {
	edit
	diff <("$SECT" show "$GOLDEN" --json | jq 'del(.schedule_bytes)') \
		<("$SECT" show t.sect --json | jq 'del(.schedule_bytes)')
}

@test "a truncated, altered, foreign or absent file gets one message and status 128" {
	head -c 300 "$GOLDEN" >cut.sect
	LC_ALL=C sed 's/SCOP/SCOQ/' "$GOLDEN" >altered.sect
	echo 'int main() {}' >foreign.sect
	mkdir folder.sect
	for command in show replay verify "export --delay-patch"; do
		for case in cut:truncated altered:checksum "foreign:not a trace" \
			"absent:No such file" folder:directory; do
			# shellcheck disable=SC2086 # the command may have an option
			run -128 "$SECT" $command "${case%%:*}.sect"
			assert_has "$output" "${case#*:}"
			((${#lines[@]} == 1))
		done
	done
}

@test "no text of a trace reaches the terminal as a control sequence" {
	edit '
def spoil(record):
    for key, value in record.items():
        if isinstance(value, (str, bytes)):
            evil = "\x1b]0;x\x07\x9b2J\xc2\x9b2J\r\x08"
            record[key] = value + (evil if isinstance(value, str) else evil.encode("latin-1"))
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                spoil(item)
for chunk in PROG, KERN, RECD, SCHD, OUTC, RACE:
    spoil(chunk)
PROG["args"].append("\x1b[2J")
OUTC["alternates"].append("\x1b[2J")'
	for option in "" --json --program --recipe; do
		"$SECT" show t.sect ${option:+"$option"} >>all 2>&1
	done
	run -128 "$SECT" replay t.sect
	assert_has "$output" "too large for the trace"
	echo "$output" >>all
	GOLDEN=t.sect edit "PROG['files'].clear()"
	run -128 "$SECT" replay t.sect
	assert_has "$output" "--trust"
	echo "$output" >>all
	grep -qF 'x1b]0;x' all
	run -1 env LC_ALL=C grep -c $'[\x01-\x08\x0b-\x1f\x7f\x9b]' all
}

@test "a NUL cannot hide the rest of a patch from its reader" {
	edit "KERN['patches'][0]['text'] = b'harmless\0+hidden line\n'"
	run -0 "$SECT" show t.sect --recipe
	assert_has "$output" "+hidden line"
}

@test "a trace's source, patches and config are not built without consent" {
	for part in "pass" "KERN.update(source=None, config=b'CONFIG_X=y')" \
		"KERN.update(source=None, patches=[dict(name='p', text=b'x')])"; do
		edit_to_build "$part"
		for command in replay verify minimize explain step gdb "export --delay-patch"; do
			# shellcheck disable=SC2086 # the command may have an option
			run -128 "$SECT" $command t.sect </dev/null
			assert_has "$output" "--trust"
		done
	done
	edit_to_build "KERN['config'] = b'CONFIG_X=y'"
	run -128 "$SECT" bisect t.sect --source linux --good HEAD~1 --bad HEAD </dev/null
	assert_has "$output" "--trust"
	[[ ! -e linux.log && ! -e $XDG_CACHE_HOME/sect-replay/trees ]]
}

@test "a trace cannot rewrite the recipe of a cached kernel" {
	fake_linux "$PWD/linux"
	tar -czf linux.tar.gz linux
	id=$("$SECT" kernel build --source linux.tar.gz)
	cp "$XDG_CACHE_HOME/sect-replay/kernels/$id/kernel.json" before.json
	edit_to_build "KERN.update(source='$PWD/linux.tar.gz', source_commit='planted')"
	run -125 "$SECT" replay t.sect -j 1
	assert_has "$output" "does not boot"
	cmp "$XDG_CACHE_HOME/sect-replay/kernels/$id/kernel.json" before.json
}

@test "a source that a trace has only the name of is found where it was used, or else here" {
	fake_linux "$PWD/far away/tree"
	id=$("$SECT" kernel build --source "far away/tree")
	digest=$(jq -r .recipe.source_digest "$XDG_CACHE_HOME/sect-replay/kernels/$id/kernel.json")
	edit_to_build "KERN.update(id='$id', source='tree', source_digest='$digest')"
	"$SECT" kernel prune "$id"
	run -125 "$SECT" replay t.sect --trust -j 1
	assert_has "$output" "building kernel $id"

	"$SECT" kernel prune --all
	run -128 "$SECT" replay t.sect --trust
	assert_has "$output" "its source is not at $PWD/tree"
	ln -s "far away/tree" tree
	run -125 "$SECT" replay t.sect --trust -j 1
	assert_has "$output" "building kernel $id"
}

@test "a trace's kernel id cannot lead out of the cache" {
	fake_linux "$PWD/mine"
	id=$("$SECT" kernel build --source mine)
	cp -r "$XDG_CACHE_HOME/sect-replay/kernels/$id" planted
	for path in "$PWD/planted" ../../../planted; do
		edit_to_build "KERN['id'] = '$path'"
		run -128 "$SECT" replay t.sect </dev/null
		assert_has "$output" "--trust"
	done
}

@test "a file that a trace names is not read, even if it has the right contents" {
	echo secret >secret
	sum=$(sha256sum <secret)
	edit "PROG['files'][1].update(origin='$PWD/secret', sha256='${sum%% *}', size=7)"
	run -128 "$SECT" replay t.sect --trust
	assert_has "$output" "name your copy with --disk"

	# Named by the user, it is taken, and the next thing that is missing is consent.
	run -128 "$SECT" replay t.sect --disk secret </dev/null
	assert_has "$output" "--trust"
	echo other >other
	run -128 "$SECT" replay t.sect --disk other
	assert_has "$output" "no file that you named has its contents"
}

@test "a program's name that is a path, and absurd memory, are refused" {
	edit "PROG['name'] = '../../.profile'"
	run -128 "$SECT" show t.sect
	assert_has "$output" "not a file's name"
	edit "PROG['memory_mib'] = 1 << 30"
	run -128 "$SECT" replay t.sect
	assert_has "$output" "out of range"
}
