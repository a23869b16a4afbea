// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/test_skip.h"

#include <sys/wait.h>

#define ANY_STATUS (-1)
#define SHOWN_BYTES 200

// A status alone does not always tell: mount fails with LTP's 32, and a kselftest whose cases were
// all skipped exits with 0.
static const struct convention {
	int status;
	const char *needed; // what the output must hold, or NULL
	const char *why; // the line of the output that gives the cause
	const char *text;
} conventions[] = {
	{ 4, NULL, "(?i)skip", "the test skipped itself (exit status 4)" },
	{ 32, "TCONF", "TCONF", "the test skipped itself (exit status 32)" },
	{ 77, NULL, "(?i)skip", "the test skipped itself (exit status 77)" },
	{ 0, "^# Totals: pass:0 fail:0 xfail:0 xpass:0 skip:[1-9]|^1\\.\\.0 # SKIP", "SKIP",
	  "the test skipped every case" },
	// A script goes on after a command is not found, and may then pass or fail for that reason.
	{ ANY_STATUS, "^\\S+: (line )?[0-9]+: .*: (command )?not found$", "not found$",
	  "the guest lacks a command that the script runs; install it here, or add it with --file" },
	{ 127, NULL, "not found|No such file|error while loading",
	  "the program could not run a command (exit status 127)" },
};

// The first line of @text that @pattern matches, or NULL.
static char *find_line(const char *text, const char *pattern)
{
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	for (char **line = lines; *line; line++)
		if (g_regex_match(regex, *line, 0, NULL))
			return g_strndup(*line, SHOWN_BYTES);
	return NULL;
}

char *test_skip_reason(const struct run *run)
{
	if (run->wait_status < 0 || !WIFEXITED(run->wait_status) ||
	    (!run->wait_status && !(run->output && *run->output)))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++) {
		const struct convention *rule = &conventions[i];

		if (rule->status != ANY_STATUS && rule->status != WEXITSTATUS(run->wait_status))
			continue;

		g_autofree char *sign = rule->needed ? find_line(run->output, rule->needed) : NULL;
		g_autofree char *why = find_line(run->output, rule->why);

		if (sign || !rule->needed)
			return g_strconcat(rule->text, why ? ": " : NULL, why, NULL);
	}
	return NULL;
}
