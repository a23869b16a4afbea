// SPDX-License-Identifier: GPL-2.0-or-later
#include "compare.h"

#include <string.h>

#define SPACE " \t\n"
#define BESIDE SECT_ISOLATE_ROUNDS // the first round with the sender

struct word {
	const char *at;
	size_t len; // 0 at the end of the text
};

static struct word word_at(const char *text)
{
	text += strspn(text, SPACE);
	return (struct word){ text, strcspn(text, SPACE) };
}

static struct word word_after(struct word word)
{
	return word_at(word.at + word.len);
}

static bool same_word(struct word a, struct word b)
{
	return a.len == b.len && memcmp(a.at, b.at, a.len) == 0;
}

static bool has_digit(struct word word)
{
	return strcspn(word.at, "0123456789" SPACE) < word.len;
}

static size_t count_words(const char *text)
{
	size_t count = 0;

	for (struct word word = word_at(text); word.len; word = word_after(word))
		count++;
	return count;
}

static const char *line_of(const char *text, struct word word)
{
	const char *at = word.at;

	while (word.len && at > text && at[-1] != '\n')
		at--;
	return at;
}

static bool is_steady(const struct word words[ALL_ROUNDS])
{
	for (int i = 0; i < ALL_ROUNDS; i++)
		if (!same_word(words[i], words[i < BESIDE ? 0 : BESIDE]))
			return false;
	return true;
}

struct comparison compare_rounds(const char *const texts[ALL_ROUNDS], bool ignore_numbers)
{
	struct comparison result = { 0 };
	struct word words[ALL_ROUNDS];
	size_t counts[ALL_ROUNDS];

	for (int i = 0; i < ALL_ROUNDS; i++) {
		words[i] = word_at(texts[i]);
		counts[i] = count_words(texts[i]);
		if (counts[i] != counts[i < BESIDE ? 0 : BESIDE])
			return (struct comparison){ .masked = true };
	}
	while (words[0].len || words[BESIDE].len) {
		bool one_ended = !words[0].len || !words[BESIDE].len;
		bool numbers = ignore_numbers && has_digit(words[0]) && has_digit(words[BESIDE]);

		if (!one_ended && (numbers || !is_steady(words))) {
			result.masked = true;
		} else if (!same_word(words[0], words[BESIDE])) {
			result.differs = true;
			result.alone = line_of(texts[0], words[0]);
			result.beside = line_of(texts[BESIDE], words[BESIDE]);
			break;
		}
		for (int i = 0; i < ALL_ROUNDS; i++)
			words[i] = word_after(words[i]);
	}
	return result;
}
