// SPDX-License-Identifier: GPL-2.0-or-later
// The picture that goes in a commit message. Time runs down, and each line belongs to one thread,
// so a long line can reach into the next column.
#include "render/render.h"
#include "analysis/history.h"
#include "render/description.h"
#include "symbols/word.h"
#include "util/wrap.h"

#define WIDTH 72
#define WIDE_COLUMN 40 // for two threads
#define NARROW_COLUMN 32
#define MAX_INDENT 8

struct column {
	unsigned thread, start;
	GHashTable *functions; // those that are worth a line of their own
	uint32_t call;
	unsigned cpu; // that it was last drawn on
	GPtrArray *path; // the functions that are open on the page, outermost first
};

struct diagram {
	const struct explanation *ex;
	GString *out;
	GArray *columns;
	unsigned width; // of a column
	bool two_cpus;
	// The last statement that was printed, and where. One may make several of the moments.
	char *statement;
	const struct column *speaker;
};

static void column_clear(void *data)
{
	struct column *column = data;

	g_hash_table_unref(column->functions);
	g_ptr_array_unref(column->path);
}

static struct column *column_of(struct diagram *diagram, unsigned thread)
{
	array_each(struct column, column, diagram->columns) {
		if (column->thread == thread)
			return column;
	}

	struct column column = { thread, 0, g_hash_table_new(g_str_hash, g_str_equal), SECT_NO_CALL,
				 .path = g_ptr_array_new() };

	g_array_append_val(diagram->columns, column);
	return &g_array_index(diagram->columns, struct column, diagram->columns->len - 1);
}

static unsigned longest_name(const char *text)
{
	size_t longest = 0;

	for (; *text; text++)
		longest = MAX(longest, word_length(text));
	return MIN(longest, WIDTH);
}

static void put(struct diagram *diagram, const struct column *column, unsigned depth,
		const char *text)
{
	bool is_remark = g_str_has_prefix(text, "//");
	unsigned hang = is_remark ? 3 : 2, start = column->start + MIN(2 * depth, MAX_INDENT);
	unsigned end = is_remark ? WIDTH : column->start + diagram->width;
	// A name is never broken while the page has room for it and its "()", on either side.
	unsigned needed = MIN(longest_name(text) + 2 + (strchr(text, ' ') ? hang : 0), WIDTH);

	end = MIN(MAX(end, start + needed), WIDTH);
	start = MIN(start, end - needed);

	g_auto(GStrv) lines = text_wrap(text, end - start, hang);

	for (char **line = lines; *line; line++)
		g_string_append_printf(diagram->out, "%*s%s\n", start, "", *line);
}

// Neither a stand-in for a call nor the kernel's report has a CPU, nor what never happened.
static bool has_cpu(const struct explanation *ex, const struct moment *moment)
{
	return moment->kind != MOMENT_MEANWHILE && moment->event != &ex->reported &&
	       !is_unreached(ex, moment->event);
}

// A column is headed by the CPU that its thread is first drawn on.
static void assign_cpus(struct diagram *diagram, const GArray *moments)
{
	for (unsigned i = moments->len; i--;) {
		const struct moment *moment = &g_array_index(moments, struct moment, i);

		if (!has_cpu(diagram->ex, moment))
			continue;
		column_of(diagram, moment->event->thread)->cpu = event_cpu(moment->event);
		diagram->two_cpus |= event_cpu(moment->event);
	}
}

static void keep_function(struct diagram *diagram, const struct moment *moment)
{
	struct column *column = column_of(diagram, moment->event->thread);
	g_auto(description) about = description_of(diagram->ex, moment->event);
	const struct source_frame *frame = telling_frame(&about);

	if (frame && (moment->kind != MOMENT_PREEMPTION || diagram->ex->spans->len))
		g_hash_table_add(column->functions, (void *)frame->function);
}

static void lay_out(struct diagram *diagram)
{
	unsigned count = diagram->columns->len;

	diagram->width = count == 1 ? WIDTH : count == 2 ? WIDE_COLUMN : NARROW_COLUMN;
	for (unsigned i = 1; i < count; i++)
		g_array_index(diagram->columns, struct column, i).start =
			i * (WIDTH - diagram->width) / (count - 1);
}

static void put_cpus(struct diagram *diagram)
{
	g_autoptr(GString) line = g_string_new(NULL);

	array_each(struct column, column, diagram->columns) {
		if (column->thread != SECT_NO_THREAD && line->len <= column->start)
			g_string_append_printf(line, "%*sCPU %u", (int)(column->start - line->len),
					       "", column->cpu);
	}
	g_string_append_printf(diagram->out, "%s\n", line->str);
}

// A heading that would run into the next one goes on a line of its own.
static void put_headings(struct diagram *diagram)
{
	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(GString) rules = g_string_new(NULL);

	array_each(struct column, column, diagram->columns) {
		g_autofree char *label = thread_label(diagram->ex, column->thread);
		g_auto(GStrv) lines = text_wrap(label, WIDTH - column->start, 0);

		if (names->len && names->len >= column->start) {
			g_string_append_printf(diagram->out, "%s\n", names->str);
			g_string_truncate(names, 0);
			g_string_truncate(rules, MAX(column->start, 1) - 1);
		}
		g_string_append_printf(names, "%*s%s", (int)(column->start - names->len), "",
				       lines[0]);
		g_string_append_printf(rules, "%*s", (int)(column->start - rules->len), "");
		while (rules->len < names->len)
			g_string_append_c(rules, '-');
	}
	g_string_append_printf(diagram->out, "%s\n%s\n", names->str, rules->str);
}

// Of a work item or a timer, the heading tells the kind, and this line the function.
static void put_call(struct diagram *diagram, struct column *column,
		     const struct description *about)
{
	const struct run *run = diagram->ex->run;
	unsigned nr = run->calls[about->event->call].nr;
	unsigned earlier = history_earlier_firings(run, about->event->call);
	const char *space = strrchr(about->call, ' '), *name = space ? space + 1 : about->call;
	g_autofree char *line = nr == SECT_CALL_FAULT || nr == SECT_CALL_KERNEL
					? g_strdup_printf("<%s>", about->call)
					: g_strconcat(name, "()", NULL);
	g_autofree char *firing = g_strdup_printf("// firing %u", earlier + 1);

	put(diagram, column, 0, line);
	if (earlier)
		put(diagram, column, 1, firing);
	if (space)
		g_hash_table_remove(column->functions, name);
	diagram->speaker = NULL;
}

// Print the call, and the functions that lead to @about and are not open already.
static void open_path(struct diagram *diagram, struct column *column,
		      const struct description *about)
{
	unsigned depth = 0;

	if (about->call && column->call != about->event->call) {
		put_call(diagram, column, about);
		g_ptr_array_set_size(column->path, 0);
		column->call = about->event->call;
	}
	for (unsigned i = about->stack->len; i--;) {
		const char *function = g_array_index(about->stack, struct source_frame, i).function;

		if (!g_hash_table_contains(column->functions, function))
			continue;
		if (depth >= column->path->len || !streq(column->path->pdata[depth], function)) {
			g_autofree char *line = g_strconcat(function, "()", NULL);

			g_ptr_array_set_size(column->path, depth);
			g_ptr_array_add(column->path, (void *)function);
			put(diagram, column, depth + 1, line);
			diagram->speaker = NULL;
		}
		depth++;
	}
	g_ptr_array_set_size(column->path, depth);
}

static const char *without_tag(const char *object)
{
	bool tagged = g_str_has_prefix(object, "struct ") || g_str_has_prefix(object, "union ");

	return tagged ? strchr(object, ' ') + 1 : object;
}

static char *access_remark(const struct explanation *ex, const struct moment *moment)
{
	g_autofree char *object = moment_object(ex, moment);
	GString *text = g_string_new("// ");

	if (moment->race)
		g_string_append_printf(text, moment->second_race ? "[%u,%u] " : "[%u] ",
				       moment->race, moment->second_race);
	g_string_append_printf(text,
			       is_unreached(ex, moment->event) ? "too late to %s %s" : "%ss %s",
			       describe_kind(moment->event), object ? without_tag(object) : "it");
	return g_string_free(text, false);
}

static char *remark_on(const struct explanation *ex, const struct moment *moment)
{
	if (moment->kind == MOMENT_RACE || moment->kind == MOMENT_CAUSE ||
	    moment->kind == MOMENT_FREE)
		return access_remark(ex, moment);
	if (moment->kind == MOMENT_SYNC) {
		g_autofree char *deed = sync_deed(ex, moment->event);
		GString *text = g_string_prepend(g_string_new(deed), "// ");

		g_string_replace(text, "struct ", "", 1);
		return g_string_free(text, false);
	}
	if (moment->kind == MOMENT_AGAIN)
		return g_strdup_printf("// reads [%u] again, and gets another value", moment->race);
	if (moment->kind == MOMENT_WAIT && moment->event->kind == SECT_LOCK) {
		g_autofree char *lock = describe_lock(ex->symtab, ex->run, moment->event);

		return g_strconcat("// waits for ", without_tag(lock), NULL);
	}

	static const char *const remarks[MOMENT_PREEMPTION + 1] = {
		[MOMENT_WAIT] = "// sleeps, and is never woken",
		[MOMENT_OPENS] = "// the window opens",
		[MOMENT_CLOSES] = "// the window closes",
	};

	return g_strdup(remarks[moment->kind]);
}

// A line that only starts a statement ends in "...", and a comment after it is left out.
static char *statement_of(const struct explanation *ex, const struct description *about)
{
	g_autofree char *source = describe_source(ex->symtab, telling_frame(about));

	if (!source) {
		g_autofree char *lock = event_is_lock(about->event)
						? describe_lock(ex->symtab, ex->run, about->event)
						: NULL;

		return lock ? g_strdup_printf("%s %s",
					      about->event->kind == SECT_UNLOCK ? "unlock" : "lock",
					      without_tag(lock))
			    : NULL;
	}

	g_autoptr(GRegex) comment = g_regex_new("\\s+(//|/\\*).*", G_REGEX_RAW, 0, NULL);
	g_autofree char *text = g_regex_replace_literal(comment, source, -1, 0, "", 0, NULL);
	size_t length = strlen(text);

	if (g_str_has_suffix(text, " {"))
		text[length - 2] = '\0';
	return g_strconcat(text, length && strchr(",&|(", text[length - 1]) ? " ..." : "", NULL);
}

static void put_moment(struct diagram *diagram, const struct moment *moment)
{
	const struct explanation *ex = diagram->ex;
	struct column *column = column_of(diagram, moment->event->thread);
	g_auto(description) about = description_of(ex, moment->event);

	if (moment->kind == MOMENT_MEANWHILE) {
		if (span_call_is_logged(ex->run, moment->event))
			open_path(diagram, column, &about);
		else
			put(diagram, column, 0, "<runs, with no logged call>");
		diagram->speaker = NULL;
		return;
	}
	if (has_cpu(ex, moment) && column->cpu != event_cpu(moment->event)) {
		column->cpu = event_cpu(moment->event);
		put(diagram, column, 0, column->cpu ? "<now on CPU 1>" : "<now on CPU 0>");
	}
	// Between calls there is nothing to open.
	if (moment->kind != MOMENT_PREEMPTION || moment->event->pc)
		open_path(diagram, column, &about);

	unsigned depth = column->path->len + 1;

	if (moment->kind == MOMENT_PREEMPTION) {
		put(diagram, column, moment->event->pc ? depth : 0,
		    moment->event->flags & SECT_ATOMIC ? "<stalls>" : "<preempted>");
		return;
	}
	if (moment->event->kind != SECT_REPORT || about.source) {
		g_autofree char *statement = statement_of(ex, &about);
		g_autofree char *remark = remark_on(ex, moment);

		if (statement && (event_is_lock(moment->event) || column != diagram->speaker ||
				  !streq(statement, diagram->statement)))
			put(diagram, column, depth, statement);
		if (remark)
			put(diagram, column, depth, remark);
		g_free(diagram->statement);
		diagram->statement = g_steal_pointer(&statement);
		diagram->speaker = column;
	}
	if (moment->event == failure_event(ex))
		put(diagram, column, depth, "<fails>");
}

char *explanation_diagram(const struct explanation *ex)
{
	g_autoptr(GArray) moments = explanation_moments(ex);
	g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct column));
	struct diagram diagram = { ex, g_string_new(NULL), columns };

	g_array_set_clear_func(columns, column_clear);
	array_each(struct moment, moment, moments)
		keep_function(&diagram, moment);
	for (unsigned i = 0; i < ex->deadlock->len; i++) {
		const char *function = deadlock_function(ex, i);

		if (function)
			g_hash_table_add(
				column_of(&diagram, deadlock_held(ex, i)->thread)->functions,
				(void *)function);
	}
	if (!columns->len)
		return g_string_free(diagram.out, false);
	lay_out(&diagram);
	assign_cpus(&diagram, moments);
	if (diagram.two_cpus)
		put_cpus(&diagram);
	put_headings(&diagram);
	array_each(struct moment, moment, moments)
		put_moment(&diagram, moment);

	g_autofree char *outcome = g_strconcat("=> ", ex->title ?: "deadlock", NULL);

	g_free(diagram.statement);
	diagram.width = WIDTH;
	put(&diagram, (void *)columns->data, 0, outcome);
	return g_string_free(diagram.out, false);
}
