// SPDX-License-Identifier: GPL-2.0-or-later
// The compiler checks a volatile access like any other, so only the source can tell. Whatever a
// macro expands to has the column of the macro's name: an access is plain if its column is at a
// member, a variable or an operator.
#include "analysis/marking.h"

#include "symbols/expression.h"
#include "symbols/word.h"

// A seqcount's read section is short.
#define MAX_EVENTS_IN_SECTION 512

// Macros that evaluate their arguments as they are.
static const char *const transparent_macros[] = {
	"likely", "unlikely", "BUG_ON", "WARN_ON", "WARN_ON_ONCE", "min",
	"max",    "min_t",    "max_t",  "swap",    NULL,
};

static bool is_under(const struct source_frame *frame, const char *prefix)
{
	return frame->file && g_str_has_prefix(frame->file, prefix);
}

bool access_is_machinery(struct symtab *st, const struct sect_event *event)
{
	const struct inline_chain *chain = symtab_locate_call(st, text_address(event->pc));
	const struct source_frame *function = &chain->frames[chain->n_frames - 1];

	return is_under(function, "kernel/locking/") || is_under(function, "kernel/sched/core.c") ||
	       is_under(function, "kernel/sched/ext");
}

// Whether the parentheses at @open close on this line, around nothing that could be a macro call.
static bool has_simple_arguments(const char *open)
{
	int depth = 0;

	for (const char *at = open; *at; at++) {
		if (*at == '(' && depth++ && is_word_char(at[-1]))
			return false;
		if (*at == ')' && !--depth)
			return true;
	}
	return false;
}

static bool is_plain_expression(const char *line, unsigned column, const struct field *field)
{
	if (!line || !column || column > strlen(line) || text_has_word(line, "volatile"))
		return false;

	const char *at = line + column - 1;
	g_autofree char *member = expression_member_at(line, column);
	g_autofree char *word = g_strndup(at, word_length(at));
	const char *after = at + strlen(word);

	if (member || !word[0] || *after == '[')
		return true;
	if (*after == '(')
		return g_strv_contains(transparent_macros, word) && has_simple_arguments(after);
	return field->is_global && text_has_word(field->type, word);
}

// WRITE_ONCE() of a struct, such as a kuid_t, is compiled to a memcpy() too.
static bool is_plain_copy(const char *line, unsigned column)
{
	if (!line || !column || column > strlen(line))
		return true;

	const char *at = line + column - 1;
	g_autofree char *word = g_strndup(at, word_length(at));

	return !word[0] || at[strlen(word)] != '(' || strstr(word, "mem");
}

static bool is_plain(struct symtab *st, const struct sect_event *event)
{
	uint64_t pc = text_address(event->pc);
	const struct source_frame *frame = symtab_locate_call(st, pc)->frames;
	const char *callee = symtab_callee(st, pc) ?: "";

	if (g_str_has_prefix(callee, "__asan_mem"))
		return is_plain_copy(symtab_source_line(st, frame->file, frame->line),
				     frame->column);
	// Atomics and bit operations announce themselves through __kasan_check_*().
	if (!g_str_has_prefix(callee, "__asan_") || is_under(frame, "arch/") ||
	    is_under(frame, "include/asm-generic/") || is_under(frame, "include/linux/atomic/"))
		return false;

	const struct field *field = describe_field(st, event);

	return field && !field->is_volatile &&
	       is_plain_expression(symtab_source_line(st, frame->file, frame->line), frame->column,
				   field);
}

static bool is_in_data_race(struct symtab *st, const struct run *run,
			    const struct sect_event *event)
{
	g_autoptr(GArray) frames = describe_stack(st, run, event);

	array_each(struct source_frame, frame, frames) {
		const char *line = symtab_source_line(st, frame->file, frame->line);

		if (text_has_word(line, "data_race"))
			return true;
	}
	return false;
}

// That assertion says that the next access uses only bits which nobody changes.
static bool uses_exclusive_bits(struct symtab *st, const struct sect_event *event)
{
	const struct source_frame *frame = symtab_locate_call(st, text_address(event->pc))->frames;

	return frame->line > 1 &&
	       text_has_word(symtab_source_line(st, frame->file, frame->line - 1),
			     "ASSERT_EXCLUSIVE_BITS");
}

// The outermost seqcount function in the chain says whether a section begins or ends here.
static const char *seqcount_function(struct symtab *st, const struct sect_event *event)
{
	const struct inline_chain *chain = symtab_locate_call(st, text_address(event->pc));

	for (size_t i = chain->n_frames; i--;) {
		const char *name = chain->frames[i].function;

		if (is_under(&chain->frames[i], "include/linux/seqlock.h"))
			return name;
	}
	return NULL;
}

static bool is_in_seqcount_section(struct symtab *st, const struct run *run, size_t index)
{
	const struct sect_event *access = &run->events[index];
	unsigned left = MAX_EVENTS_IN_SECTION;

	for (size_t i = index; i-- && left;) {
		const struct sect_event *event = &run->events[i];

		if (event->thread != access->thread || !event->pc)
			continue;
		if (event->call != access->call)
			break;
		left--;

		const char *name = seqcount_function(st, event);

		if (name)
			return !strstr(name, "retry") && !strstr(name, "_end") &&
			       !strstr(name, "unlock");
	}
	return false;
}

enum marking access_marking(struct symtab *st, const struct run *run, size_t index)
{
	const struct sect_event *event = &run->events[index];

	if (access_is_machinery(st, event) || is_in_data_race(st, run, event) ||
	    uses_exclusive_bits(st, event) || seqcount_function(st, event) ||
	    is_in_seqcount_section(st, run, index))
		return MARKING_EXEMPT;
	return is_plain(st, event) ? MARKING_PLAIN : MARKING_MARKED_OR_UNKNOWN;
}
