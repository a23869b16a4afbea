#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# `make install`, `make deb`, the manual page, completion and `doctor`.

bats_require_minimum_version 1.5.0

setup() {
	TOP=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
	SECT=$TOP/build/sect-replay
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	cd "$BATS_TEST_TMPDIR" || return
}

top_make() {
	MAKEFLAGS='' make -s -C "$TOP" -o build/sect-replay "$@"
}

commands() {
	"$SECT" --help | sed -n '/^Commands:$/,/^$/s/^  \([a-z]*\).*/\1/p'
}

options_of() {
	"$SECT" "$1" --help | sed -n '/^Application Options:$/,/^$/p' | cut -c -30 |
		grep -oE '^  (-., )?--[a-z-]+' | grep -oE -- '--[a-z-]+'
}

# completions WORD...: what Tab offers for the last word.
completions() {
	# shellcheck source=../../packaging/completion.bash
	source "$TOP/packaging/completion.bash"
	COMP_WORDS=("$SECT" "$@") COMP_CWORD=$#
	_sect_replay
	echo "${COMPREPLY[*]}"
}

@test "install honours DESTDIR and PREFIX, and uninstall leaves no file" {
	top_make install DESTDIR="$PWD/my root" PREFIX=/opt/sect
	[ "$("my root/opt/sect/bin/sect-replay" --version)" = "$("$SECT" --version)" ]
	[ -s "my root/opt/sect/share/man/man1/sect-replay.1" ]
	[ -s "my root/opt/sect/share/doc/sect-replay/examples/keys-read-revoke/undo.patch" ]
	top_make uninstall DESTDIR="$PWD/my root" PREFIX=/opt/sect
	[ -z "$(find "my root" -type f)" ]
}

@test "the Debian package holds the program, and depends on what it runs" {
	top_make deb
	package=$TOP/build/sect-replay_$("$SECT" --version | cut -d ' ' -f 2)_amd64.deb
	[[ $(dpkg-deb --field "$package" Depends) == *libglib*clang-19*python3*qemu-system-x86* ]]
	dpkg-deb --extract "$package" root
	root/usr/bin/sect-replay kernel list
}

@test "the manual page and completion know every command and option" {
	"$TOP/packaging/man.sh" "$SECT" >page.1
	LC_ALL=C.UTF-8 MANWIDTH=100 man --warnings -l page.1 >page.txt 2>warnings
	[ ! -s warnings ]
	[ "$(commands | wc -l)" -ge 3 ]
	for command in $(commands); do
		[[ " $(completions '') " == *" $command "* ]]
		offered=$(completions "$command" --)
		section=$(sed -n "/^   $command\$/,/^ \{0,3\}[a-zA-Z]/p" page.txt)
		for option in --json $(options_of "$command"); do
			[[ " $offered " == *" $option "* ]]
			[[ $section == *"$option"* ]]
		done
	done
	[ "$(completions kernel pr)" = prune ]
}

@test "a terminal gets bold text, unless NO_COLOR is set or it is dumb" {
	show=(expect -c "spawn -noecho {$SECT} show {$TOP/tests/golden/v1.sect}; expect eof")
	[[ $(TERM=xterm NO_COLOR='' "${show[@]}") == $'\e[1mWARNING'* ]]
	for setting in NO_COLOR=1 TERM=dumb; do
		shown=$(env TERM=xterm NO_COLOR= "$setting" "${show[@]}")
		[[ $shown == WARNING* && $shown != *$'\e'* ]]
	done
}

@test "doctor names what is missing, and the package that has it" {
	run -0 "$SECT" doctor --json
	[ "$(jq .ok <<<"$output")" = true ]
	mkdir bin
	ln -s /usr/bin/* bin
	rm bin/flex bin/qemu-system-x86_64
	run -128 env PATH="$PWD/bin" "$SECT" doctor
	[[ $output == *"the tool flex is missing"*"apt-get install flex qemu-system-x86"* ]]
}
