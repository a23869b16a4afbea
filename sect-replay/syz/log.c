// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "syz/log.h"
#include "syz/syntax.h"
#include "util/margin.h"

#define PROGRAM_MARK "executing program "
#define CONSOLE_MARK "kernel console output (not intermixed"
// A value costs about 100 bytes once parsed, and can be two bytes of text.
#define MAX_LOG_VALUES 500000
// How many lines a mail client may have made of one call.
#define MAX_WRAPPED_LINES 64

// A program is parsed only once it is known to be among the last.
struct pending {
	struct syz_log_entry entry;
	unsigned fault_call, fail_nth;
	GString *text; // the lines that may be calls
	GArray *lines; // the number of each
};

struct syz_log {
	GQueue programs; // struct pending
	size_t bytes;
	unsigned line;
	bool in_program;
	char *before_mark; // in the last program's first line: any margin, then the fuzzer's time
	char *margin; // the part of it that the next line has too; NULL until that is read
};

static void pending_free(void *data)
{
	struct pending *pending = data;

	g_string_free(pending->text, true);
	g_array_unref(pending->lines);
	g_free(pending);
}

struct syz_log *syz_log_new(void)
{
	return g_new0(struct syz_log, 1);
}

void syz_log_free(struct syz_log *log)
{
	if (!log)
		return;
	g_queue_clear_full(&log->programs, pending_free);
	g_free(log->before_mark);
	g_free(log->margin);
	g_free(log);
}

static int64_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	if (!at || !g_ascii_isdigit(at[strlen(label)]))
		return -1;
	return MIN(strtoull(at + strlen(label), NULL, 10), INT32_MAX);
}

static void drop_oldest(struct syz_log *log)
{
	struct pending *oldest = g_queue_pop_head(&log->programs);

	log->bytes -= oldest->text->len;
	pending_free(oldest);
}

static bool start_program(struct syz_log *log, const char *line, size_t len)
{
	const char *mark = memmem(line, len, PROGRAM_MARK, strlen(PROGRAM_MARK));

	if (!mark)
		return false;

	g_autofree char *head = g_strndup(mark, MIN(line + len - mark, 100));
	int64_t proc = number_after(head, PROGRAM_MARK);

	if (proc < 0)
		return false;

	struct pending *new = g_new0(struct pending, 1);

	new->entry.proc = proc;
	new->entry.id = number_after(head, "(id=");
	new->entry.line = log->line;
	new->fault_call = number_after(head, "fault-call:");
	new->fail_nth = number_after(head, "fault-nth:") + 1;
	new->text = g_string_new(NULL);
	new->lines = g_array_new(false, false, sizeof(unsigned));
	g_queue_push_tail(&log->programs, new);
	if (log->programs.length > SYZ_LOG_MAX_PROGRAMS)
		drop_oldest(log);
	log->in_program = true;
	g_free(log->before_mark);
	log->before_mark = g_strndup(line, mark - line);
	g_clear_pointer(&log->margin, g_free);
	return true;
}

// "[  12.345678] ..." or "<4>[...", as opposed to a wrapped call that goes on with "[0x1" or "<r0".
static bool is_kernel_line(const char *line, size_t len)
{
	size_t i = 1;

	if (line[0] == '<')
		return len > 1 && g_ascii_isdigit(line[1]);
	while (i < len && (line[i] == ' ' || g_ascii_isdigit(line[i])))
		i++;
	return line[0] == '[' && i < len && line[i] == '.';
}

// A call starts with a letter, so a margin is whatever it shares with the line above its program.
static const char *skip_margin(struct syz_log *log, const char *line)
{
	if (log->margin)
		return margin_skip(log->margin, line) ?: line;

	g_autofree char *margin =
		g_strndup(log->before_mark, margin_shared(log->before_mark, line));
	const char *text = margin_skip(margin, line) ?: line;

	if (g_ascii_isalpha(*text))
		log->margin = g_steal_pointer(&margin);
	return text;
}

void syz_log_feed(struct syz_log *log, const char *data, size_t size)
{
	g_autofree char *plain = g_strndup(data, size);

	log->line++;
	margin_plain_spaces(plain);
	if (start_program(log, plain, strlen(plain)) || !log->in_program)
		return;

	const char *line = skip_margin(log, plain);
	size_t len = strlen(line);

	if (!len || is_kernel_line(line, len))
		return;
	if (memmem(line, len, CONSOLE_MARK, strlen(CONSOLE_MARK))) {
		log->in_program = false;
		return;
	}

	struct pending *last = g_queue_peek_tail(&log->programs);

	// Whatever follows the last program must not push out those before it.
	if (last->text->len + len > SYZ_LOG_MAX_BYTES / 4 || memchr(line, '\n', len))
		return;
	g_string_append_c(g_string_append_len(last->text, line, len), '\n');
	g_array_append_val(last->lines, log->line);
	log->bytes += len + 1;
	while (log->bytes > SYZ_LOG_MAX_BYTES)
		drop_oldest(log);
}

// The end of the lines that one call can span: those that follow each other in the log.
static const char *call_limit(const struct pending *pending, unsigned first, const char *at)
{
	const char *end = pending->text->str + pending->text->len;
	const unsigned *lines = &g_array_index(pending->lines, unsigned, first);
	unsigned n = 0;

	do
		at = (const char *)memchr(at, '\n', end - at) + 1;
	while (at < end && ++n < MAX_WRAPPED_LINES && lines[n] == lines[0] + n);
	return at - 1;
}

static struct syz_prog *parse_pending(const struct pending *pending, size_t *values)
{
	struct syz_prog *prog = syz_prog_new();
	const char *at = pending->text->str, *end = at + pending->text->len;
	g_auto(syz_parser) parser;

	syz_parser_init(&parser, prog);
	for (unsigned i = 0; i < pending->lines->len; i++) {
		// The later lines of a wrapped call have been read already.
		if (!parser.at || at >= parser.at) {
			parser.at = at;
			parser.end = call_limit(pending, i, at);
			parser.line = g_array_index(pending->lines, unsigned, i);

			g_autoptr(sr_error) dropped = syz_parse_call(&parser);

			if (dropped)
				parser.at = at;
		}
		at = (const char *)memchr(at, '\n', end - at) + 1;
	}
	syz_prog_inject_fault(prog, pending->fault_call, pending->fail_nth);
	*values += parser.values;
	return prog;
}

static void entry_free(void *data)
{
	struct syz_log_entry *entry = data;

	syz_prog_free(entry->prog);
	g_free(entry);
}

GPtrArray *syz_log_entries(const struct syz_log *log)
{
	GPtrArray *entries = g_ptr_array_new_with_free_func(entry_free);
	size_t values = 0;

	for (GList *link = log->programs.tail; link && values < MAX_LOG_VALUES; link = link->prev) {
		const struct pending *pending = link->data;
		struct syz_log_entry *entry = g_memdup2(&pending->entry, sizeof(*entry));

		entry->prog = parse_pending(pending, &values);
		if (entry->prog->calls->len)
			g_ptr_array_insert(entries, 0, entry);
		else
			entry_free(entry);
	}
	return entries;
}

enum syz_comm_match syz_log_match_comm(const struct syz_log_entry *entry, const char *comm)
{
	g_autofree char *of_proc = g_strdup_printf("syz.%u.", entry->proc);
	g_autofree char *exact = g_strdup_printf("^syz\\.[0-9]+\\.%" PRId64 "$", entry->id);
	g_autofree char *dotted = g_strdup_printf("syz-executor.%u", entry->proc);
	g_autofree char *plain = g_strdup_printf("syz-executor%u", entry->proc);

	// Ids are unique, and syzkaller logs a program that hung under a proc that it makes up.
	if (comm && g_regex_match_simple(exact, comm, G_REGEX_RAW, 0))
		return SYZ_COMM_SAME_PROGRAM;
	return streq(comm, dotted) || streq(comm, plain) || g_str_has_prefix(comm ?: "", of_proc)
		       ? SYZ_COMM_SAME_PROC
		       : SYZ_COMM_OTHER;
}
