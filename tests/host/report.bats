#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets $stderr

load ../guest/helpers

LOG=$TOP/tests/data/reports/use-after-free.log

@test "report gives the title, the alternates and the stacks" {
	sect_json 0 report "$LOG"
	assert_json '.title == "KASAN: slab-use-after-free Read in box_unlink"'
	assert_json '.alternates == ["bad-access in box_unlink"] and .corrupted == false'
	assert_json '[.stacks[].role] == ["crash", "allocated", "freed"]'
	run -0 "$SECT" report "$LOG"
	assert_has "$output" "read of 8 bytes at 0xffff888004a1c208"
	assert_has "$output" "box_release+0x88/0xd0"
}

@test "a log with no crash has no title" {
	head -n 1 "$LOG" >quiet.log
	sect_json 0 report quiet.log
	assert_json '.title == null and .alternates == [] and .corrupted == false'
}

@test "a log gives the same report however it travelled" {
	"$SECT" report --text "$LOG" >expected
	sed 's/$/\r/' "$LOG" >crlf
	iconv -t UTF-16 crlf >utf16
	gzip -c crlf >gzipped
	sed 's/^/> > /' "$LOG" >quoted
	python3 -m quopri <quoted >printable
	{ printf 'Subject: x\nContent-Transfer-Encoding: base64\n\n' && base64 "$LOG"; } >mail
	for file in crlf utf16 gzipped quoted printable mail; do
		"$SECT" report --text "$file" | diff expected -
	done
	"$SECT" report --text - <gzipped | diff expected -
}

@test "a prefix on every line changes no report" {
	"$SECT" report --text "$LOG" >expected
	for file in "$TOP"/tests/data/reports/prefixed/*.log; do
		"$SECT" report --text "$file" | diff expected -
	done
}

@test "what cannot be read is refused by its cause" {
	gzip -c "$LOG" | head -c 100 >cut.gz
	run -128 "$SECT" report cut.gz
	assert_has "$output" "cut.gz: its gzip data is cut short"
	run -128 "$SECT" report "$SECT"
	assert_has "$output" "an ELF binary"
	run -128 "$SECT" report absent
	assert_has "$output" "absent: No such file"
}

@test "at least 97% of syzkaller's logs get its title" {
	local logs=$TOP/../shared/syzkaller/reports
	[[ -d $logs ]] || skip "$logs is absent"
	run -0 "$TOP/scripts/score-reports.py" "$SECT" "$logs"/*.log
	assert_json '.logs > 100 and all(.wrong[]; length <= 5)'
	assert_json '(.wrong.title | length) <= .logs * 0.03'
}
