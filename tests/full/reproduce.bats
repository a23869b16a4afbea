#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets $output
load ../guest/helpers

@test "a KCSAN report alone becomes a trace of its data race" {
	sect_json 1 reproduce "$TOP/tests/data/reports/data-race.log" --kernel "$(base_kernel)" -j 1
	assert_json '.title == "KCSAN: data-race in key_revoke / key_validate"'
	sect_json 0 explain data-race.repro/trace.sect
	assert_json '.races[0].object | startswith("struct key.")'
}
