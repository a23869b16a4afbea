#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An installed sect-replay needs no checkout. This builds the last commit, not the working files.

load ../guest/helpers

# assert_works PREFIX
assert_works() {
	local example=$1/share/doc/sect-replay/examples/keys-read-revoke kernel
	kernel=$(test_kernel)
	SECT=$1/bin/sect-replay sect_json 1 record "$example/repro.c" --kernel "$kernel" -o keys.sect \
		${SECT_TEST_JOBS:+-j "$SECT_TEST_JOBS"}
	SECT=$1/bin/sect-replay sect_json 1 replay keys.sect
	assert_json '.fidelity == "exact" and (.title | test("user_read"))'
}

@test "from a clone by URL: make install, the package and the tarball, with the clone deleted" {
	git clone -q "file://$TOP" "my clone"
	MAKEFLAGS='' make -s -C "my clone" -j "$(nproc)" install deb dist PREFIX="$PWD/my prefix"
	dpkg-deb --extract "my clone"/build/*.deb package
	tar -xf "my clone"/build/*.tar.gz
	diff -r -x .git -x build "my clone" sect-replay-*
	rm -rf "my clone" sect-replay-*
	assert_works "$PWD/my prefix"
	assert_works "$PWD/package/usr"
}
