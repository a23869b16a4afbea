// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/handoff.h"

#include "analysis/history.h"

// A call that polls can sleep hundreds of times, and the last few tell the story.
#define MAX_SLEEPS_OF_CALL 2
// A callback that queues the next one leads a long way back.
#define MAX_QUEUE_DEPTH 2

struct finder {
	const struct run *run;
	const struct sect_event *end;
	const GPtrArray *story;
	GPtrArray *found;
};

static void add(struct finder *finder, const struct sect_event *event)
{
	if (event && event < finder->end && !g_ptr_array_find(finder->found, event, NULL))
		g_ptr_array_add(finder->found, (void *)event);
}

// The last event of the story in the call of @event, or NULL.
static const struct sect_event *last_part(const struct finder *finder,
					  const struct sect_event *event)
{
	const struct sect_event *last = NULL;

	ptr_array_each(const struct sect_event, part, finder->story) {
		if (events_share_call(part, event) && (!last || part > last))
			last = part;
	}
	return last;
}

// Whether another thread has a part in the story between @from and @to.
static bool spans_part(const struct finder *finder, const struct sect_event *from,
		       const struct sect_event *to)
{
	ptr_array_each(const struct sect_event, part, finder->story) {
		if (part->thread != from->thread && part > from && part < (to ?: finder->end))
			return true;
	}
	return false;
}

// kfree_rcu() has no callback of its own, so its object is looked for instead.
static const struct sect_event *deferred_free(const struct run *run, const struct sect_event *freed)
{
	for (size_t i = freed - run->events; freed->kind == SECT_FREE && i--;) {
		const struct sect_event *event = &run->events[i];

		if (event->kind == SECT_ALLOC && event->addr == freed->addr)
			break;
		if (event->kind == SECT_QUEUE && !event->value && event->addr == freed->addr)
			return event;
	}
	return NULL;
}

static void add_origins(struct finder *finder, const struct sect_event *event)
{
	for (int depth = 0; event && depth < MAX_QUEUE_DEPTH; depth++) {
		event = deferred_free(finder->run, event) ?: history_queue(finder->run, event);
		add(finder, event);
	}
}

// The SECT_GRACE_PERIOD whose function @block is in, or else @block itself.
static const struct sect_event *reason_of(const struct run *run, const struct sect_event *block)
{
	const struct sect_event *reason = block;

	for (size_t i = block - run->events; block->stack < run->n_stacks && i--;) {
		const struct sect_event *event = &run->events[i];
		const struct sect_stack *stack = &run->stacks[block->stack];

		if (event->thread != block->thread)
			continue;
		if (event->call != block->call || event->kind == SECT_BLOCK)
			break;
		for (size_t j = 0; event->kind == SECT_GRACE_PERIOD && j < stack->depth; j++) {
			if (stack->frames[j] == event->pc)
				reason = event;
		}
	}
	return reason;
}

// A sleep matters if the story goes on meanwhile, or if one of the story's calls ends it.
static bool add_sleep(struct finder *finder, const struct sect_event *block,
		      const struct sect_event *last)
{
	const struct sect_event *wake = history_wake(finder->run, block);
	const struct sect_event *resumed = history_next(finder->run, block);
	bool woken_in_story = wake && last_part(finder, wake);

	if (!spans_part(finder, block, resumed) && !(woken_in_story && block < last))
		return false;
	add(finder, reason_of(finder->run, block));
	if (woken_in_story && (block < last || spans_part(finder, wake, NULL)))
		add(finder, wake);
	return true;
}

// Those of the call that ends its part in the story with @last.
static void add_waits(struct finder *finder, const struct sect_event *last)
{
	const struct run *run = finder->run;
	const struct sect_event *grace_period = NULL;
	unsigned sleeps = 0;

	for (size_t i = finder->end - run->events; i--;) {
		const struct sect_event *event = &run->events[i];

		if (!events_share_call(event, last))
			continue;
		if (event->kind == SECT_BLOCK && sleeps < MAX_SLEEPS_OF_CALL)
			sleeps += add_sleep(finder, event, last);
		// One may be waited for through another, and the outer one comes first.
		if (event->kind == SECT_GRACE_PERIOD && event < last &&
		    (!grace_period || grace_period == history_next(run, event)))
			grace_period = event;
	}
	add(finder, grace_period);
}

GPtrArray *handoffs_find(const struct run *run, size_t n_happened, const GPtrArray *story)
{
	struct finder finder = { run, &run->events[MIN(n_happened, run->failed_at)], story,
				 g_ptr_array_new() };

	ptr_array_each(const struct sect_event, event, story) {
		add_origins(&finder, event);
		if (event->call != SECT_NO_CALL && event == last_part(&finder, event))
			add_waits(&finder, event);
	}
	return finder.found;
}
