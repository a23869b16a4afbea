#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Install the Debian packages that are missing. Usage: setup.sh [--list] [GROUP...]
# The groups are run, build, test and lint; the default is run and build.
set -euo pipefail

declare -A groups=(
	[run]="qemu-system-x86 linux-source-6.12 clang-19 lld-19 llvm-19 pahole make gcc libc6-dev
		flex bison bc perl python3 cpio libelf-dev libssl-dev git patch xz-utils zstd gdb
		iproute2 procps ccache"
	[build]="make gcc libc6-dev clang-19 llvm-19 pkgconf libglib2.0-dev libjansson-dev libelf-dev
		libdwarf-dev libcapstone-dev libzstd-dev zlib1g-dev libreadline-dev libarchive-dev
		libgmime-3.0-dev libiberty-dev libbpf-dev bpftool e2fsprogs"
	[test]="libcmocka-dev libclang-rt-19-dev bats jq expect procps chromium man-db
		dpkg-dev parallel"
	[lint]="clang-format-19 clang-tidy-19 shellcheck flake8 mypy"
)

fail() {
	echo "setup: $*" >&2
	exit 1
}

list=false
if [[ ${1-} == --list ]]; then
	list=true
	shift
fi
(($#)) || set -- run build
for group; do
	[[ -v groups[$group] ]] || fail "'$group' is not a group; these are: ${!groups[*]}"
done
mapfile -t wanted < <(for group; do xargs -n 1 <<<"${groups[$group]}"; done | sort -u)
if $list; then
	printf '%s\n' "${wanted[@]}"
	exit
fi

if ! command -v dpkg-query >/dev/null; then
	echo "setup: this is not Debian; see that you have the equivalents of: ${wanted[*]}" >&2
	exit
fi
missing=()
for package in "${wanted[@]}"; do
	state=$(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) || true
	[[ $state == *[ih]i* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID)); then
	command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
	as_root=(sudo "${as_root[@]}")
fi
echo "setup: installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq || echo "setup: going on with the package lists at hand" >&2
"${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 \
	"${missing[@]}" >&2 || fail "apt-get could not install: ${missing[*]}"
