// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/step_open.h"
#include "gdb/debugger.h"

extern const struct command cmd_gdb;

// GLib gives an option's callback no context of ours.
static struct debugger_opts debugger;
static char *word_after_listen;

// The port is optional, so the word after --listen may be the trace.
static gboolean on_listen(const char *name, const char *value, void *data, GError **error)
{
	const char *port = value;
	guint64 number = 0;

	debugger.listen = true;
	if (!value)
		return TRUE;
	if (g_str_has_prefix(value, "localhost:") || g_str_has_prefix(value, "127.0.0.1:") ||
	    *value == ':')
		port = strchr(value, ':') + 1;
	if (g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, &number, NULL)) {
		debugger.port = number;
	} else if (!word_after_listen && g_file_test(value, G_FILE_TEST_EXISTS)) {
		word_after_listen = g_strdup(value);
	} else {
		g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
			    "--listen takes a port on 127.0.0.1, not '%s'", value);
		return FALSE;
	}
	return TRUE;
}

static struct sr_error *run_gdb(char **argv, enum exit_status *status)
{
	static const GOptionEntry options[] = {
		{ "listen", 0, G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME,
		  G_OPTION_ARG_CALLBACK, on_listen,
		  "Start no gdb, and wait for one on 127.0.0.1 (default: any free port)",
		  "[PORT]" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(opened_trace) opened = { 0 };
	g_auto(args) line = { 0 };
	const struct args_spec spec = {
		.command = &cmd_gdb,
		.options = { step_open_entries(&opened), options,
			     kernel_opts_entries(&opened.opts.kernel),
			     trace_opts_entries(&opened.opts) },
		.max_words = 1,
		.takes_rest = true,
	};

	SR_TRY(args_parse(&spec, argv, &line));
	if (line.n_words + !!word_after_listen != 1)
		return sr_error_new(SR_ERR_INPUT,
				    "name one trace\nusage: sect-replay gdb [OPTION...] %s",
				    cmd_gdb.usage);
	if (debugger.listen && *line.rest)
		return sr_error_new(SR_ERR_INPUT, "--listen starts no gdb to give '%s' to",
				    *line.rest);
	if (line.json && !debugger.listen)
		return sr_error_new(SR_ERR_INPUT, "--json goes with --listen: gdb needs stdout");
	debugger.gdb_args = (const char *const *)line.rest;
	debugger.json = line.json;
	SR_TRY(debugger_require(&debugger));
	SR_TRY(step_open(&opened, word_after_listen ?: line.words[0]));
	return debugger_run(opened.stepper, &debugger);
}

const struct command cmd_gdb = {
	.name = "gdb",
	.usage = "TRACE [-- GDB-ARGS]",
	.summary = "Debug the replay in gdb, in both directions",
	.description = "In gdb, 'help sect' lists the commands that know the schedule.\n"
		       "  sect-replay gdb crash.sect -- -batch -ex continue -ex bt\n",
	.run = run_gdb,
};
