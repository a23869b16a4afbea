#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# --patch, with patches as they arrive by mail and from the web, on a stand-in for Linux.

bats_require_minimum_version 1.5.0
load fake_linux

setup() {
	SECT=${SECT:-$BATS_TEST_DIRNAME/../../build/sect-replay}
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	cd "$BATS_TEST_TMPDIR" || return
	fake_linux "$PWD/linux"
	fake_patch a.patch fs/a.c 1 2
	fake_patch b.patch fs/b.c 10 20
}

build() {
	"$SECT" kernel build --source linux --patch "$1"
}

# What the stand-in prints with this patch: 11 without any, 12 with a.patch, and 22 with both.
boot_with() {
	local id
	id=$(build "$1") && "$XDG_CACHE_HOME/sect-replay/kernels/$id/image"
}

# mail SUBJECT ENCODING: a mail with standard input as its body.
mail() {
	printf 'From 0123 Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\nSubject: %s\n' "$1"
	printf 'Content-Transfer-Encoding: %s\n\n' "$2"
	case $2 in
	base64) base64 ;;
	quoted-printable) python3 -m quopri -t ;;
	*) cat ;;
	esac
	echo
}

@test "a patch applies however it was encoded or compressed" {
	mail '[PATCH] a' base64 <a.patch >base64.eml
	mail '[PATCH] a' quoted-printable <a.patch >printable.eml
	sed 's/$/\r/' printable.eml >crlf.eml
	iconv -t UTF-16 a.patch >utf16
	gzip -c base64.eml >gzipped
	xz -c a.patch >xzipped
	for file in base64.eml printable.eml crlf.eml utf16 gzipped xzipped; do
		[ "$(boot_with "$file")" = 12 ]
	done
}

@test "every mail of a series is applied, and its cover letter is passed over" {
	echo 'Two fixes.' | mail '[PATCH 0/2] fixes' 8bit >series
	mail '[PATCH 1/2] a' 8bit <a.patch >>series
	mail '[PATCH 2/2] b' base64 <b.patch >>series
	[ "$(boot_with series)" = 22 ]
	mail '[PATCH] b' base64 <b.patch | cat a.patch - >joined
	[ "$(boot_with joined)" = 22 ]
}

@test "a diff that a commit message shows is not applied" {
	{ sed 's/^/    /' b.patch && echo --- && cat a.patch; } | mail '[PATCH] a' 8bit >shows
	[ "$(boot_with shows)" = 12 ]
}

@test "no mail of a series is skipped in silence" {
	fake_patch wrong.patch fs/b.c 7 8
	mail '[PATCH 1/2] a' 8bit <a.patch >first
	mail '[PATCH 2/2] b' base64 <wrong.patch | cat first - >series
	run -128 build series
	[[ $output == *"series (diff 2 of 2) does not apply"* ]]
	sed 's/^/> /' b.patch | mail '[PATCH 2/2] b' 8bit | cat first - >series
	run -128 build series
	[[ $output == *"mail 2 of 2: it has no hunk"*"it is quoted"* ]]
	mail '[PATCH 2/2] b' base64 <b.patch | sed 1d | cat first - >series
	run -128 build series
	[[ $output == *"an encoded mail follows the diff"* ]]
}

@test "a mangled patch is refused with the name of what happened to it" {
	expand a.patch >spaces
	run -128 build spaces
	[[ $output == *"its tabs have become spaces"* ]]
	sed 's/\t/\xc2\xa0\xc2\xa0/' a.patch >nbsp
	run -128 build nbsp
	[[ $output == *"no-break spaces"* ]]
	sed 's/return 1/return\n1/' a.patch >wrapped
	run -128 build wrapped
	[[ $output == *"have been wrapped"* ]]
	tr '\n' '\r' <a.patch >cr
	run -128 build cr
	[[ $output == *"end in CR alone"* ]]
	sed 's/$/  /' a.patch >padded
	run -128 build padded
	[[ $output == *"spaces have been added"* ]]
	sed 's/^/<pre>/' a.patch >page
	run -128 build page
	[[ $output == *"it is HTML"* ]]
}
