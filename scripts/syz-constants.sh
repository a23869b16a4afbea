#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Write descriptions/constants.desc anew, from the headers of an x86-64 host. It holds each name in
# capitals that the other descriptions use and do not define.
set -euo pipefail
cd "$(dirname "$0")/../descriptions"
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Comments, strings and the variants of calls hold no constants.
find . -name '*.desc' ! -name constants.desc -exec sed -E 's/#.*|"[^"]*"|[$]\w+//g' {} + >"$work/text"
grep -oE '^let [^=]*|\w+:' "$work/text" | grep -oE '\w+' | sort -u >"$work/defined"
{
	for header in stdio fcntl signal time sys/{epoll,inotify,ioctl,mman,msg,sem,shm,socket,timerfd} \
		net/if netinet/{in,tcp,udp} linux/{if_ether,if_packet,kd,keyctl,rtnetlink,sockios,tiocl,vt}; do
		echo "#include <$header.h>"
	done
	echo 'int main(void) {'
	grep -oE '\b[A-Z][A-Z0-9_]+\b' "$work/text" | sort -u | comm -23 - "$work/defined" |
		sed 's/.*/printf((long)(&) < 256 ? "let %s = %ld\\n" : "let %s = %#lx\\n", "&", (long)(&));/'
	echo '}'
} >"$work/print.c"
"${CC:-cc}" -D_GNU_SOURCE -o "$work/print" "$work/print.c"
{
	echo '# SPDX-License-Identifier: GPL-2.0-or-later'
	echo '# Written by scripts/syz-constants.sh.'
	"$work/print"
} >"$work/constants.desc"
mv "$work/constants.desc" .
