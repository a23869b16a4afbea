#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Fail if the object files named use each other's symbols in a circle. tsort names the members.
set -euo pipefail

nm -A -P -g "$@" | awk '
	{ sub(/:$/, "", $1) }
	$3 == "U" { uses[$1, $2] }
	$3 != "U" { home[$2] = $1 }
	END {
		for (use in uses) {
			split(use, part, SUBSEP)
			if (part[2] in home)
				print part[1], home[part[2]]
		}
	}' | sort -u | tsort >/dev/null
