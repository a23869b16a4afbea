#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
load helpers

@test "two records in one folder each keep their trace, with a program that compiles elsewhere" {
	local kernel pids=() folder
	kernel=$(base_kernel)
	for folder in one two; do
		mkdir "$folder"
		echo "#define WORD \"$folder\"" >"$folder/word.h"
		printf '#include "word.h"\nint main(void) { puts(WORD); abort(); }\n' >"$folder/repro.c"
		"$SECT" record "$folder/repro.c" --kernel "$kernel" -j 1 --json >"$folder.json" 3>&- &
		pids+=($!)
	done
	wait "${pids[0]}" || (($? == 1))
	wait "${pids[1]}" || (($? == 1))
	[[ $(echo ./*.sect) == "./repro.2.sect ./repro.sect" ]]
	for folder in one two; do
		"$SECT" show "$(jq -r .trace "$folder.json")" --program >shown.c
		assert_has "$(cc -E shown.c)" "puts(\"$folder\")"
	done
}
