// SPDX-License-Identifier: GPL-2.0-or-later
// Identifiers in C source text.
#pragma once

#include "util/base.h"

static inline bool is_word_char(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

static inline size_t word_length(const char *text)
{
	size_t length = 0;

	while (is_word_char(text[length]))
		length++;
	return length;
}

/** Whether @text, which may be NULL, has @word other than as part of a longer one. */
static inline bool text_has_word(const char *text, const char *word)
{
	for (const char *at = text; at && *word && (at = strstr(at, word)); at++) {
		if ((at == text || !is_word_char(at[-1])) && !is_word_char(at[strlen(word)]))
			return true;
	}
	return false;
}

/**
 * 2 if @text has the word @member, and 1 if it has one that differs only before the first
 * underscore: headers rename nested members with macros, as sk_state stands for skc_state.
 */
static inline unsigned text_mentions(const char *text, const char *member)
{
	const char *tail = *member ? strchr(member + 1, '_') : NULL;

	if (text_has_word(text, member))
		return 2;
	for (const char *at = text; at && tail && (at = strstr(at, tail)); at++) {
		if (!is_word_char(at[strlen(tail)]))
			return 1;
	}
	return 0;
}
