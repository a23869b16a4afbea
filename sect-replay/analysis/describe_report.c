// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/describe.h"
#include "report/report.h"

// Static functions can share a name. The size that the kernel printed usually tells them apart;
// it runs up to the next symbol, so it may include padding.
static const struct symbol *symbol_of(struct symtab *st, const struct report_frame *frame)
{
	enum {
		MAX_PADDING = 64
	};
	g_autoptr(GPtrArray) symbols = symtab_lookup(st, frame->symbol);
	const struct symbol *found = NULL;

	ptr_array_each(const struct symbol, symbol, symbols) {
		if (symbols->len > 1 && frame->size - symbol->size >= MAX_PADDING)
			continue;
		if (found)
			return NULL;
		found = symbol;
	}
	return found && frame->size && frame->offset <= found->size ? found : NULL;
}

static const struct inline_chain *chain_of(struct symtab *st, const struct report_frame *frame)
{
	const struct symbol *symbol = symbol_of(st, frame);

	return symbol ? symtab_locate(st, symbol->address + frame->offset - !frame->exact) : NULL;
}

const struct inline_chain *report_chain_at(struct symtab *st, const struct report *report,
					   size_t depth)
{
	const struct report_stack *stack = report_find_stack(report, STACK_CRASH);
	bool started = false;

	if (!stack)
		return NULL;
	array_each(struct report_frame, frame, stack->frames) {
		started |= frame->exact || !report_is_helper(frame->function);

		const struct inline_chain *chain = started ? chain_of(st, frame) : NULL;

		if (chain && !depth--)
			return chain;
	}
	return NULL;
}

static void locate_frame(void *st, const struct report_frame *frame, GArray *sources)
{
	const struct inline_chain *chain = chain_of(st, frame);

	for (size_t i = 0; chain && i < chain->n_frames && chain->frames[0].file; i++) {
		const struct source_frame *at = &chain->frames[i];
		struct report_source source = { at->function, at->file ?: "?", at->line };

		g_array_append_val(sources, source);
	}
}

char *describe_report(struct symtab *st, const struct report *report)
{
	return st ? report_symbolize(report, locate_frame, st) : g_strdup(report->text);
}

const struct sect_event *run_faulting_access(const struct run *run)
{
	if (!run->report || !run->report->access.has_address || run->failed_at >= run->n_events)
		return NULL;

	unsigned thread = run->events[run->failed_at].thread;

	for (size_t i = run->failed_at; i--;) {
		const struct sect_event *event = &run->events[i];

		if (event->thread == thread && event_is_access(event) && event->size)
			return run->report->access.address - event->addr < event->size ? event
										       : NULL;
	}
	return NULL;
}
