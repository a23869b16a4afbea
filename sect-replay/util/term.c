// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/term.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FORMAT_ESCAPED(fmt)                                        \
	({                                                         \
		va_list ap;                                        \
		va_start(ap, fmt);                                 \
		g_autofree char *raw_ = g_strdup_vprintf(fmt, ap); \
		va_end(ap);                                        \
		term_escape(raw_);                                 \
	})

static bool status_shown;
static void (*copy_status)(const char *line);

static bool reorders_text(gunichar c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *term_escape(const char *text)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (c >= (gunichar)-2 || reorders_text(c) ||
		    (g_unichar_iscntrl(c) && c != '\n' && c != '\t')) {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		} else {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		}
	}
	return g_string_free(out, FALSE);
}

static bool is_smart_terminal(int fd)
{
	return isatty(fd) && !streq(g_getenv("TERM"), "dumb");
}

void term_progress_end(void)
{
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
}

void term_print(const char *fmt, ...)
{
	g_autofree char *text = FORMAT_ESCAPED(fmt);

	term_progress_end();
	fputs(text, stdout);
}

void term_print_bold(const char *fmt, ...)
{
	g_autofree char *text = FORMAT_ESCAPED(fmt);
	const char *no_color = g_getenv("NO_COLOR");

	term_progress_end();
	if (is_smart_terminal(STDOUT_FILENO) && !(no_color && *no_color))
		printf("\033[1m%s\033[0m", text);
	else
		fputs(text, stdout);
}

void term_note(const char *fmt, ...)
{
	g_autofree char *text = FORMAT_ESCAPED(fmt);

	term_progress_end();
	fflush(stdout);
	fprintf(stderr, "sect-replay: %s\n", text);
}

void term_progress_copy(void (*copy)(const char *line))
{
	copy_status = copy;
}

void term_progress(const char *fmt, ...)
{
	static gint64 last_us, copied_us;
	gint64 now_us = g_get_monotonic_time();
	bool in_place = is_smart_terminal(STDERR_FILENO);

	if (copy_status && now_us - copied_us >= G_USEC_PER_SEC) {
		g_autofree char *line = FORMAT_ESCAPED(fmt);

		copied_us = now_us;
		copy_status(line);
	}
	if (!last_us && !in_place)
		last_us = now_us;
	if (now_us - last_us < (in_place ? G_USEC_PER_SEC / 10 : 10 * G_USEC_PER_SEC))
		return;
	last_us = now_us;

	g_autofree char *text = FORMAT_ESCAPED(fmt);
	struct winsize size = { 0 };

	if (!in_place) {
		term_note("%s", text);
		return;
	}
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	if (size.ws_col && g_utf8_strlen(text, -1) >= size.ws_col)
		*g_utf8_offset_to_pointer(text, size.ws_col - 1) = '\0';
	fflush(stdout);
	fprintf(stderr, "\r\033[K%s", text);
	status_shown = true;
}
