// SPDX-License-Identifier: GPL-2.0-or-later
// The table of commands, and the one place where an error becomes a message and an exit status.
#include <locale.h>
#include <stdio.h>

#include "cli/command.h"
#include "util/interrupt.h"
#include "util/json.h"
#include "util/term.h"

extern const struct command cmd_record, cmd_replay, cmd_show, cmd_minimize, cmd_explain, cmd_step,
	cmd_gdb, cmd_verify, cmd_bisect, cmd_export, cmd_report, cmd_reproduce, cmd_triage,
	cmd_fuzz, cmd_isolate, cmd_kernel, cmd_doctor;

static const struct command *const commands[] = {
	&cmd_record, &cmd_replay, &cmd_show,    &cmd_minimize, &cmd_explain, &cmd_step,
	&cmd_gdb,    &cmd_verify, &cmd_bisect,  &cmd_export,   &cmd_report,  &cmd_reproduce,
	&cmd_triage, &cmd_fuzz,   &cmd_isolate, &cmd_kernel,   &cmd_doctor,
};

static void print_help(FILE *out)
{
	fputs("Usage: sect-replay COMMAND [OPTION...]\n\n"
	      "Record, replay and explain Linux kernel races.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'sect-replay COMMAND --help' describes one; --version prints the version.\n\n"
	      "Exit status: 0 no failure, 1 the failure showed, 125 inconclusive,\n"
	      "128 bad usage, bad input or a fault of ours.\n",
	      out);
}

static struct sr_error *dispatch(char **argv, enum exit_status *status)
{
	char *help_argv[] = { argv[1], "--help", NULL };

	if (streq(argv[0], "help") && argv[1])
		argv = help_argv;
	if (streq(argv[0], "help") || streq(argv[0], "--help") || streq(argv[0], "-h")) {
		print_help(stdout);
		return NULL;
	}
	if (streq(argv[0], "--version")) {
		puts("sect-replay " SR_VERSION);
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!streq(commands[i]->name, argv[0]))
			continue;

		g_autofree char *name = g_strconcat("sect-replay ", argv[0], NULL);

		g_set_prgname(name);
		return commands[i]->run(argv, status);
	}
	return sr_error_new(SR_ERR_INPUT, "'%s' is not a command; see 'sect-replay --help'",
			    argv[0]);
}

static bool wants_json(char **argv)
{
	for (; *argv && !streq(*argv, "--"); argv++)
		if (streq(*argv, "--json"))
			return true;
	return false;
}

static enum exit_status report_error(const struct sr_error *err, bool json)
{
	bool inconclusive = err->code == SR_ERR_INCONCLUSIVE || err->code == SR_ERR_INTERRUPTED;

	term_note("%s", err->message);
	if (json) {
		g_autoptr(json_t) out = json_pack("{s:o}", "error", json_text(err->message));

		if (inconclusive)
			json_object_update_new(out, json_pack("{s:s, s:o, s:n, s:i, s:i}",
							      "verdict", "inconclusive", "reason",
							      json_text(err->message), "title",
							      "runs", 0, "failures", 0));
		json_print(out);
	}
	return inconclusive ? EXIT_INCONCLUSIVE : EXIT_ERROR;
}

int main(int argc, char **argv)
{
	enum exit_status status = EXIT_CLEAN;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_ERROR;
	}
	setlocale(LC_CTYPE, "");
	interrupt_init();

	g_autoptr(sr_error) err = dispatch(argv + 1, &status);

	term_progress_end();
	if (err)
		status = report_error(err, wants_json(argv));
	if (fflush(stdout) || ferror(stdout)) {
		term_note("cannot write the result to standard output");
		return EXIT_ERROR;
	}
	return (int)status;
}
