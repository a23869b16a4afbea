#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the id of the kernel that has every example's bug, building it if need be.
# Arguments go to `kernel build`, after the examples' patches.
set -eu
export LC_ALL=C
top=$(cd "$(dirname "$0")/.." && pwd)

options=()
for patch in "$top"/examples/*/undo.patch; do
	options+=(--patch "$patch")
done
exec "${SECT:-$top/build/sect-replay}" kernel build --config <(cat "$top"/examples/*/config) \
	"${options[@]}" "$@"
