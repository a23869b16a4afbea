// SPDX-License-Identifier: GPL-2.0-or-later
// Vector clocks. A thread's clock changes only where an edge comes in, so one clock serves all its
// events until the next edge. Each has two halves: the first counts only the edges that no timeout
// can break, and the second counts all.
#include "analysis/order.h"

// Past this, edges are left out. Fewer events are then known to be ordered, which is safe.
#define MAX_CLOCK_ENTRIES (32 << 20)

struct epoch {
	uint32_t cause;
	uint32_t grace_period; // one past the latest event known to precede the end of one, or 0
	uint32_t waited; // likewise for the end of a wait that no participant ended
	bool is_programs_doing;
	uint32_t clock[]; // for each thread, one past its last event that precedes this epoch
};

// The events during which a thread was not runnable.
struct sleep {
	uint32_t from, until;
	unsigned ended_by; // a thread, or SECT_NO_THREAD
};

struct order {
	const struct run *run;
	const struct epoch **epoch_of; // by event
	uint16_t *owner_of;
	GPtrArray *epochs;
	GArray **sleeps; // by thread, in order
};

struct builder {
	struct order *order;
	const struct epoch **current; // by thread
	uint32_t *blocked_at; // by thread: its SECT_BLOCK while it sleeps, else ORDER_NO_EVENT
	uint32_t *call_of; // by thread
	unsigned live_tasks;
	GHashTable *queued; // an object's address, to one past its SECT_QUEUE event
	GHashTable *fired; // the objects whose function has run since
	GHashTable *executions; // a work item's address, to one past the thread that ran it last
};

static size_t epoch_bytes(const struct order *order)
{
	return sizeof(struct epoch) + 2 * order->run->n_threads * sizeof(uint32_t);
}

static struct epoch *new_epoch(struct builder *b, unsigned thread)
{
	struct order *order = b->order;

	if (order->epochs->len * order->run->n_threads > MAX_CLOCK_ENTRIES)
		return NULL;

	struct epoch *epoch = g_memdup2(b->current[thread], epoch_bytes(order));

	g_ptr_array_add(order->epochs, epoch);
	b->current[thread] = epoch;
	return epoch;
}

// What @source's thread did before event @end, in the epoch @from, precedes all that @thread does
// next.
static struct epoch *add_edge(struct builder *b, unsigned thread, const struct epoch *from,
			      unsigned source, uint32_t end, bool may_time_out)
{
	size_t n = b->order->run->n_threads;
	struct epoch *to = new_epoch(b, thread);

	if (!to)
		return NULL;
	for (size_t i = may_time_out ? n : 0; i < 2 * n; i++)
		to->clock[i] = MAX(to->clock[i], i % n == source ? end : from->clock[i]);
	to->grace_period = MAX(to->grace_period, from->grace_period);
	to->waited = MAX(to->waited, from->waited);
	return to;
}

static void add_cause(struct builder *b, unsigned thread, uint32_t cause, bool may_time_out)
{
	const struct order *order = b->order;
	struct epoch *epoch = add_edge(b, thread, order->epoch_of[cause], order->owner_of[cause],
				       cause + 1, may_time_out);

	if (!epoch)
		return;
	epoch->cause = cause;
	epoch->is_programs_doing |= order_is_programs_doing(order, cause);
}

static void add_grace_period(struct builder *b, unsigned thread, uint32_t index)
{
	struct epoch *epoch = new_epoch(b, thread);

	if (epoch)
		epoch->grace_period = index + 1;
}

static void add_wait(struct builder *b, unsigned thread, uint32_t index)
{
	struct epoch *epoch = new_epoch(b, thread);

	if (epoch)
		epoch->waited = index + 1;
}

static bool is_handler(const struct run *run, unsigned thread)
{
	return run->threads[thread].kind == SECT_THREAD_SOFTIRQ ||
	       run->threads[thread].kind == SECT_THREAD_HARDIRQ;
}

static void add_sleep(struct builder *b, unsigned thread, struct sleep sleep)
{
	if (sleep.ended_by != SECT_NO_THREAD && is_handler(b->order->run, sleep.ended_by))
		sleep.ended_by = SECT_NO_THREAD;
	g_array_append_val(b->order->sleeps[thread], sleep);
	b->blocked_at[thread] = ORDER_NO_EVENT;
}

// Exits are not traced, so the log lacks the cause of what they leave to do.
static void add_exits(struct builder *b, unsigned thread, uint32_t index)
{
	const struct run *run = b->order->run;

	for (unsigned i = 0; i < run->n_threads; i++)
		if (run->threads[i].kind == SECT_THREAD_TASK && run->threads[i].born < index)
			add_edge(b, thread, b->current[i], i, index, false);
}

// Returns the SECT_QUEUE event of @object, which leads to what @thread does from @index on.
static uint32_t add_deferral(struct builder *b, unsigned thread, uint64_t object, uint32_t index)
{
	uint32_t queued =
		GPOINTER_TO_UINT(g_hash_table_lookup(b->queued, GSIZE_TO_POINTER(object))) - 1;

	add_wait(b, thread, index);
	if (queued == ORDER_NO_EVENT) {
		if (!b->live_tasks)
			add_exits(b, thread, index);
		return queued;
	}
	g_hash_table_add(b->fired, GSIZE_TO_POINTER(object));
	add_cause(b, thread, queued, false);
	if (b->order->run->events[queued].size == SECT_DEFER_RCU)
		add_grace_period(b, thread, index);
	return queued;
}

static void add_birth(struct builder *b, unsigned id)
{
	const struct run *run = b->order->run;
	const struct sect_thread *thread = &run->threads[id];
	unsigned creator = thread->parent;

	b->live_tasks += thread->kind == SECT_THREAD_TASK;
	if (creator != SECT_NO_THREAD)
		add_edge(b, id, b->current[creator], creator, thread->born, false);
	// A kernel thread takes part from its first wake-up on.
	if (thread->dedicated)
		return;
	for (size_t i = thread->born_calls; thread->kind == SECT_THREAD_WORK && i < run->n_calls;
	     i++) {
		if (run->calls[i].thread != id)
			continue;

		void *work = GSIZE_TO_POINTER(run->calls[i].args[2]);
		uint32_t queued = add_deferral(b, id, run->calls[i].args[2], thread->born);
		unsigned last = GPOINTER_TO_UINT(g_hash_table_lookup(b->executions, work));

		// A work item never runs beside itself.
		if (last-- && work && run->threads[last].function == thread->function)
			add_edge(b, id, b->current[last], last, thread->born, false);
		g_hash_table_insert(b->executions, work, GUINT_TO_POINTER(id + 1));
		creator = queued == ORDER_NO_EVENT ? SECT_NO_THREAD : b->order->owner_of[queued];
		break;
	}
	add_sleep(b, id, (struct sleep){ 0, thread->born, creator });
}

static void add_wake(struct builder *b, uint32_t index)
{
	const struct sect_event *events = b->order->run->events;
	unsigned woken = events[index].value;
	uint32_t blocked = b->blocked_at[woken];

	if (b->order->run->threads[woken].dedicated && !b->order->sleeps[woken]->len &&
	    blocked == ORDER_NO_EVENT) {
		add_sleep(b, woken, (struct sleep){ 0, index + 1, b->order->owner_of[index] });
		add_cause(b, woken, index, false);
	}
	if (blocked == ORDER_NO_EVENT)
		return;

	uint64_t timeout_ns = events[blocked].value;

	add_sleep(b, woken, (struct sleep){ blocked + 1, index + 1, b->order->owner_of[index] });
	if (!events[blocked].addr)
		add_cause(b, woken, index,
			  timeout_ns && timeout_ns <= ORDER_LONGEST_TIMEOUT_MS * 1000000ULL);
}

// A timer that is armed again while it is pending would have fired without that.
static void add_queue(struct builder *b, uint32_t index)
{
	const struct sect_event *event = &b->order->run->events[index];
	void *object = GSIZE_TO_POINTER(event->addr);

	if (g_hash_table_remove(b->fired, object) || event->size == SECT_DEFER_RCU ||
	    !g_hash_table_contains(b->queued, object))
		g_hash_table_insert(b->queued, object, GUINT_TO_POINTER(index + 1));
}

static bool is_freed_after_grace_period(const struct builder *b, const struct sect_event *event)
{
	gsize queued =
		GPOINTER_TO_SIZE(g_hash_table_lookup(b->queued, GSIZE_TO_POINTER(event->addr)));
	const struct sect_event *queue = queued ? &b->order->run->events[queued - 1] : NULL;

	return queue && queue->size == SECT_DEFER_RCU && !queue->value &&
	       !g_hash_table_contains(b->fired, GSIZE_TO_POINTER(event->addr));
}

static unsigned find_owner(const struct run *run, const struct sect_event *event, unsigned running)
{
	const struct sect_call *call =
		event->call == SECT_NO_CALL ? NULL : &run->calls[event->call];

	return call && call->nr == SECT_CALL_SOFTIRQ && !call->args[1] && running != SECT_NO_THREAD
		       ? running
		       : event->thread;
}

static void add_event(struct builder *b, uint32_t index, unsigned thread)
{
	struct order *order = b->order;
	const struct sect_event *event = &order->run->events[index];

	if (b->blocked_at[thread] != ORDER_NO_EVENT) {
		add_sleep(b, thread,
			  (struct sleep){ b->blocked_at[thread] + 1, index, SECT_NO_THREAD });
		add_wait(b, thread, index);
	}
	// Each call of a handler starts afresh.
	if (is_handler(order->run, thread) && event->call != b->call_of[thread]) {
		b->call_of[thread] = event->call;
		b->current[thread] = order->epochs->pdata[0];
		if (event->call != SECT_NO_CALL)
			add_deferral(b, thread, order->run->calls[event->call].args[2], index);
	}
	if (event->kind == SECT_FREE && is_freed_after_grace_period(b, event))
		add_deferral(b, thread, event->addr, index);
	order->epoch_of[index] = b->current[thread];
	order->owner_of[index] = thread;
	if (event->kind == SECT_BLOCK)
		b->blocked_at[thread] = index;
	else if (event->kind == SECT_EXIT)
		b->live_tasks -= order->run->threads[thread].kind == SECT_THREAD_TASK;
	else if (event->kind == SECT_WAKE)
		add_wake(b, index);
	else if (event->kind == SECT_QUEUE)
		add_queue(b, index);
	else if (event->kind == SECT_GRACE_PERIOD)
		add_grace_period(b, thread, index);
}

static void build(struct builder *b)
{
	const struct run *run = b->order->run;
	unsigned born = 0, running[2] = { SECT_NO_THREAD, SECT_NO_THREAD }; // by CPU

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		for (; born < run->n_threads && run->threads[born].born <= i; born++)
			add_birth(b, born);
		add_event(b, i, find_owner(run, event, running[event_cpu(event)]));
		if (!is_handler(run, event->thread))
			running[event_cpu(event)] =
				event->kind == SECT_BLOCK || event->kind == SECT_EXIT
					? SECT_NO_THREAD
					: event->thread;
	}
	for (unsigned i = 0; i < run->n_threads; i++)
		if (b->blocked_at[i] != ORDER_NO_EVENT)
			add_sleep(
				b, i,
				(struct sleep){ b->blocked_at[i] + 1, UINT32_MAX, SECT_NO_THREAD });
}

struct order *order_create(const struct run *run)
{
	struct order *order = g_new(struct order, 1);
	g_autofree const struct epoch **current = g_new(const struct epoch *, run->n_threads);
	g_autofree uint32_t *blocked_at = g_new(uint32_t, run->n_threads);
	g_autofree uint32_t *call_of = g_new(uint32_t, run->n_threads);
	g_autoptr(GHashTable) queued = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) executions = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) fired = g_hash_table_new(NULL, NULL);

	*order = (struct order){ run, g_new(const struct epoch *, run->n_events),
				 g_new(uint16_t, run->n_events),
				 g_ptr_array_new_with_free_func(g_free),
				 g_new(GArray *, run->n_threads) };

	struct epoch *first = g_malloc0(epoch_bytes(order));

	first->cause = ORDER_NO_EVENT;
	g_ptr_array_add(order->epochs, first);
	for (size_t i = 0; i < run->n_threads; i++) {
		current[i] = first;
		blocked_at[i] = ORDER_NO_EVENT;
		call_of[i] = SECT_NO_CALL;
		order->sleeps[i] = g_array_new(FALSE, FALSE, sizeof(struct sleep));
	}
	build(&(struct builder){ order, current, blocked_at, call_of, 0, queued, fired,
				 executions });
	return order;
}

void order_destroy(struct order *order)
{
	if (!order)
		return;
	for (size_t i = 0; i < order->run->n_threads; i++)
		g_array_unref(order->sleeps[i]);
	g_free(order->sleeps);
	g_ptr_array_unref(order->epochs);
	g_free(order->owner_of);
	g_free(order->epoch_of);
	g_free(order);
}

static bool precedes(const struct order *order, uint32_t a, uint32_t b, size_t half)
{
	const struct run *run = order->run;
	unsigned thread = order->owner_of[a];
	uint32_t end = thread == order->owner_of[b]
			       ? b + 1
			       : order->epoch_of[b]->clock[half * run->n_threads + thread];

	return a < b && a < end &&
	       (!is_handler(run, thread) || run->events[a].call == run->events[end - 1].call);
}

bool order_precedes(const struct order *order, uint32_t a, uint32_t b)
{
	return precedes(order, a, b, 0);
}

bool order_precedes_in_time(const struct order *order, uint32_t a, uint32_t b)
{
	return precedes(order, a, b, 1);
}

uint32_t order_cause(const struct order *order, uint32_t event)
{
	return order->epoch_of[event]->cause;
}

bool order_follows_grace_period(const struct order *order, uint32_t event, uint32_t since)
{
	return order->epoch_of[event]->grace_period > since;
}

bool order_may_have_waited(const struct order *order, uint32_t event, uint32_t since)
{
	return order->epoch_of[event]->waited > since;
}

bool order_is_programs_doing(const struct order *order, uint32_t event)
{
	return order->run->threads[order->owner_of[event]].kind == SECT_THREAD_TASK ||
	       order->epoch_of[event]->is_programs_doing;
}

unsigned order_owner(const struct order *order, uint32_t event)
{
	return order->owner_of[event];
}

static int compare_to_sleep(const void *key, const void *element)
{
	uint32_t position = *(const uint32_t *)key;
	const struct sleep *sleep = element;

	return position < sleep->from ? -1 : position >= sleep->until;
}

unsigned order_enabler(const struct order *order, unsigned thread, uint32_t position)
{
	// A thread may sleep again before it wakes another, so the chain can be a circle.
	for (size_t steps = 0; steps < order->run->n_threads; steps++) {
		if (thread == SECT_NO_THREAD || is_handler(order->run, thread))
			break;

		const GArray *sleeps = order->sleeps[thread];
		const struct sleep *sleep = sleeps->len
						    ? bsearch(&position, sleeps->data, sleeps->len,
							      sizeof(*sleep), compare_to_sleep)
						    : NULL;

		if (!sleep)
			return thread;
		thread = sleep->ended_by;
	}
	return SECT_NO_THREAD;
}
