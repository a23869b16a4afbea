// SPDX-License-Identifier: GPL-2.0-or-later
// Only what decides whether an option can be on is read. Kconfig itself has the last word, when the
// kernel is configured.
#include "fit/kconfig.h"

#define MAX_FILE_DEPTH 32

struct reader {
	struct source *source;
	GHashTable *options;
	GPtrArray *blocks; // the condition of each open if, menu and choice, with those around it
	// The entry that is being read. Its "depends on" may follow its other lines.
	enum {
		IN_NOTHING,
		IN_OPTION,
		IN_BLOCK_HEAD,
	} in;
	struct kconfig_option *option;
	struct condition *depends;
	unsigned first_way;
};

static void way_clear(void *data)
{
	condition_unref(((struct kconfig_way *)data)->condition);
}

static void option_free(void *data)
{
	struct kconfig_option *option = data;

	g_free(option->name);
	g_array_unref(option->ways);
	g_ptr_array_unref(option->selects);
	g_free(option);
}

static struct kconfig_option *option_named(struct reader *r, const char **text)
{
	g_autoptr(condition) word = condition_parse(text);
	struct kconfig_option *option = g_hash_table_lookup(r->options, word->word ?: "");

	if (option)
		return option;
	option = g_new0(struct kconfig_option, 1);
	option->name = g_strdup(word->word ?: "");
	option->ways = g_array_new(false, false, sizeof(struct kconfig_way));
	g_array_set_clear_func(option->ways, way_clear);
	option->selects = g_ptr_array_new();
	g_hash_table_insert(r->options, option->name, option);
	return option;
}

static void narrow(struct condition **condition, struct condition *further)
{
	struct condition *old = *condition;

	*condition = condition_and(old, further);
	condition_unref(old);
}

static struct condition **innermost(const struct reader *r)
{
	return (struct condition **)&r->blocks->pdata[r->blocks->len - 1];
}

static void end_entry(struct reader *r)
{
	for (unsigned i = r->first_way; r->in == IN_OPTION && i < r->option->ways->len; i++) {
		struct kconfig_way *way = &g_array_index(r->option->ways, struct kconfig_way, i);

		narrow(&way->condition, *innermost(r));
		narrow(&way->condition, r->depends);
	}
	if (r->in == IN_BLOCK_HEAD)
		narrow(innermost(r), r->depends);
	g_clear_pointer(&r->depends, condition_unref);
	r->in = IN_NOTHING;
}

static bool take_keyword(const char **text, const char *keyword)
{
	size_t len = strlen(keyword);

	*text += strspn(*text, " \t");
	if (strncmp(*text, keyword, len) != 0 || g_ascii_isalnum((*text)[len]) ||
	    (*text)[len] == '_' || (*text)[len] == '-')
		return false;
	*text += len + strspn(*text + len, " \t");
	return true;
}

// Takes @first. @rest may add "if CONDITION".
static void add_way(struct kconfig_option *option, int kind, struct condition *first,
		    const char *rest)
{
	g_autoptr(condition) guard = take_keyword(&rest, "if") ? condition_parse(&rest) : NULL;
	struct kconfig_way way = { kind, first };

	narrow(&way.condition, guard);
	g_array_append_val(option->ways, way);
}

static void read_property(struct reader *r, const char *text)
{
	struct kconfig_option *option = r->option;

	option->is_module |=
		g_str_has_prefix(text, "tristate") || g_str_has_prefix(text, "def_tristate");
	if (take_keyword(&text, "bool") || take_keyword(&text, "tristate") ||
	    take_keyword(&text, "int") || take_keyword(&text, "hex") ||
	    take_keyword(&text, "string") || take_keyword(&text, "prompt")) {
		if (*text == '"' || *text == '\'')
			add_way(option, WAY_PROMPT, NULL, strrchr(text, *text) + 1);
	} else if (take_keyword(&text, "default") || take_keyword(&text, "def_bool") ||
		   take_keyword(&text, "def_tristate")) {
		struct condition *value = condition_parse(&text);

		add_way(option, WAY_DEFAULT, value, text);
	} else if (take_keyword(&text, "select")) {
		struct kconfig_option *selected = option_named(r, &text);
		const char *name = option->name;

		add_way(selected, WAY_SELECT, condition_parse(&name), text);
		g_ptr_array_add(option->selects, selected->name);
	}
}

static struct sr_error *read_file(struct reader *r, const char *path, unsigned depth);

static struct sr_error *read_sourced(struct reader *r, const char *text, unsigned depth)
{
	g_autoptr(condition) quoted = condition_parse(&text);
	g_autoptr(GString) path = g_string_new(quoted->word);

	g_string_replace(path, "$(SRCARCH)", "x86", 0);
	if (depth == MAX_FILE_DEPTH || !g_hash_table_contains(r->source->files, path->str))
		return NULL;
	return read_file(r, path->str, depth + 1);
}

static struct sr_error *read_line(struct reader *r, const char *text, unsigned depth)
{
	if (take_keyword(&text, "config") || take_keyword(&text, "menuconfig")) {
		end_entry(r);
		r->option = option_named(r, &text);
		r->first_way = r->option->ways->len;
		r->in = IN_OPTION;
	} else if (take_keyword(&text, "menu") || take_keyword(&text, "choice")) {
		end_entry(r);
		g_ptr_array_add(r->blocks, condition_and(*innermost(r), NULL));
		r->in = IN_BLOCK_HEAD;
	} else if (take_keyword(&text, "if")) {
		g_autoptr(condition) guard = condition_parse(&text);

		end_entry(r);
		g_ptr_array_add(r->blocks, condition_and(*innermost(r), guard));
	} else if (take_keyword(&text, "endmenu") || take_keyword(&text, "endchoice") ||
		   take_keyword(&text, "endif")) {
		end_entry(r);
		g_ptr_array_set_size(r->blocks, MAX(r->blocks->len - 1, 1));
	} else if (take_keyword(&text, "comment")) {
		end_entry(r);
	} else if (take_keyword(&text, "source")) {
		end_entry(r);
		return read_sourced(r, text, depth);
	} else if (take_keyword(&text, "depends") && take_keyword(&text, "on")) {
		g_autoptr(condition) further = condition_parse(&text);

		narrow(&r->depends, further);
	} else if (r->in == IN_OPTION) {
		read_property(r, text);
	}
	return NULL;
}

static unsigned indentation(const char *line)
{
	unsigned column = 0;

	for (; *line == ' ' || *line == '\t'; line++)
		column = *line == '\t' ? (column | 7) + 1 : column + 1;
	return column;
}

static struct sr_error *read_file(struct reader *r, const char *path, unsigned depth)
{
	g_autofree char *text = NULL;
	bool help_begins = false;
	unsigned help_column = 0; // a help text lasts while lines are indented as far as its first

	SR_TRY(source_read_text(r->source, path, &text));
	for (char *joint = text; (joint = strstr(joint, "\\\n"));)
		joint[0] = joint[1] = ' ';
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *start = line + strspn(line, " \t");

		if (!*start)
			continue;
		if (help_begins || indentation(line) < help_column)
			help_column = help_begins ? indentation(line) : 0;
		help_begins = !help_column &&
			      (take_keyword(&start, "help") || take_keyword(&start, "---help---"));
		if (!help_begins && !help_column)
			SR_TRY(read_line(r, start, depth));
	}
	end_entry(r);
	return NULL;
}

struct sr_error *kconfig_read(struct source *source, GHashTable **ret)
{
	g_autoptr(GHashTable) options =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, option_free);
	g_autoptr(GPtrArray) blocks =
		g_ptr_array_new_with_free_func((GDestroyNotify)condition_unref);

	g_ptr_array_add(blocks, NULL);
	SR_TRY(read_file(&(struct reader){ source, options, blocks }, "Kconfig", 0));
	*ret = g_steal_pointer(&options);
	return NULL;
}
