# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that drive a real gdb.
# shellcheck disable=SC2154 # bats sets $output and $status

# debug EXAMPLE [--at PLACE] COMMAND...: run the commands in `sect-replay gdb`, into $output.
debug() {
	local trace options=() command commands=()
	trace=$(trace_of "$1")
	shift
	if [[ $1 == --at ]]; then
		options=("$1" "$2")
		shift 2
	fi
	for command; do
		commands+=(-ex "$command")
	done
	run timeout 1800 "$SECT" gdb "$trace" "${options[@]}" -- -nx -batch "${commands[@]}"
	echo "$output" # bats shows it if the test fails
	((status == 0))
	assert_lacks "$output" "Python Exception"
}

# Walk at random, and then require the same crash and, at the end, the canonical run's hash.
assert_walk_is_harmless() {
	local title hash
	sect_json 0 show "$(trace_of "$1")"
	title=$(jq -r .title <<<"$output")
	hash=$(jq -r .hash <<<"$output")
	WALK_MOVES=$2 debug "$1" "source $TOP/tests/tools/gdb_walk.py" "sect status" \
		"python while 'is over' not in gdb.execute('sect status', to_string=True): gdb.execute('continue')"
	assert_has "$output" "walked $2 moves"
	assert_has "${output#*walked}" $'\n'"$title"$'\n'
	assert_has "$output" "Its hash is $hash"
}
