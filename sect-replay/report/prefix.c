// SPDX-License-Identifier: GPL-2.0-or-later
// Every line of a log passes through here, so this is scanned by hand, and never backs up far.
#include "report/prefix.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define MAX_MARGIN_BYTES 48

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
			s += strspn(s, DIGITS);
		else if (*shape == 'a')
			while (g_ascii_isalpha(*s) || (unsigned char)*s >= 0x80)
				s++;
		else if (*s == *shape)
			s++;
		if (s == start)
			return NULL;
	}
	return s;
}

static const char *skip_any(const char *s, const char *const *shapes)
{
	for (; *shapes; shapes++) {
		const char *end = skip_shape(s, *shapes);

		if (end)
			return end;
	}
	return NULL;
}

static const char *skip_bracketed_time(const char *s)
{
	static const char *const shapes[] = {
		"[_9.9]",
		"[_9.9_<_9.9>]", // dmesg -d
		"[a_a_9_9:9:9_9]", // dmesg -T
		"[a_9_a_9_9:9:9]", // the same, in other locales
		"[a_a_9_9:9:9_9_<_9.9>]",
		"[a9_9:9]", // dmesg -H, at each new minute
		"[_+9.9]", // and in between
		NULL,
	};

	return *s == '[' ? skip_any(s, shapes) : NULL;
}

/** A date as syslog, journalctl and `dmesg --time-format iso` print it. */
static const char *skip_date(const char *s)
{
	static const char *const shapes[] = { "9-9-9T9:9:9", "a_9_9:9:9", "a_9-9-9_9:9:9 a", NULL };
	const char *end = skip_any(s, shapes);

	return end ? end + strspn(end, DIGITS ".,:+-Z") : NULL;
}

/** After " HOST TAG: ", where a syslog line has that. */
static const char *skip_syslog_tag(const char *s, bool *kernel)
{
	if (*s != ' ' || s[1] == ' ')
		return NULL;

	const char *tag = s + 1 + strcspn(s + 1, " :[");

	if (*tag++ != ' ')
		return NULL;
	tag = skip_shape(tag, "a.a ") ?: tag; // BusyBox adds the facility and level

	const char *end = tag + strcspn(tag, " ");

	if (end == tag || end[-1] != ':')
		return NULL;
	*kernel = g_str_has_prefix(tag, "kernel:");
	return *end ? end + 1 : end;
}

static const char *skip_caller(const char *s, struct line_origin *origin)
{
	const char *end = skip_shape(s, "[_T9]") ?: skip_shape(s, "[_C9]");

	if (!end)
		return NULL;
	s += strcspn(s, "TC");
	origin->source = *s == 'T' ? LINE_TASK : LINE_CPU;
	origin->id = strtoul(s + 1, NULL, 10);
	return end;
}

/** What the kernel and dmesg add: a level, a time and a caller, each of them optional. */
static const char *skip_printk(const char *line, struct line_origin *origin)
{
	static const char *const levels[] = { "<9>", "kern_:a_: ", NULL };
	const char *level = skip_any(line, levels);
	const char *time = skip_bracketed_time(level ?: line);
	const char *caller = skip_caller(time ?: level ?: line, origin);

	if (time && !caller && *time == ' ') // dmesg sets the caller apart
		caller = skip_caller(time + 1, origin);
	if (!caller && !time) {
		if (level)
			origin->source = LINE_KERNEL;
		return level;
	}
	if (!caller)
		origin->source = LINE_KERNEL;

	const char *end = caller ?: time;
	bool kernel = false;
	const char *text = caller ? NULL : skip_syslog_tag(end, &kernel); // journalctl's monotonic

	if (text && kernel)
		return text;
	return *end == ' ' ? end + 1 : end;
}

/** A record of /dev/kmsg or netconsole: "level,sequence,time,flags[,caller=T1];text". */
static const char *skip_kmsg(const char *line, struct line_origin *origin)
{
	const char *flags = skip_shape(line, "9,9,9,");
	const char *end = flags ? strchr(flags, ';') : NULL;

	if (!end)
		return NULL;

	const char *caller = g_strstr_len(flags, end - flags, "caller=");

	origin->source = LINE_KERNEL;
	if (caller) {
		caller += strlen("caller=");
		origin->source = *caller == 'T' ? LINE_TASK : LINE_CPU;
		origin->id = strtoul(caller + 1, NULL, 10);
	}
	return end + 1;
}

static const char *skip_dated(const char *line, struct line_origin *origin)
{
	const char *end = skip_date(line);

	if (!end)
		return NULL;

	bool kernel = false;
	const char *text = skip_syslog_tag(end, &kernel);
	// Only dmesg writes a comma in the time, and it names no host.
	bool dmesg = memchr(line, ',', end - line);

	origin->source = LINE_KERNEL;
	if (!text || dmesg)
		return skip_printk(end + (*end == ' '), origin) ?: end + (*end == ' ');
	if (!kernel) {
		origin->source = LINE_DAEMON;
		return text;
	}
	return skip_printk(text, origin) ?: text;
}

/** After a printk prefix that some tool has put its own time, number or margin in front of. */
static const char *skip_margin(const char *line, struct line_origin *origin)
{
	size_t width = MIN(strspn(line, DIGITS " \t#|:.,+-/[]<>"), MAX_MARGIN_BYTES);

	for (size_t i = 1; i < width; i++)
		if (skip_shape(line + i, "[_9.9]"))
			return skip_printk(line + i, origin);
	return NULL;
}

/** The time that a terminal program or a test runner puts on every line, whoever printed it. */
static const char *skip_host_time(const char *line)
{
	static const char *const shapes[] = {
		"[9:9:9] ", "[9:9:9.9] ", "[9-9-9 9:9:9] ", "[9-9-9 9:9:9.9] ",
		"9:9:9 ",   "9:9:9.9 ",   "9-9-9 9:9:9 ",   NULL,
	};

	return skip_any(line, shapes);
}

const char *prefix_strip(const char *line, struct line_origin *origin)
{
	*origin = (struct line_origin){ LINE_BARE };

	// A pasted log may be indented as a whole.
	const char *start = line + strspn(line, " \t");
	const char *text = skip_printk(start, origin) ?: skip_dated(start, origin) ?:
							 skip_kmsg(start, origin);

	if (text || (text = skip_margin(start, origin)))
		return text;

	// The console is shared with getty, and printk owns up to what it lost.
	static const char *const leaders[] = { " login: ", " printk messages dropped ** " };

	for (size_t i = 0; i < G_N_ELEMENTS(leaders); i++) {
		const char *leader = strstr(line, leaders[i]);

		if (leader && (text = skip_printk(leader + strlen(leaders[i]), origin)))
			return text;
	}
	return skip_host_time(start) ?: line;
}
