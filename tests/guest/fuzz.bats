#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
load helpers

@test "from a sequential program, fuzz finds a race whose trace replays exactly" {
	mkdir corpus
	sed 's/ (async)//' "$EXAMPLES/timerfd-cancel/repro.syz" >corpus/timer.syz
	sect_json 1 fuzz -o 'my campaign' --corpus corpus --calls 'timerfd_*' --findings 1 --runs 2000 \
		--target timerfd_setup_cancel --with prediction --kernel "$(test_kernel)" -j 1
	assert_json '.target_runs > 0 and .precision > 0 and
		(.findings[0].race | tostring | contains("timerfd_ctx"))'
	grep -q async 'my campaign'/findings/*/repro.syz
	sect_json 1 replay "$(jq -r '.findings[0].trace' <<<"$output")"
	assert_json '.fidelity == "exact"'
}

@test "a campaign resumes after SIGKILL, and shares its programs" {
	local kernel pid before
	kernel=$(base_kernel)
	"$SECT" fuzz -o one --share pool --calls pipes --kernel "$kernel" -j 1 2>/dev/null 3>&- &
	pid=$!
	while [[ ! -e one/stats.json ]] && kill -0 "$pid"; do
		sleep 0.1
	done
	kill -KILL "$pid"
	wait "$pid" || true
	before=$(<one/stats.json)

	sect_json 0 fuzz -o one --calls pipes --runs 10 --kernel "$kernel" -j 1
	# shellcheck disable=SC2016 # the variable is jq's
	assert_json --argjson old "$before" '.runs == $old.runs + 10 and .edges >= $old.edges and
		.programs >= $old.programs and $old.programs > 0 and .findings == []'
	grep -q '<polyline' one/coverage.svg

	sect_json 0 fuzz -o two --share pool --calls pipes --runs 1 --kernel "$kernel" -j 1
	[[ -e pool/$(ls two/corpus) ]]
	assert_json '.programs == 1'
}
