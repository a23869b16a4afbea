#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Text files that were compressed with something other than gzip.

load ../guest/helpers

LOG=$TOP/tests/data/reports/use-after-free.log

@test "a log gives the same report when it is compressed with xz or zstd" {
	"$SECT" report --text "$LOG" >expected
	iconv -t UTF-16 "$LOG" | xz >xzipped
	{ printf 'Subject: x\nContent-Transfer-Encoding: base64\n\n' && base64 "$LOG"; } | zstd >mail
	"$SECT" report --text xzipped | diff expected -
	"$SECT" report --text - <mail | diff expected -
}

@test "compressed data that is cut short is refused" {
	for tool in xz zstd; do
		"$tool" -c "$LOG" | head -c 100 >short
		run -128 "$SECT" report short
		assert_has "$output" "short: its xz, zstd or bzip2 data is damaged or cut short"
	done
}
