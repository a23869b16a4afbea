# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of the driver in modules/planted/. Load examples first.
# shellcheck disable=SC2016 # jq has variables

# record_planted STATUS BUG [fixed]
record_planted() {
	sect_json "$1" record "$TOP/tests/guest/modules/planted-race.c" --kernel "$(test_kernel)" \
		--module "$TOP/tests/guest/modules/planted" "${JOBS[@]}" -o planted.sect -- "${@:2}"
}

# finds_planted BUG TITLE, a regular expression
finds_planted() {
	record_planted 1 "$1"
	assert_json --arg title "$2" '.repeats and (.title | test($title))'
	replays_exactly planted.sect 3
}
