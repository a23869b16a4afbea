#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Make a git history to bisect, on the distribution's kernel source. Usage: history.sh NEW-FOLDER
#
# Three examples' bugs come in between the tags start and peak, and are fixed between peak and end:
# 32 commits each way. The tags cause/EXAMPLE and fix/EXAMPLE hold the answers. Where a bisection
# will land lie commits that do not build or that crash some other way. Every commit moves lines,
# and one renames the racing functions.
set -euo pipefail
top=$(cd "$(dirname "$0")/../.." && pwd)
files=(security/keys/keyctl.c fs/timerfd.c net/netlink/af_netlink.c)
renames='s/\b\(__keyctl_read_key\|timerfd_setup_cancel\|netlink_dump\)\b/\1_now/g'
renamed=
export GIT_{AUTHOR,COMMITTER}_NAME=Tester GIT_{AUTHOR,COMMITTER}_EMAIL=tester@example.org
export GIT_{AUTHOR,COMMITTER}_DATE='2026-01-01T00:00:00Z' GIT_CONFIG_GLOBAL=/dev/null

# change_bug cause|fix EXAMPLE
change_bug() {
	local options=(-s -p1 --no-backup-if-mismatch)
	[[ $1 == cause ]] || options+=(-R)
	sed "$renamed" "$top/examples/$2/undo.patch" | patch "${options[@]}"
	subject="$2: the $1" tag=$1/$2
}

add_warnings() {
	sed -i '/^\t\/\* find the key first \*\/$/i\\tWARN_ON_ONCE(1); /* passing */' "${files[0]}"
	sed -i '/^\tif ((flags & ~TFD_SETTIME_FLAGS) ||$/i\\tWARN_ON_ONCE(1); /* passing */' "${files[1]}"
	sed -i '/^\tif (msg->msg_flags & MSG_OOB)$/i\\tWARN_ON_ONCE(1); /* passing */' "${files[2]}"
	[[ $(grep -l '/\* passing \*/' "${files[@]}" | wc -l) == 3 ]]
}

make_commit() {
	local n=$1 subject="Move lines, $1" tag=
	sed -i "1a // Line $n" "${files[@]}"
	case $n in
	11) change_bug cause keys-read-revoke ;;
	21) change_bug cause timerfd-cancel ;;
	28) change_bug cause netlink-dump ;;
	37) change_bug fix netlink-dump ;;
	44) change_bug fix timerfd-cancel ;;
	59) change_bug fix keys-read-revoke ;;
	16 | 48) echo '#error passing /* passing */' >>fs/timerfd.c && subject="Break the build" ;;
	7 | 8 | 23 | 24 | 39 | 40 | 55 | 56) add_warnings && subject="Warn for no reason" ;;
	14) sed -i "$renames" "${files[@]}" && renamed=$renames subject="Rename functions" ;;
	32) tag=peak ;;
	64) tag=end ;;
	esac
	git commit -q -m "$subject" "${files[@]}"
	[[ -z $tag ]] || git tag "$tag"
	sed -i '/\/\* passing \*\/$/d' "${files[@]}"
}

mkdir "$1"
cd "$1"
XZ_OPT=-T0 tar --no-same-owner --strip-components=1 -xf /usr/src/linux-source-6.12.tar.xz
git init -q -b main
git config core.compression 0
git config gc.auto 0
git add -f .
git commit -q -m "Linux, as the distribution has it"
git tag start
for n in {1..64}; do
	make_commit "$n"
done
