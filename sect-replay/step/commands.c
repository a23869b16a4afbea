// SPDX-License-Identifier: GPL-2.0-or-later
// The table of commands, which dispatch, help and completion all read.
#include "step/commands.h"

static step_fn step_gdb, step_help, step_quit;
static void complete_command(struct stepper *stepper, GHashTable *words);

static const struct stepper_command commands[] = {
	{ "next", "n", "[UNIT] [N]", "go forwards by access, event, switch, call or own (access)",
	  step_next, 0, 2, step_complete_unit, .repeats = true },
	{ "back", "b", "[UNIT] [N]", "go backwards, in the same units", step_back, 0, 2,
	  step_complete_unit, .repeats = true },
	{ "goto", NULL, "EVENT", "go to the event with this number", step_goto, 1, 1 },
	{ "switch", NULL, "N", "go to just after switch N of the schedule", step_switch, 1, 1 },
	{ "start", NULL, "", "go to the entry of the first racing call", step_start },
	{ "race", NULL, "[first|second] [N]", "go to an access of the Nth race; 1 is most to blame",
	  step_race, 0, 2, step_complete_side },
	{ "crash", NULL, "", "go to the failure", step_crash },
	{ "find", NULL, "FUNCTION", "go forwards to the next event in or under FUNCTION", step_find,
	  1, 1, step_complete_function, .repeats = true },
	{ "rfind", NULL, "FUNCTION", "the same, backwards", step_rfind, 1, 1,
	  step_complete_function, .repeats = true },
	{ "where", NULL, "", "show the current event", step_where },
	{ "stack", "bt", "", "show its stack", step_stack },
	{ "source", "list", "", "show the source around it", step_source },
	{ "disassemble", NULL, "", "show the instructions around it", step_disassemble },
	{ "locks", NULL, "", "show the locks that each thread holds", step_locks },
	{ "threads", NULL, "", "show where each thread stands", step_threads },
	{ "schedule", NULL, "", "list the switches", step_schedule },
	{ "calls", NULL, "", "list the system calls and their results", step_calls },
	{ "accesses", NULL, "[FIELD | ADDRESS [SIZE]]",
	  "list the accesses to a field, to an address, or to this one", step_accesses, 0, 2,
	  step_complete_field },
	{ "report", NULL, "", "show the failure's report", step_report },
	{ "flip", NULL, "", "run with the current pair in the other order, and compare",
	  step_flip },
	{ "gdb", NULL, "", "open gdb at the current event", step_gdb },
	{ "help", "?", "[COMMAND]", "describe the commands", step_help, 0, 1, complete_command },
	{ "quit", "q", "", "leave", step_quit },
	{ NULL },
};

// By its name, its alias or a prefix that only it has.
static struct sr_error *find_command(const char *word, const struct stepper_command **ret)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned matches = 0;

	for (const struct stepper_command *command = commands; command->name; command++) {
		if (streq(command->name, word) || streq(command->alias, word)) {
			*ret = command;
			return NULL;
		}
		if (g_str_has_prefix(command->name, word)) {
			g_string_append_printf(names, "%s%s", matches++ ? ", " : "", command->name);
			*ret = command;
		}
	}
	if (matches == 1)
		return NULL;
	if (matches)
		return sr_error_new(SR_ERR_INPUT, "'%s' is ambiguous: %s", word, names->str);
	return sr_error_new(SR_ERR_INPUT, "'%s' is not a command; 'help' lists them", word);
}

static char **split_words(const char *line)
{
	g_auto(GStrv) parts = g_strsplit_set(line, " \t\r\n", -1);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (char **part = parts; *part && **part != '#'; part++)
		if (**part)
			g_strv_builder_add(words, *part);
	return g_strv_builder_end(words);
}

// The command that @line starts with, or NULL.
static const struct stepper_command *command_of(const char *line)
{
	g_auto(GStrv) words = split_words(line);
	const struct stepper_command *command = NULL;
	g_autoptr(sr_error) err = *words ? find_command(*words, &command) : NULL;

	return err ? NULL : command;
}

static void print_help(struct stepper *stepper, const struct stepper_command *command)
{
	g_autofree char *form = g_strconcat(command->name, " ", command->usage, NULL);

	step_print(stepper, "%-34s%s", form, command->help);
	if (command->alias)
		step_print(stepper, " (%s)", command->alias);
	step_print(stepper, "\n");
}

static struct sr_error *step_help(struct stepper *stepper, char **args)
{
	const struct stepper_command *command = commands;

	if (*args) {
		SR_TRY(find_command(*args, &command));
		print_help(stepper, command);
		return NULL;
	}
	for (; command->name; command++)
		print_help(stepper, command);
	return NULL;
}

static struct sr_error *step_gdb(struct stepper *stepper, char **args)
{
	if (!stepper->open_debugger)
		return sr_error_new(SR_ERR_INPUT, "gdb cannot be opened from here");
	return stepper->open_debugger(stepper);
}

static struct sr_error *step_quit(struct stepper *stepper, char **args)
{
	stepper->done = true;
	return NULL;
}

struct sr_error *stepper_execute(struct stepper *stepper, const char *line)
{
	g_auto(GStrv) words = split_words(line);
	const struct stepper_command *command = NULL;

	stepper->moved = false;
	if (!*words)
		return NULL;
	SR_TRY(find_command(*words, &command));

	unsigned n_args = g_strv_length(words) - 1;

	if (n_args < command->min_args || n_args > command->max_args)
		return sr_error_new(SR_ERR_INPUT, "usage: %s %s", command->name, command->usage);
	return command->run(stepper, words + 1);
}

bool stepper_repeats(const char *line)
{
	const struct stepper_command *command = command_of(line);

	return command && command->repeats;
}

static void complete_command(struct stepper *stepper, GHashTable *words)
{
	for (const struct stepper_command *command = commands; command->name; command++)
		g_hash_table_add(words, g_strdup(command->name));
}

char **stepper_complete(struct stepper *stepper, const char *before, const char *prefix)
{
	g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct stepper_command *command = command_of(before);

	if (!before[strspn(before, " \t")])
		complete_command(stepper, words);
	else if (command && command->complete)
		command->complete(stepper, words);

	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(words), (GCompareFunc)strcmp);
	g_autoptr(GStrvBuilder) matches = g_strv_builder_new();

	for (GList *word = sorted; word; word = word->next)
		if (g_str_has_prefix(word->data, prefix))
			g_strv_builder_add(matches, word->data);
	return g_strv_builder_end(matches);
}
