// SPDX-License-Identifier: GPL-2.0-or-later
// What reading and printing programs and logs have in common.
#pragma once

#include "syz/prog.h"

// Where the text pretends that the data area is.
#define SYZ_TEXT_BASE 0x7f0000000000ULL
// syzkaller takes this line for a comment.
#define SYZ_NEXT_PROCESS "# next process"
// The letters that follow a backslash in a string, and the bytes that they stand for.
#define SYZ_ESCAPE_LETTERS "abfnrtv\\'\""
#define SYZ_ESCAPE_BYTES "\a\b\f\n\r\t\v\\'\""

/** Reads calls into @prog. */
typedef struct syz_parser {
	struct syz_prog *prog;
	const char *at, *end;
	unsigned line;
	GHashTable *results; // the number in a name -> our number
	size_t values;
} syz_parser;

void syz_parser_init(struct syz_parser *parser, struct syz_prog *prog);
void syz_parser_clear(struct syz_parser *parser);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(syz_parser, syz_parser_clear)

/**
 * Read the call at @at up to the end of its last line, and add it to the program. After an error
 * the program and the names of results are as they were.
 */
struct sr_error *syz_parse_call(struct syz_parser *parser);
/** Decode the quoted string at @at, without any "/N". */
struct sr_error *syz_parse_bytes(struct syz_parser *parser, struct syz_value *value);
/** An error that says what was expected, and what is at @at instead. */
struct sr_error *syz_parse_expected(const struct syz_parser *parser, const char *what);
