#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The tutorials' commands, typed as they stand, print what the pages show.

load ../guest/helpers

# follow PAGE
follow() {
	local page=("$TOP/docs/$1" console)
	"$TOP/tests/tools/doc_session.py" commands "${page[@]}" >script
	PATH=${SECT%/*}:$PATH run -0 --separate-stderr bash script
	"$TOP/tests/tools/doc_session.py" check "${page[@]}" <<<"$output"
}

@test "the tutorial from a report to a verified fix is true" {
	cp "$EXAMPLES"/keys-read-revoke/* .
	follow tutorial.md
}

@test "the tutorial on one's own driver is true" {
	cp -r "$TOP"/docs/note "$TOP"/docs/note-test.c .
	follow tutorial-driver.md
}
