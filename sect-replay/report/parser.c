// SPDX-License-Identifier: GPL-2.0-or-later
// Cut the first report out of a log. Until its first line shows, a line costs a few substring
// searches. From there a bounded window is kept, and other callers' lines are sifted out of it.
//
// Much that is no report holds a marker too: a driver's notice at boot, a test's chatter, a mail
// that quotes the title. Such a line is only tentative, and gives way to a report that follows it.
#include "report/frame.h"
#include "report/lines.h"
#include "report/pattern.h"
#include "report/title.h"
#include "util/margin.h"
#include "util/text.h"

// The longest reports, lockdep's, have about a thousand lines.
#define MAX_WINDOW_LINES 20000
#define MAX_REPORT_LINES 3000
/** How far back to look for the lines that lead up to a report. */
#define MAX_LEAD_LINES 8
/** A panic that follows this many lines adds nothing. Any sooner, its stack may be the only one. */
#define MIN_LINES_BEFORE_PANIC 22
/** A tentative line heads a report after all, if a frame follows within this many lines. */
#define MAX_LINES_TO_STACK 40

struct report_parser {
	size_t n_lines, first_line;
	const struct report_family *family; // NULL until a report begins
	bool tentative;
	// A fuzzer's own failure that came just after a tentative line. It is the report, unless a
	// stack shows that the kernel was in the middle of one.
	const struct report_family *held;
	unsigned held_at; // in the window
	struct line recent[MAX_LEAD_LINES]; // a ring, while another report may still begin
	GString *lead; // the lines that explain the report from above, such as "refcount_t:
		       // underflow"
	GArray *window; // struct line, from its first line on
	size_t prefix_width; // of the last line that had a prefix
	struct line_origin last_origin;
	char *before_marker; // in the first line: any margin, and perhaps words of the headline
	char *syslog_margin; // of the last line of the kernel's that syslog wrote, or NULL
	bool unwrapped; // some line is too long to have passed through a mail client
};

static void line_clear(void *data)
{
	struct line *line = data;

	if (line->text)
		g_string_free(line->text, true);
}

struct report_parser *report_parser_new(void)
{
	struct report_parser *parser = g_new0(struct report_parser, 1);

	parser->window = g_array_new(false, true, sizeof(struct line));
	g_array_set_clear_func(parser->window, line_clear);
	parser->lead = g_string_new(NULL);
	return parser;
}

void report_parser_free(struct report_parser *parser)
{
	if (!parser)
		return;
	for (size_t i = 0; i < MAX_LEAD_LINES; i++)
		line_clear(&parser->recent[i]);
	g_string_free(parser->lead, true);
	g_array_unref(parser->window);
	g_free(parser->before_marker);
	g_free(parser->syslog_margin);
	g_free(parser);
}

static const struct report_family *family_of(const char *text, struct line_origin origin)
{
	// A fuzzer's program can hold any text as data.
	if (origin.source == LINE_DAEMON || strstr(text, "&(0x7f"))
		return NULL;
	return rules_find_family(text, origin.source != LINE_BARE);
}

static const char *strip(struct report_parser *parser, const char *line, struct line_origin *origin)
{
	const char *text = prefix_strip(line, origin);

	if (origin->source == LINE_DAEMON)
		return text;
	if (origin->source != LINE_BARE) {
		parser->prefix_width = text - line;
		parser->last_origin = *origin;
		g_free(parser->syslog_margin);
		parser->syslog_margin = prefix_syslog_margin(line, text);
	} else if (parser->syslog_margin && margin_skip(parser->syslog_margin, line)) {
		origin->source = LINE_DAEMON;
	} else if (parser->prefix_width && strspn(line, " ") >= parser->prefix_width) {
		// dmesg and journalctl indent the further lines of one message.
		*origin = parser->last_origin;
		return line + parser->prefix_width;
	}
	return text;
}

static struct line_origin first_origin(const struct report_parser *parser)
{
	return g_array_index(parser->window, struct line, 0).origin;
}

static void take_lead(struct report_parser *parser, struct line_origin origin)
{
	g_string_truncate(parser->lead, 0);
	for (size_t i = 0; i < MAX_LEAD_LINES; i++) {
		const struct line *line = &parser->recent[(parser->n_lines + i) % MAX_LEAD_LINES];

		if (line->text && same_origin(line->origin, origin) &&
		    (parser->lead->len ||
		     pattern_matches("\\[ cut here \\]|\\blist_(add|del) |\\bskbuff: ",
				     line->text->str)))
			g_string_append_printf(parser->lead, "%s\n", line->text->str);
	}
}

static bool is_tentative(const struct report_family *family, const char *text,
			 struct line_origin origin)
{
	// A symbolizer repeats the headline for each inlined function in it.
	if (frame_line_is_inlined(text))
		return false;
	// A title ends with a bare function. The kernel's own headline has an offset or a file.
	return !rules_know(family, text) ||
	       (origin.source == LINE_BARE &&
		pattern_matches(" in \\w+(?: \\(\\d+\\))?[\"')]*\\s*$", text));
}

static bool is_near_start(const struct report_parser *parser, struct line_origin origin)
{
	return parser->n_lines - parser->first_line <= MAX_LINES_TO_STACK &&
	       same_origin(origin, first_origin(parser));
}

static bool shows_stack(const struct report_parser *parser, const char *text,
			struct line_origin origin)
{
	struct report_frame frame;

	if (!is_near_start(parser, origin))
		return false;

	g_autofree char *margin =
		g_strndup(parser->before_marker, margin_shared(parser->before_marker, text));

	if (!frame_parse(text, &frame) && !frame_parse(margin_skip(margin, text) ?: text, &frame))
		return false;
	frame_clear(&frame);
	return true;
}

static void begin_at_held(struct report_parser *parser)
{
	g_array_remove_range(parser->window, 0, parser->held_at);
	g_string_truncate(parser->lead, 0);
	*parser->before_marker = '\0';
	parser->first_line += parser->held_at;
	parser->family = g_steal_pointer(&parser->held);
	parser->tentative = false;
}

/** Begin the report at this line, unless it has no better claim than the line that we have. */
static void consider_start(struct report_parser *parser, const char *text,
			   struct line_origin origin)
{
	const struct report_family *family = family_of(text, origin);

	if (!family) {
		parser->tentative = parser->tentative && !shows_stack(parser, text, origin);
		return;
	}

	bool tentative = is_tentative(family, text, origin);

	if (parser->family && family->user_space && !parser->family->user_space &&
	    parser->n_lines - parser->first_line <= MAX_LINES_TO_STACK) {
		if (!parser->held && !tentative) {
			parser->held = family;
			parser->held_at = parser->window->len;
		}
		return;
	}
	if (parser->family) {
		bool by_kernel = first_origin(parser).source != LINE_BARE;
		// What the kernel says just before it fails is the start of that failure.
		bool continues = (by_kernel || strstr(text, "Kernel panic")) &&
				 is_near_start(parser, origin);

		if (continues || (tentative && (by_kernel || origin.source == LINE_BARE)))
			return;
	}
	parser->family = family;
	parser->held = NULL;
	parser->tentative = tentative;
	g_free(parser->before_marker);
	parser->before_marker = g_strndup(text, strstr(text, family->marker) - text);
	parser->first_line = parser->n_lines;
	g_array_set_size(parser->window, 0);
	take_lead(parser, origin);
}

static void remember(struct report_parser *parser, struct line line, const char *text)
{
	struct line *slot = &parser->recent[parser->n_lines % MAX_LEAD_LINES];

	line.text = slot->text ? g_string_assign(slot->text, text) : g_string_new(text);
	*slot = line;
}

bool report_parser_feed(struct report_parser *parser, const char *data, size_t len)
{
	char buffer[MAX_LINE_BYTES];
	size_t width = 0;

	if (parser->window->len >= MAX_WINDOW_LINES && !parser->tentative)
		return false;
	for (size_t i = 0; i < len && width + 1 < sizeof(buffer); i++)
		if (data[i] && data[i] != '\r')
			buffer[width++] = data[i];
	buffer[width] = '\0';
	margin_plain_spaces(buffer);
	width = strlen(buffer);
	parser->n_lines++;

	struct line line = { .width = width };
	const char *text = strip(parser, buffer, &line.origin);

	if (width > MAX_WRAP_COLUMN && strchr(buffer, ' '))
		parser->unwrapped = true;
	// printk says so when an urgent message cut a line short, and prints that line again.
	if (parser->window->len && strstr(text, "** replaying previous printk message **")) {
		g_array_set_size(parser->window, parser->window->len - 1);
		if (parser->held_at >= parser->window->len)
			parser->held = NULL;
		if (!parser->window->len) {
			parser->family = NULL;
			parser->tentative = false;
		}
		return true;
	}
	if (parser->held && parser->tentative &&
	    parser->n_lines - parser->first_line > MAX_LINES_TO_STACK)
		begin_at_held(parser);
	if (!parser->family || parser->tentative)
		consider_start(parser, text, line.origin);
	if (!parser->family || parser->tentative)
		remember(parser, line, text);
	if (parser->family && parser->window->len < MAX_WINDOW_LINES) {
		line.text = g_string_new(text);
		g_array_append_val(parser->window, line);
	}
	return true;
}

/** Whether @line starts something else with a stack, and not a further part of this report. */
static bool starts_another(const struct line *line)
{
	const char *text = line->text->str;

	if (pattern_matches("FAULT_INJECTION: forcing|vmalloc: allocation failure|"
			    "FAULT_FLAG_ALLOW_RETRY missing",
			    text))
		return true;
	return family_of(text, line->origin) &&
	       !pattern_matches("Kernel panic - not|invalid opcode: 0000|PANIC: double fault|"
				"unregister_netdevice: waiting|Internal error:",
				text);
}

/** A fuzzer shares the console, and may well fail while the kernel prints its report. */
static bool is_fuzzers(const struct line *line)
{
	const struct report_family *family = family_of(line->text->str, line->origin);

	return family && family->user_space;
}

/** The texts in the window that belong to the report. */
static GPtrArray *sift_lines(const GArray *window, bool by_fuzzer)
{
	const struct line *first = &g_array_index(window, struct line, 0);
	bool has_callers = first->origin.source == LINE_TASK || first->origin.source == LINE_CPU;
	bool other_cpus = false, in_headline = false;
	GPtrArray *texts = g_ptr_array_new();

	array_each(const struct line, line, window) {
		char *text = line->text->str;
		bool ours = same_origin(line->origin, first->origin) ||
			    (other_cpus && line->origin.source == LINE_CPU);

		if (line != first && !by_fuzzer && is_fuzzers(line))
			continue;
		// A symbolizer repeats the headline for each inlined function in it.
		if (line != first && !in_headline && !has_callers && starts_another(line))
			break;
		if (!ours)
			continue;
		in_headline = (line == first || in_headline) && frame_line_is_inlined(text);
		if (texts->len >= MAX_REPORT_LINES ||
		    (texts->len >= MIN_LINES_BEFORE_PANIC &&
		     pattern_matches("Kernel panic - not|WARNING: possible circular locking",
				     text)))
			break;
		other_cpus |= strstr(text, "Sending NMI from CPU") != NULL;
		if (line == first || !pattern_matches("^\\s*(?:<\\w+> +)?(?:" RE_ADDRESS
						      " )?\\? | \\(unreliable\\)$|"
						      "^Disabling lock debugging",
						      text))
			g_ptr_array_add(texts, g_strchomp(text));
	}
	return texts;
}

static char *join_text(const struct report_parser *parser, const GPtrArray *texts,
		       enum report_kind kind)
{
	GString *out = g_string_new(parser->lead->str);
	bool ruled = kind == REPORT_KASAN || kind == REPORT_KCSAN || kind == REPORT_SANITIZER;
	bool has_trace = false;

	ptr_array_each(const char, text, texts) {
		if (has_trace && (strstr(text, "---[ end ") || strstr(text, "Kernel panic - not") ||
				  (ruled && pattern_matches("^\\s*={40}", text))))
			break;
		has_trace =
			has_trace || pattern_matches("^\\s*(" RE_ADDRESS " )?[\\w.]+\\+0x", text);
		g_string_append_printf(out, "%s\n", text);
	}
	return g_string_free(out, false);
}

/** Where the kernel's lines have prefixes, a line without one is some program's. */
static bool is_only_chatter(const struct report_parser *parser)
{
	const struct line *first = &g_array_index(parser->window, struct line, 0);

	return parser->tentative && parser->prefix_width && first->origin.source == LINE_BARE &&
	       !rules_know(parser->family, first->text->str);
}

struct report *report_parser_finish(struct report_parser *parser)
{
	if (parser->held && parser->tentative)
		begin_at_held(parser);
	if (!parser->family || is_only_chatter(parser))
		return NULL;
	lines_strip_margin(parser->window, parser->before_marker, parser->lead);
	if (!parser->unwrapped)
		lines_join_wrapped(parser->window);

	struct report *report = g_new0(struct report, 1);
	g_autoptr(GPtrArray) texts = sift_lines(parser->window, parser->family->user_space);
	g_autoptr(GPtrArray) printed = g_ptr_array_new();

	// Titles come from what the kernel printed, so that symbolizing a report changes none.
	ptr_array_each(char, text, texts)
		if (!frame_line_is_inlined(text))
			g_ptr_array_add(printed, text);
	if (!printed->len || !strstr(printed->pdata[0], parser->family->marker))
		g_ptr_array_insert(printed, 0, texts->pdata[0]);
	g_ptr_array_add(printed, NULL);
	title_assign(report, parser->family, (char **)printed->pdata);
	report->first_line = parser->first_line;
	report->text = join_text(parser, texts, report->kind);
	stacks_parse(report);
	return report;
}

void report_parse(const char *text, size_t len, struct report **ret)
{
	g_autoptr(report_parser) parser = report_parser_new();

	while (len) {
		const char *newline = memchr(text, '\n', len);
		size_t width = newline ? (size_t)(newline - text) : len;

		if (!report_parser_feed(parser, text, width) || !newline)
			break;
		text += width + 1;
		len -= width + 1;
	}
	*ret = report_parser_finish(parser);
}

struct sr_error *report_parse_file(const char *path, struct report **ret)
{
	g_autoptr(report_parser) parser = report_parser_new();
	g_autoptr(text_reader) reader = NULL;
	size_t offset = 0, len; // the lines that the reader passed over
	const char *line;

	SR_TRY(text_open(path, TEXT_CUT_LONG_LINES, &reader));
	for (;;) {
		SR_TRY(text_next(reader, &line, &len));
		if (!line || !report_parser_feed(parser, line, len))
			break;
		if (parser->first_line == parser->n_lines)
			offset = text_line_number(reader) - parser->n_lines;
	}
	*ret = report_parser_finish(parser);
	if (*ret)
		(*ret)->first_line += offset;
	return NULL;
}
