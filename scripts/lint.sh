#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run every linter, or those named: format, layers, circles, licence, shell, python, tidy.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

# The project's files with one of these names, each ended by a NUL.
files() {
	local name names=(-false)
	for name; do
		names+=(-o -name "$name")
	done
	find . \( -path ./build -o -path ./.git -o -name __pycache__ \) -prune -o \
		-type f \( "${names[@]}" \) -printf '%P\0' | sort -z
}

lint_format() {
	files '*.[ch]' | xargs -0 clang-format-19 --dry-run -Werror
}

lint_layers() {
	files '*.[ch]' | xargs -0 awk -f scripts/layers.awk
}

# No file calls, however indirectly, a file that calls it. This reads the objects, so it builds them.
lint_circles() {
	local objects
	mapfile -t objects < <(printf '%s\n' sect-replay/*/*.c trace-format/*.c |
		sed 's|\(.*\)\.c$|build/host/\1.o|')
	make --no-print-directory -s -j "$(nproc)" "${objects[@]}" && scripts/circles.sh "${objects[@]}"
}

lint_licence() {
	local bare
	bare=$(files '*.[ch]' '*.sh' '*.bash' '*.bats' '*.py' '*.mk' '*.awk' |
		xargs -0 grep -L SPDX-License-Identifier)
	[[ -z $bare ]] || { printf 'no SPDX line in:\n%s\n' "$bare" && false; }
}

# To shellcheck, each bats test is a subshell that changes its variables in vain, and a $name in a
# jq filter is a quoting mistake.
lint_shell() {
	local status=0
	files '*.sh' '*.bash' | xargs -0 shellcheck -x -P SCRIPTDIR .ci/run || status=1
	files '*.bats' | xargs -0 shellcheck -x -P SCRIPTDIR -e SC2016,SC2030,SC2031 || status=1
	return "$status"
}

# mypy takes one folder at a time, since two folders may each have a module of one name.
lint_python() {
	local dir status=0
	files '*.py' | xargs -0 -r flake8 --max-line-length=100 || status=1
	while IFS= read -r -d '' dir; do
		mypy --strict --ignore-missing-imports --allow-subclassing-any --no-error-summary \
			--cache-dir=build/mypy "$dir"/*.py || status=1
	done < <(files '*.py' | xargs -0 -r dirname -z | sort -zu)
	return "$status"
}

lint_tidy() {
	make --no-print-directory -s -k -j "$(nproc)" tidy
}

(($#)) || set -- format layers licence shell python tidy
failed=()
for linter; do
	"lint_$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || { echo "lint failed: ${failed[*]}" && false; }
