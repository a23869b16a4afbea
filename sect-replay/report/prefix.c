// SPDX-License-Identifier: GPL-2.0-or-later
// A line's text starts after the kernel's own marks: its level, time and caller. Whatever stands
// before those is some tool's, and need not be understood.
//
// Every line of a log passes through here, so this is scanned by hand, and never backs up far.
#include "report/prefix.h"

#include <stdlib.h>

#define MAX_MARGIN_BYTES 256
#define MAX_TIME_BYTES 64
#define SYSLOG_TAG "kernel:"

/**
 * The text after @shape at @s, or NULL; NULL stays NULL. In a shape, '9' is a number, 'a' is a
 * word, '_' is any number of spaces, and all else is itself.
 */
static const char *skip_shape(const char *s, const char *shape)
{
	for (; s && *shape; shape++) {
		const char *start = s;

		if (*shape == '_') {
			s += strspn(s, " ");
			continue;
		}
		if (*shape == '9')
			s += strspn(s, G_CSET_DIGITS);
		else if (*shape == 'a')
			s += strspn(s, G_CSET_a_2_z);
		else if (*s == *shape)
			s++;
		if (s == start)
			return NULL;
	}
	return s;
}

/** Brackets around printk's seconds, or around the date that dmesg makes of them in any locale. */
static const char *skip_time(const char *s, bool at_start)
{
	const char *end = *s == '[' ? memchr(s, ']', strnlen(s, MAX_TIME_BYTES)) : NULL;

	if (!end)
		return NULL;

	const char *number = s + 1 + strspn(s + 1, " +");
	const char *after = skip_shape(number, "9.9");

	// Further into a line, it takes printk's six decimals to tell a time from other text.
	if (after && (after == end || *after == ' '))
		return at_start || after - strchr(number, '.') == 7 ? end + 1 : NULL;

	bool has_word = false, has_clock = false;

	for (const char *at = s + 1; at < end; at++) {
		has_word |= g_ascii_isalpha(*at) || (unsigned char)*at >= 0x80;
		has_clock |= at[-1] == ' ' && skip_shape(at, "9:9");
	}
	return has_word && has_clock ? end + 1 : NULL;
}

static void take_caller(const char *id, struct line_origin *origin)
{
	*origin = (struct line_origin){ *id == 'T' ? LINE_TASK : LINE_CPU,
					strtoul(id + 1, NULL, 10) };
}

static const char *skip_caller(const char *s, struct line_origin *origin)
{
	const char *end = skip_shape(s, "[_T9]") ?: skip_shape(s, "[_C9]");

	if (end)
		take_caller(s + strcspn(s, "TC"), origin);
	return end;
}

/** A record of /dev/kmsg or netconsole: "level,sequence,time,flags[,caller=T1];text". */
static const char *skip_kmsg(const char *s, struct line_origin *origin)
{
	const char *flags = skip_shape(s, "9,9,9,");
	const char *end = flags ? flags + strcspn(flags, "; ") : NULL;

	if (!end || *end != ';')
		return NULL;

	const char *caller = g_strstr_len(flags, end - flags, "caller=");

	if (caller)
		take_caller(caller + strlen("caller="), origin);
	return end + 1;
}

static const char *skip_space(const char *s)
{
	return s && *s == ' ' ? s + 1 : s;
}

static const char *skip_syslog_tag(const char *s)
{
	return g_str_has_prefix(s, SYSLOG_TAG) ? skip_space(s + strlen(SYSLOG_TAG)) : NULL;
}

/** The text after the mark at @s, if there is one. @at_start: nothing but marks precedes it. */
static const char *skip_mark(const char *line, const char *s, bool at_start,
			     struct line_origin *origin)
{
	if (*s == '[')
		return skip_space(skip_time(s, at_start) ?: skip_caller(s, origin));
	if (*s == '<')
		return at_start ? skip_shape(s, "<9>") : NULL;
	if (s > line && (g_ascii_isalnum(s[-1]) || s[-1] == '_'))
		return NULL;
	if (*s == 'k')
		return skip_syslog_tag(s) ?: skip_shape(s, "kern_:a_: ");
	return g_ascii_isdigit(*s) ? skip_kmsg(s, origin) : NULL;
}

/** syslog names most programs with their pid: "host sshd[7]: ". */
static bool is_daemon_tag(const char *line, const char *s)
{
	return s > line && g_ascii_isalnum(s[-1]) && skip_shape(s, "[9]: ") &&
	       memchr(line, ' ', s - line);
}

const char *prefix_strip(const char *line, struct line_origin *origin)
{
	const char *start = line + strspn(line, " \t"), *text = NULL;

	*origin = (struct line_origin){ LINE_KERNEL };
	for (const char *at = start; !text; at++) {
		bool daemon = *at == '[' && is_daemon_tag(start, at);

		if (daemon || !*at || at - start > MAX_MARGIN_BYTES) {
			origin->source = daemon ? LINE_DAEMON : LINE_BARE;
			return line;
		}
		text = skip_mark(line, at, at == start, origin);
	}
	// The caller is the last of the marks. journalctl puts the host's name between two.
	while (origin->source == LINE_KERNEL) {
		const char *next = skip_mark(text, text, true, origin);

		if (!next && !(next = skip_syslog_tag(skip_space(text + strcspn(text, " ")))))
			break;
		text = next;
	}
	return text;
}

char *prefix_syslog_margin(const char *line, const char *text)
{
	const char *tag = g_strstr_len(line, text - line, " " SYSLOG_TAG);

	return tag ? g_strndup(line, tag + 1 - line) : NULL;
}
