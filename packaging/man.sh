#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the manual page: the template, with each command's --help at @COMMANDS@.
# Usage: man.sh PROGRAM
set -euo pipefail
export LC_ALL=C.UTF-8
here=$(dirname "$0")
program=$1
version=$("$program" --version)

commands() {
	local command
	for command in $("$program" --help | sed -n '/^Commands:$/,/^$/s/^  \([a-z]*\).*/\1/p'); do
		echo ".SS $command"
		"$program" "$command" --help | awk -f "$here/help-to-man.awk"
	done
}

while IFS= read -r line; do
	if [[ $line == @COMMANDS@ ]]; then
		commands
	else
		printf '%s\n' "${line//@VERSION@/$version}"
	fi
done <"$here/sect-replay.1.in"
