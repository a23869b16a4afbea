# SPDX-License-Identifier: GPL-2.0-or-later
# What the quick and the full tests of triage share. They make their crashes in the folder "work".
# shellcheck disable=SC2154 # bats sets $output

make_work() {
	"$TOP/tests/tools/make_workdir.py" work "$@"
}

# Sets TRIAGE to the arguments that triage "work" on the examples' kernel.
set_triage_arguments() {
	local kernel
	kernel=$(test_kernel)
	# shellcheck disable=SC2034
	TRIAGE=(triage work --kernel "$kernel" ${SECT_TEST_JOBS:+-j "$SECT_TEST_JOBS"})
}

# In the summary in $output, each bug of "work" is one finding that holds all its crashes.
assert_right_findings() {
	# shellcheck disable=SC2016 # these are jq's variables
	assert_json --argjson bugs "$(<work/expected.json)" '
		([.findings[] | select(.trace) | [.crashes[].name | $bugs[.]]] | sort) ==
		([$bugs[] | select(. != "corrupt")] | group_by(.)) and
		[.errors[].name | $bugs[.]] == [$bugs[] | select(. == "corrupt")] and
		all(.findings[]; if $bugs[.crashes[0].name] == "oversized-control"
			then .kind == "no-preemption" else .kind == "race" and .race end)'
}

# Each crash in the summary in $output has a trace that replays exactly.
assert_traces_replay() {
	local traces trace
	mapfile -t traces < <(jq -r '.findings[].crashes[].trace' <<<"$output")
	((${#traces[@]} > 0))
	for trace in "${traces[@]}"; do
		sect_json 1 replay "$trace"
		assert_json '.fidelity == "exact"'
	done
}
