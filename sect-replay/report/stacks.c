// SPDX-License-Identifier: GPL-2.0-or-later
// A stack is a run of frames under a heading. Registers and other noise do not end it; an empty
// line or the next heading does.
#include "report/frame.h"
#include "report/pattern.h"

#define RE_KCSAN_ACCESS \
	"(read-write|read|write|assert no \\w+)(?: \\([a-z, ]+\\))? to (0x[0-9a-f]+) of (\\d+) bytes"

struct stack_builder {
	struct report *report;
	const char *heading; // of the stack that the next frame begins or joins
	bool open; // the last stack takes more frames
	GArray *rip; // frames of the RIP line, which belong on top of the trace that follows it
};

static GArray *frames_new(void)
{
	GArray *frames = g_array_new(false, true, sizeof(struct report_frame));

	g_array_set_clear_func(frames, (GDestroyNotify)frame_clear);
	return frames;
}

static void stack_clear(void *data)
{
	struct report_stack *stack = data;

	g_free(stack->heading);
	g_array_unref(stack->frames);
}

static struct report_access access_from(const char *type, const char *address, const char *size)
{
	struct report_access access = {
		.has_address = *address,
		.address = g_ascii_strtoull(address, NULL, 16),
		.size = g_ascii_strtoull(size, NULL, 10),
	};

	if (pattern_matches("(?i)^(read-)?write", type))
		access.type = REPORT_ACCESS_WRITE;
	else if (!g_ascii_strcasecmp(type, "read"))
		access.type = REPORT_ACCESS_READ;
	else if (streq(type, "Free"))
		access.type = REPORT_ACCESS_FREE;
	return access;
}

static enum stack_role role_of(const struct report *report, const char *heading)
{
	if (pattern_matches(RE_KCSAN_ACCESS, heading))
		return report_find_stack(report, STACK_RACE_FIRST) ? STACK_RACE_SECOND
								   : STACK_RACE_FIRST;
	if (pattern_matches("(?i)^(allocated( by|:)|uninit was created|backtrace)", heading))
		return STACK_ALLOCATED;
	if (pattern_matches("(?i)^freed( by|:)", heading))
		return STACK_FREED;
	if (pattern_matches(RE_TRACE_HEADING, heading) && !report_find_stack(report, STACK_CRASH))
		return STACK_CRASH;
	return STACK_OTHER;
}

static void open_stack(struct stack_builder *builder)
{
	struct report_stack stack = {
		.role = role_of(builder->report, builder->heading),
		.heading = g_strdup(builder->heading),
		.frames = builder->rip,
	};
	g_auto(GStrv) side = pattern_groups(RE_KCSAN_ACCESS, builder->heading);

	if (side)
		stack.access = access_from(side[1], side[2], side[3]);
	g_array_append_val(builder->report->stacks, stack);
	builder->rip = frames_new();
	builder->open = true;
}

static void add_line(struct stack_builder *builder, const char *line)
{
	GArray *stacks = builder->report->stacks;
	struct report_frame frame;

	if (!frame_parse(line, &frame)) {
		if (!*line || g_str_has_suffix(line, ":") ||
		    pattern_matches(RE_KCSAN_ACCESS, line)) {
			builder->open = false;
			builder->heading = line;
		}
		return;
	}
	if (frame.exact && !builder->open) {
		g_array_append_val(builder->rip, frame);
		return;
	}
	if (!builder->open)
		open_stack(builder);
	g_array_append_val(g_array_index(stacks, struct report_stack, stacks->len - 1).frames,
			   frame);
}

/** Learn about the faulting access from @line. What an earlier line said stands. */
static void read_access(struct report_access *access, const char *line)
{
	// Each has three groups, some of them empty: type, address and size.
	static const char *const patterns[] = {
		"^(Read|Write) of size (?=\\d+(?: at addr ([0-9a-f]+))?)(\\d+)",
		"^(Free) of addr ([0-9a-f]+)()",
		"^#PF: supervisor (read|write) access()()",
		"^BUG: ().*(?:address:|dereference at|request at) ([0-9a-f]{8,})()",
		"general protection fault, ().* address (0x[0-9a-f]+)()",
		RE_KCSAN_ACCESS,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		g_auto(GStrv) groups = pattern_groups(patterns[i], line);

		if (!groups)
			continue;

		struct report_access found =
			access_from(groups[1], pattern_group(groups, 2), pattern_group(groups, 3));

		access->type = access->type ?: found.type;
		access->size = access->size ?: found.size;
		if (!access->has_address) {
			access->has_address = found.has_address;
			access->address = found.address;
		}
	}
}

static char *read_comm(const char *line)
{
	g_auto(GStrv) groups = pattern_groups(
		" Comm: (.+?) (?:Not tainted|Tainted:|Kdump:)| Comm: (\\S+)|"
		"^INFO: task (.+):\\d+ (?:blocked|can't)|^(?:Read|Write|Free) of .* by task (.+)/\\d+$",
		line);

	return groups ? g_strdup(groups[g_strv_length(groups) - 1]) : NULL;
}

void stacks_parse(struct report *report)
{
	g_auto(GStrv) lines = g_strsplit(report->text, "\n", -1);
	struct stack_builder builder = { .report = report, .heading = "", .rip = frames_new() };

	report->stacks = g_array_new(false, true, sizeof(struct report_stack));
	g_array_set_clear_func(report->stacks, stack_clear);
	for (char **line = lines; *line; line++) {
		add_line(&builder, g_strstrip(*line));
		if (!report->stacks->len)
			read_access(&report->access, *line);
		if (!report->comm)
			report->comm = read_comm(*line);
	}
	if (builder.rip->len && !report->stacks->len) { // the trace itself was lost
		builder.heading = "";
		open_stack(&builder);
	}
	g_array_unref(builder.rip);

	// KMSAN and KFENCE print the stack straight under the headline.
	if (report->stacks->len && !report_find_stack(report, STACK_CRASH)) {
		struct report_stack *first = &g_array_index(report->stacks, struct report_stack, 0);

		if (first->role == STACK_OTHER)
			first->role = STACK_CRASH;
	}
}

const struct report_stack *report_find_stack(const struct report *report, enum stack_role role)
{
	array_each(const struct report_stack, stack, report->stacks)
		if (stack->role == role)
			return stack;
	return NULL;
}
