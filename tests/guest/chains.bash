# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of the driver in tests/guest/chains.

CHAINS=$TOP/tests/guest/chains

# explains THREAD..., as calls.c takes them: records race.sect, and checks what is said of it.
explains() {
	sect_json 1 record "$CHAINS/calls.c" --module "$CHAINS/driver" --runs 200 -j 1 -o race.sect -- "$@"
	"$TOP/tests/tools/check_explanation.py" "$SECT" race.sect
	sect_json 0 explain race.sect
}

# verifies FIX OUTCOME, where the outcome is a regular expression
verifies() {
	cp -r "$CHAINS/driver" "fix-$1"
	echo "ccflags-y := -DFIX=$1" >>"fix-$1/Kbuild"
	run --separate-stderr "$SECT" verify race.sect --module "fix-$1" --runs 20 -j 1 --json
	assert_json ".outcome | test(\"^($2)$\")"
}
