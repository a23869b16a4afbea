// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

void args_clear(struct args *args)
{
	g_strfreev(args->words);
	g_strfreev(args->rest);
}

static struct sr_error *usage_error(const struct command *command, const char *problem)
{
	return sr_error_new(SR_ERR_INPUT, "%s\nusage: sect-replay %s [OPTION...] %s", problem,
			    command->name, command->usage);
}

// People write -j2, which GLib does not take.
static void add_word(GStrvBuilder *line, const char *word)
{
	if (g_str_has_prefix(word, "-j") && g_ascii_isdigit(word[2]))
		g_strv_builder_add_many(line, "-j", word + 2, NULL);
	else
		g_strv_builder_add(line, word);
}

struct sr_error *args_parse(const struct args_spec *spec, char **argv, struct args *ret)
{
	const struct command *command = spec->command;
	gboolean json = FALSE;
	const GOptionEntry common[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object on stdout", NULL },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ret->words, NULL, NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new(command->usage);

	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, command->description);
	for (size_t i = 0; i < G_N_ELEMENTS(spec->options) && spec->options[i]; i++)
		g_option_context_add_main_entries(context, spec->options[i], NULL);
	g_option_context_add_main_entries(context, common, NULL);

	g_autoptr(GStrvBuilder) before = g_strv_builder_new();

	for (; *argv && !(spec->takes_rest && streq(*argv, "--")); argv++)
		add_word(before, *argv);
	ret->rest = g_strdupv(*argv ? argv + 1 : argv);

	g_auto(GStrv) line = g_strv_builder_end(before);
	g_autoptr(GError) gerr = NULL;

	if (!g_option_context_parse_strv(context, &line, &gerr))
		return usage_error(command, gerr->message);
	if (!ret->words)
		ret->words = g_new0(char *, 1);
	ret->n_words = g_strv_length(ret->words);
	ret->json = json;
	if (ret->n_words < spec->min_words)
		return usage_error(command, "an argument is missing");
	if (ret->n_words > spec->max_words) {
		g_autofree char *problem =
			g_strdup_printf("unexpected argument '%s'", ret->words[spec->max_words]);

		return usage_error(command, problem);
	}
	return NULL;
}
