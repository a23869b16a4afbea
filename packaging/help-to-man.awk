# SPDX-License-Identifier: GPL-2.0-or-later
# Turn one command's --help into roff.
function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/…/, "...", text)
	return "\\&" text
}

/^Usage:$/ || /^(Help|Application) Options:$/ || /^  -h, --help/ { next }
/^$/ { gap = 1; in_list = 0; next }
NR == 2 { print ".B " roff(substr($0, 3)); next }

# "  TERM  TEXT" is an item of a list, and a line indented further goes on with it.
/^  [^ ]/ && (split_at = index(substr($0, 3), "  ")) {
	text = substr($0, split_at + 2)
	sub(/^ +/, "", text)
	print ".TP\n.B " roff(substr($0, 3, split_at - 1)) "\n" roff(text)
	gap = 0
	in_list = 1
	next
}

{
	if (gap)
		print ".PP"
	else if (/^ / && !in_list)
		print ".br"
	sub(/^ +/, "")
	print roff($0)
	gap = 0
}
