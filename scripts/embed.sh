#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the assembly of the table in util/assets.h. Usage: embed.sh BUILD-DIR FILE...
set -eu
build=$1
shift

printf '.section .note.GNU-stack,"",@progbits\n'
printf '.section .data.rel.ro\n.balign 8\n.globl assets\nassets:\n'
for file; do
	printf '%s %s\n' "${file#"$build"/}" "$file"
done | LC_ALL=C sort | while read -r name file; do
	printf '.quad 1f, 2f, 3f - 2f\n.pushsection .rodata\n1: .asciz "%s"\n' "$name"
	printf '.balign 16\n2: .incbin "%s"\n3: .byte 0\n.popsection\n' "$file"
done
printf '.quad 0, 0, 0\n'
