// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/subject.h"

#include "report/report.h"

// Each of these lists holds the beginnings of paths.
static const char *const container_files[] = {
	"include/linux/idr.h",
	"include/linux/maple_tree.h",
	"include/linux/radix-",
	"include/linux/rhashtable",
	"include/linux/xarray.h",
	"lib/assoc_array.c",
	"lib/idr.c",
	"lib/maple_tree.c",
	"lib/radix-tree.c",
	"lib/rhashtable.c",
	"lib/xarray.c",
	NULL,
};

static const char *const allocator_files[] = {
	"mm/fail",   "mm/mempool.c", "mm/page_alloc.c", "mm/percpu", "mm/slab",
	"mm/slub.c", "mm/swap.c",    "mm/vmalloc.c",    NULL,
};

static const char *const service_files[] = {
	"include/linux/wait",
	"kernel/rcu/",
	"kernel/sched/completion.c",
	"kernel/sched/swait.c",
	"kernel/sched/wait",
	"lib/",
	"mm/util.c",
	NULL,
};

// Every thread that sleeps, wakes another or defers work is in one of these.
static const char *const sync_files[] = {
	"include/linux/hrtimer.h",
	"include/linux/workqueue.h",
	"include/trace/",
	"kernel/workqueue.c",
	"kernel/sched/",
	"kernel/time/hrtimer.c",
	"kernel/time/sleep_timeout.c",
	"kernel/time/timer.c",
	NULL,
};

// Those that run a callback, beside the ones that frame_is_entry() knows.
static const char *const dispatchers[] = {
	"call_timer_fn",
	"__run_hrtimer",
	"kthread",
	NULL,
};

static bool is_in(const struct source_frame *frame, const char *const *prefixes)
{
	for (; frame->file && *prefixes; prefixes++) {
		if (g_str_has_prefix(frame->file, *prefixes))
			return true;
	}
	return false;
}

static bool is_library(const struct source_frame *frame, bool syncs)
{
	return frame_is_helper(frame) || is_in(frame, container_files) ||
	       is_in(frame, service_files) || (syncs && is_in(frame, sync_files));
}

static const struct source_frame *real_function(const struct inline_chain *chain)
{
	return &chain->frames[chain->n_frames - 1];
}

static bool is_sync(const struct run *run, const struct sect_event *event)
{
	return event->kind == SECT_BLOCK || event->kind == SECT_WAKE || event->kind == SECT_QUEUE ||
	       (event->kind == SECT_REPORT && run->report && run->report->kind == REPORT_HANG);
}

static bool is_outermost(const struct source_frame *frame)
{
	return frame_is_entry(frame) || g_strv_contains(dispatchers, frame->function);
}

// How many of @stack's frames are an allocator's, or in what it calls, such as the charging code.
static unsigned allocator_depth(const GArray *stack)
{
	const struct source_frame *frames = (void *)stack->data;
	unsigned depth = 0;

	for (unsigned i = 0; i < stack->len && !is_outermost(&frames[i]); i++) {
		if (is_in(&frames[i], allocator_files))
			depth = i + 1;
	}
	return depth;
}

const struct source_frame *subject_frame(struct symtab *st, const struct run *run,
					 const struct sect_event *event)
{
	const struct source_frame *shown = describe_frame(st, run, event);
	g_autoptr(GArray) stack = describe_stack(st, run, event);
	bool syncs = is_sync(run, event);

	for (unsigned i = allocator_depth(stack); i < stack->len; i++) {
		const struct source_frame *copy = &g_array_index(stack, struct source_frame, i);
		const struct inline_chain *chain = symtab_locate(st, copy->address);

		// Anything may be inlined into a library's function, and is then a part of it.
		if (is_library(copy, syncs) || is_library(real_function(chain), syncs) ||
		    (copy->inlined && !copy->line))
			continue;
		if (is_outermost(copy))
			break;
		for (size_t at = 0; at < chain->n_frames; at++) {
			if (frames_are_same(&chain->frames[at], copy))
				return &chain->frames[at];
		}
	}
	return shown;
}

char *subject_place(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	const struct source_frame *frame = subject_frame(st, run, event);

	return frame ? describe_location(frame) : describe_place(st, run, event);
}

bool event_is_in_container(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	const struct source_frame *frame = describe_frame(st, run, event);

	return frame && is_in(frame, container_files);
}

bool event_is_in_allocator(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	if (event->kind == SECT_FREE)
		return false;

	g_autoptr(GArray) stack = describe_stack(st, run, event);

	// That stack lacks the allocator's frames where they are the innermost.
	return allocator_depth(stack) ||
	       is_in(real_function(symtab_locate_call(st, text_address(event->pc))),
		     allocator_files);
}
