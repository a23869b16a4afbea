#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of the source's structure, on small trees that break the rules.

load ../guest/helpers

@test "lint refuses a call circle between files, and names its members" {
	echo 'void b(void); void a(void) { b(); }' >a.c
	echo 'void c(void); void b(void) { c(); }' >b.c
	echo 'void c(void) {}' >c.c
	cc -c a.c b.c c.c
	"$TOP/scripts/circles.sh" a.o b.o c.o
	echo 'void a(void); void c(void) { a(); }' >c.c
	cc -c c.c
	run -1 "$TOP/scripts/circles.sh" a.o b.o c.o
	assert_has "$output" b.o
}

@test "lint refuses an include from a higher layer" {
	mkdir -p sect-replay/{run,search}
	echo '#include "run/run.h"' >sect-replay/search/down.c
	echo '#include "search/search.h"' >sect-replay/run/up.c
	awk -f "$TOP/scripts/layers.awk" sect-replay/search/down.c
	run -1 awk -f "$TOP/scripts/layers.awk" sect-replay/run/up.c
	assert_has "$output" "run/ may not include search/search.h"
}
