// SPDX-License-Identifier: GPL-2.0-or-later
#include "fit/condition.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"
#define MAX_DEPTH 64

static void condition_clear(void *data)
{
	struct condition *condition = data;

	g_free(condition->word);
	condition_unref(condition->left);
	condition_unref(condition->right);
}

void condition_unref(struct condition *condition)
{
	if (condition)
		g_rc_box_release_full(condition, condition_clear);
}

// Takes its arguments.
static struct condition *make(enum condition_kind kind, char *word, struct condition *left,
			      struct condition *right)
{
	struct condition *made = g_rc_box_new(struct condition);

	*made = (struct condition){ kind, word, left, right };
	return made;
}

struct condition *condition_and(struct condition *a, struct condition *b)
{
	a = a ? g_rc_box_acquire(a) : NULL;
	b = b ? g_rc_box_acquire(b) : NULL;
	return a && b ? make(CONDITION_AND, NULL, a, b) : a ?: b;
}

static bool take(const char **text, const char *token)
{
	*text += strspn(*text, " \t");
	if (!g_str_has_prefix(*text, token))
		return false;
	*text += strlen(token);
	return true;
}

static struct condition *parse_word(const char **text)
{
	if (take(text, "$(")) {
		for (unsigned open = 1; open && **text; ++*text)
			open += (**text == '(') - (**text == ')');
		return make(CONDITION_WORD, g_strdup("y"), NULL, NULL);
	}

	bool quoted = take(text, "\"");
	size_t len = quoted ? strcspn(*text, "\"") : strspn(*text, WORD_CHARACTERS);
	char *word = g_strndup(*text, len);

	*text += len + (quoted && (*text)[len]);
	return make(CONDITION_WORD, word, NULL, NULL);
}

static struct condition *parse_list(const char **text, enum condition_kind kind, unsigned depth);

static struct condition *parse_term(const char **text, unsigned depth)
{
	if (depth < MAX_DEPTH && take(text, "!"))
		return make(CONDITION_NOT, NULL, parse_term(text, depth + 1), NULL);
	if (depth < MAX_DEPTH && take(text, "(")) {
		struct condition *inner = parse_list(text, CONDITION_OR, depth + 1);

		take(text, ")");
		return inner;
	}

	struct condition *left = parse_word(text);

	if (take(text, "!="))
		return make(CONDITION_UNEQUAL, NULL, left, parse_word(text));
	if (take(text, "="))
		return make(CONDITION_EQUAL, NULL, left, parse_word(text));
	if (!take(text, "<") && !take(text, ">"))
		return left;
	take(text, "=");
	condition_unref(left);
	condition_unref(parse_word(text));
	return make(CONDITION_WORD, g_strdup("y"), NULL, NULL);
}

static struct condition *parse_list(const char **text, enum condition_kind kind, unsigned depth)
{
	struct condition *list = NULL;

	do {
		struct condition *item = kind == CONDITION_OR
						 ? parse_list(text, CONDITION_AND, depth)
						 : parse_term(text, depth);

		list = list ? make(kind, NULL, list, item) : item;
	} while (take(text, kind == CONDITION_OR ? "||" : "&&"));
	return list;
}

struct condition *condition_parse(const char **text)
{
	return parse_list(text, CONDITION_OR, 0);
}

bool condition_names(const struct condition *condition, const char *word)
{
	return condition &&
	       (streq(condition->word, word) || condition_names(condition->left, word) ||
		condition_names(condition->right, word));
}
