#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Make a Debian package of an installed tree. Usage: deb.sh ROOT VERSION PACKAGE-FILE
set -euo pipefail
umask 022
top=$(cd "$(dirname "$0")/.." && pwd)
root=$1 version=$2 package=$3

strip "$root/usr/bin/sect-replay"
gzip -9n "$root/usr/share/man/man1/sect-replay.1"
mv "$root/usr/share/doc/sect-replay/LICENSE" "$root/usr/share/doc/sect-replay/copyright"

# dpkg-shlibdeps runs only where there is a debian/control.
mkdir "$root/debian" "$root/DEBIAN"
touch "$root/debian/control"
libraries=$(cd "$root" && dpkg-shlibdeps -O usr/bin/sect-replay 2>/dev/null)
rm -r "$root/debian"
tools=$("$top/scripts/setup.sh" --list run | paste -sd , | sed 's/,/, /g')

cat >"$root/DEBIAN/control" <<CONTROL
Package: sect-replay
Version: $version
Architecture: amd64
Section: devel
Priority: optional
Maintainer: ${DEBFULLNAME:-The sect-replay developers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, $tools
Description: record, replay and explain Linux kernel races
 Searches for the thread interleaving that crashes a kernel in QEMU, and saves
 it as a trace. A trace can be replayed, explained, debugged in both directions,
 and carried to other kernels to verify a fix or to bisect.
CONTROL
chmod 755 "$root"
dpkg-deb --root-owner-group --build "$root" "$package"
