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

static void locate_frame(void *st, const struct report_frame *frame, GArray *sources)
{
	const struct symbol *symbol = symbol_of(st, frame);

	if (!symbol)
		return;

	const struct inline_chain *chain =
		symtab_locate(st, symbol->address + frame->offset - !frame->exact);

	for (size_t i = 0; i < chain->n_frames && chain->frames[0].file; i++) {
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

		if (event->thread == thread && event_is_access(event))
			return run->report->access.address - event->addr < event->size ? event
										       : NULL;
	}
	return NULL;
}
