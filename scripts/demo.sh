#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Put a real race back into Linux, find it, replay it and explain it.
set -eu
cd "$(dirname "$0")/.."
example=examples/keys-read-revoke
trace=build/keys-read-revoke.sect

# step STATUS ARGUMENT...: sect-replay exits with 1 when the failure shows.
step() {
	local expected=$1 status=0
	shift
	printf '\n$ build/sect-replay %s\n' "$*"
	build/sect-replay "$@" || status=$?
	((status == expected)) && return
	echo "demo: '$1' ended with the unexpected exit status $status" >&2
	exit 1
}

step 0 kernel build --patch "$example/undo.patch"
step 1 record "$example/repro.c" --patch "$example/undo.patch" -o "$trace"
step 1 replay "$trace"
step 0 explain "$trace"
