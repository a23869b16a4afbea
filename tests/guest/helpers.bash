# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that run a guest: `load helpers`, or `load ../guest/helpers` from another folder.
#
#   $SECT, $TOP, $EXAMPLES   the program, the checkout and its examples
#   base_kernel              prints the id of the default kernel, which has none of the bugs
#   test_kernel              prints the id of the kernel with every example's bug
#   trace_of EXAMPLE         prints the path of its failing trace on that kernel; do not change it
#   sect_json STATUS ARG...  runs `sect-replay ARG... --json`, which must exit with STATUS
#   assert_json FILTER       the jq FILTER must be true of $output
#   assert_has TEXT PART     and assert_lacks
#
# Each test starts in an empty folder, and fails if it leaves a QEMU behind. A file with a setup or
# teardown of its own calls guest_setup and guest_teardown from it.
# shellcheck disable=SC2154 # bats sets $output, $status and $stderr

bats_require_minimum_version 1.5.0

TOP=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
EXAMPLES=$TOP/examples
SECT=${SECT:-$TOP/build/sect-replay}
# Traces are recorded once a run of bats. Name a folder here to keep them from one run to the next.
SECT_TEST_TRACES=${SECT_TEST_TRACES:-$BATS_RUN_TMPDIR/traces}

base_kernel() {
	"$SECT" kernel build
}

test_kernel() {
	SECT=$SECT "$TOP/scripts/test-kernel.sh"
}

trace_of() {
	local kernel trace status=0
	kernel=$(test_kernel) || return
	trace=$SECT_TEST_TRACES/$kernel/$1.sect
	if [[ ! -e $trace ]]; then
		mkdir -p "${trace%/*}"
		"$SECT" record "$EXAMPLES/$1/repro.c" --kernel "$kernel" --time 300 \
			${SECT_TEST_JOBS:+-j "$SECT_TEST_JOBS"} -o "$trace.new" >&2 || status=$?
		if ((status != 1)); then
			echo "record found no failure in $1: exit status $status" >&2
			return 1
		fi
		mv "$trace.new" "$trace"
	fi
	echo "$trace"
}

sect_json() {
	local expected=$1 words=()
	shift
	while (($#)) && [[ $1 != -- ]]; do
		words+=("$1")
		shift
	done
	run --separate-stderr "$SECT" "${words[@]}" --json "$@"
	((status == expected)) && return
	printf 'exit status %s, not %s\n%s\n%s\n' "$status" "$expected" "$stderr" "$output" >&2
	return 1
}

assert_json() {
	[[ $output ]] && jq -e "$@" <<<"$output" >/dev/null && return
	printf 'not true: %s\nof: %s\n' "$*" "$output" >&2
	return 1
}

assert_has() {
	[[ $1 == *"$2"* ]] && return
	printf 'missing: %s\nfrom: %s\n' "$2" "$1" >&2
	return 1
}

assert_lacks() {
	[[ $1 != *"$2"* ]] && return
	printf 'unexpected: %s\nin: %s\n' "$2" "$1" >&2
	return 1
}

# The QEMUs that this test started, known by a mark that they inherit.
own_qemus() {
	local pid
	for pid in $(pgrep qemu-system); do
		if grep -qszxF "SECT_TEST_MARK=$BATS_TEST_TMPDIR" "/proc/$pid/environ"; then
			echo "$pid"
		fi
	done
}

# One that was killed with its parent may take a moment to go.
assert_no_qemu() {
	local try
	for ((try = 0; try < 100; try++)); do
		[[ $(own_qemus) ]] || return 0
		sleep 0.05
	done
	echo "QEMU is still running: $(own_qemus)" >&2
	own_qemus | xargs -r kill -KILL
	return 1
}

guest_setup() {
	export SECT_TEST_MARK=$BATS_TEST_TMPDIR
	cd "$BATS_TEST_TMPDIR" || return
}

guest_teardown() {
	assert_no_qemu
}

setup() {
	guest_setup
}

teardown() {
	guest_teardown
}
