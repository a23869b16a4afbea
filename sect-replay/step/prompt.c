// SPDX-License-Identifier: GPL-2.0-or-later
#include "step/prompt.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>
#include <readline/history.h>
#include <readline/readline.h>

#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

#define PROMPT "(step) "
#define HISTORY_LINES 1000
#define SIGNAL_CHECK_MS 100

static struct stepper *completing; // readline's callbacks take no context

static struct sr_error *perform(struct stepper *stepper, const char *line)
{
	struct sr_error *err = stepper_execute(stepper, line);

	term_print("%s", stepper->out->str);
	g_string_truncate(stepper->out, 0);
	fflush(stdout);
	return err;
}

static struct sr_error *run_script(struct stepper *stepper)
{
	g_autofree char *line = NULL;
	size_t size = 0;
	unsigned failed = 0;

	// A gdb that a command opens reads the lines that follow, so take no more than one.
	setvbuf(stdin, NULL, _IONBF, 0);
	for (unsigned number = 1; !stepper->done && getline(&line, &size, stdin) >= 0; number++) {
		const char *text = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
		g_autoptr(sr_error) err = perform(stepper, text);

		SR_TRY(interrupt_check());
		if (err)
			term_note("line %u: %s", number, err->message);
		failed += !!err;
	}
	if (failed)
		return sr_error_new(SR_ERR_INPUT, "%u command%s failed", failed, plural(failed));
	return interrupt_check();
}

static char *next_match(const char *prefix, int index)
{
	static char **matches, **next;

	if (!index) {
		g_autofree char *before = g_strndup(rl_line_buffer, rl_point - strlen(prefix));

		g_strfreev(matches);
		next = matches = stepper_complete(completing, before, prefix);
	}
	return *next ? strdup(*next++) : NULL;
}

static char **complete(const char *prefix, int start, int end)
{
	rl_attempted_completion_over = 1; // no file names
	return rl_completion_matches(prefix, next_match);
}

// Ctrl-C drops the line, as in a shell. Any other signal that we catch ends the input. A signal
// can also come while readline draws, so it is looked for before each wait, and the wait is short.
static int read_key(FILE *in)
{
	struct pollfd input = { .fd = fileno(in), .events = POLLIN };
	unsigned char key;

	do {
		rl_check_signals();
		if (interrupt_take_ctrl_c()) {
			rl_crlf();
			rl_replace_line("", 1);
			rl_on_new_line();
			rl_redisplay();
		}
		if (interrupt_pending()) {
			rl_replace_line("", 1); // or readline would accept it
			return EOF;
		}
	} while (poll(&input, 1, SIGNAL_CHECK_MS) <= 0);
	return read(input.fd, &key, 1) == 1 ? key : EOF;
}

static void run_terminal(struct stepper *stepper)
{
	g_autofree char *repeat = NULL;

	while (!stepper->done) {
		g_autofree char *line = readline(PROMPT);

		if (!line) {
			term_print("\n");
			return;
		}
		if (*g_strstrip(line)) {
			add_history(line);
			g_free(repeat);
			repeat = stepper_repeats(line) ? g_strdup(line) : NULL;
		}

		g_autoptr(sr_error) err = perform(stepper, repeat ?: line);

		if (err)
			term_note("%s", err->message);
		interrupt_take_ctrl_c();
	}
}

struct sr_error *prompt_run(struct stepper *stepper)
{
	if (!isatty(STDIN_FILENO))
		return run_script(stepper);

	g_autofree char *history = file_cache_path("step-history");

	completing = stepper;
	rl_readline_name = "sect-replay";
	rl_attempted_completion_function = complete;
	rl_completer_word_break_characters = " \t";
	rl_getc_function = read_key;
	stifle_history(HISTORY_LINES);
	// The history is a convenience: the prompt works where it cannot be read or written.
	read_history(history);
	term_print("%s: %zu events. 'help' lists the commands.\n", stepper->title ?: "No failure",
		   stepper->run->n_events);
	SR_TRY(perform(stepper, "where"));
	run_terminal(stepper);
	write_history(history);
	return interrupt_check();
}
