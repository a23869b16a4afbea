// SPDX-License-Identifier: GPL-2.0-or-later
// Writing the log, and giving each event its place. No table here is cleared between runs, since
// under emulation that would cost more than a short run does.
#include <linux/ktime.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "state.h"

#define VISIT_SLOTS (1 << 18) // to probe a USB device takes over 60,000
#define VISIT_PROBES 256
#define STACK_SLOTS (2 * SECT_MAX_STACKS)
#define CALL_SLOTS 512
#define HOOK_FRAMES 8 // at most so many lie between here and the observed function

// How often a call has been at a site. The entry is free once that call is over.
static struct visit {
	u64 site;
	u32 call_serial;
	u32 count : 22, thread : 10;
} visits[VISIT_SLOTS];

// A slot is in use if the stack that it names points back at it.
static u32 stack_in_slot[STACK_SLOTS];
static u32 slot_of_stack[SECT_MAX_STACKS];
static u16 occurrences[SECT_MAX_THREADS][CALL_SLOTS];
static u32 call_serial;

struct sect_context sect_contexts[SECT_MAX_THREADS];

void sect_stop_here(void);
noinline void sect_stop_here(void)
{
	barrier();
}

static noinline void sect_go_on(void)
{
	barrier();
}

static void (*volatile const stops[2])(void) = { sect_go_on, sect_stop_here };

u64 sect_now_ns(void)
{
	return ktime_get_mono_fast_ns() - sect_run.began_ns;
}

void sect_log_reset(void)
{
	struct sect_status *status = &sect_shm->status;

	for (u32 i = 0; i < status->n_threads; i++)
		sect_contexts[i].call_serial = 0;
	*status =
		(struct sect_status){ .number = status->number, .wait_status = -1, .n_stacks = 1 };
	sect_shm->stacks[0] = (struct sect_stack){};
}

struct frame {
	const struct frame *caller;
	unsigned long ip;
};

// Entry code marks a frame that holds saved registers by setting its low bit.
static bool is_entry(const struct frame *frame)
{
	return (unsigned long)frame & 1;
}

static const struct frame *next_frame(const struct frame *frame)
{
	const struct frame *next = frame->caller;

	return !is_entry(next) && next > frame && (void *)next < (void *)frame + THREAD_SIZE ? next
											     : NULL;
}

// Collect the callers of the function that holds @ip. False if an interrupt entry is below them.
static bool walk_stack(struct sect_stack *stack, unsigned long ip)
{
	const struct frame *frame = __builtin_frame_address(0), *next;
	u64 hash = 0;
	u32 depth = 0;

	for (int i = 0; frame->ip != ip && i < HOOK_FRAMES && (next = next_frame(frame)); i++)
		frame = next;
	while (depth < SECT_STACK_DEPTH && (next = next_frame(frame))) {
		frame = next;
		stack->frames[depth++] = frame->ip;
		hash = (hash ^ (u32)frame->ip) * 0x9e3779b97f4a7c15ULL + (hash >> 32);
	}
	stack->depth = depth;
	stack->hash = hash;
	// A kernel thread's stack ends in a marked frame too, at its very top.
	return !is_entry(frame->caller) || depth == SECT_STACK_DEPTH ||
	       (void *)frame->caller - 1 == task_pt_regs(current);
}

// The stack to intern is the one just past the table's end.
static u32 intern_stack(void)
{
	u32 count = sect_shm->status.n_stacks;
	u64 hash = sect_shm->stacks[count].hash;

	for (u32 slot = hash >> 40;; slot++) {
		u32 id = stack_in_slot[slot %= STACK_SLOTS];

		if (id && id < count && slot_of_stack[id] == slot) {
			if (sect_shm->stacks[id].hash == hash)
				return id;
			continue;
		}
		if (count == SECT_MAX_STACKS - 1)
			sect_run_abandon(SECT_END_LOG_FULL);
		stack_in_slot[slot] = count;
		slot_of_stack[count] = slot;
		return sect_shm->status.n_stacks++;
	}
}

// A call that ends frees entries in the middle of other calls' probe sequences. Those count on
// from a free slot, at worst from 0 again, so the table is kept sparse enough to make that rare.
static u32 count_visit(const struct sect_context *context, u64 site)
{
	struct visit *vacant = NULL;

	for (u32 i = 0; i < VISIT_PROBES; i++) {
		struct visit *visit = &visits[(site + i) % VISIT_SLOTS];

		if (visit->site == site && visit->call_serial == context->call_serial)
			return ++visit->count;
		if (!vacant && (!visit->call_serial ||
				visit->call_serial != sect_contexts[visit->thread].call_serial))
			vacant = visit;
		if (vacant && i >= 3)
			break;
	}
	if (!vacant)
		sect_run_abandon(SECT_END_LOG_FULL);
	*vacant = (struct visit){ site, context->call_serial, 0, context->thread };
	return 0;
}

bool sect_locate(struct sect_context *context, struct sect_event *event, unsigned long ip)
{
	u64 site = (u64)event->kind << 32 | (u32)ip;

	sect_carry_on(context);
	context->spinning = false;
	if (ip) {
		struct sect_stack *stack = &sect_shm->stacks[sect_shm->status.n_stacks];

		// The edges of an interrupt look like task context, and are none of the task's
		// doing.
		if (!walk_stack(stack, ip) && in_task() && event->flags & SECT_ATOMIC &&
		    event->kind != SECT_REPORT && !(sect_run.scope.flags & SECT_SCOPE_WIDE))
			return false;
		site += stack->hash * 31;
		event->stack = intern_stack();
	}
	site = sect_mix(context->call_key, site);
	event->pc = ip;
	event->thread = context->thread;
	event->call = context->call;
	event->nth = count_visit(context, site);
	event->key = (site + 0x9e3779b97f4a7c15ULL * event->nth) ?: 1;
	return true;
}

static void read_value(struct sect_event *event)
{
	void *addr = (void *)event->addr;
	u64 value = 0;

	if (event->addr < PAGE_OFFSET || event->addr >= MODULES_END)
		return;
	if (event->size == 8)
		__get_kernel_nofault(&value, addr, u64, fault);
	else if (event->size == 4)
		__get_kernel_nofault(&value, addr, u32, fault);
	else if (event->size == 2)
		__get_kernel_nofault(&value, addr, u16, fault);
	else if (event->size == 1)
		__get_kernel_nofault(&value, addr, u8, fault);
	else
		return;
	event->value = value;
	event->flags |= SECT_HAS_VALUE;
fault:
	return;
}

void sect_log_settle(struct sect_context *context)
{
	if (context->last_write)
		read_value(context->last_write);
	context->last_write = NULL;
}

void sect_log_event(struct sect_context *context, const struct sect_event *event)
{
	u32 index = sect_shm->status.n_events;
	struct sect_event *entry = &sect_shm->events[index];

	if (!sect_run.open)
		return;
	if (index == SECT_MAX_EVENTS)
		sect_run_abandon(SECT_END_LOG_FULL);
	*entry = *event;
	entry->flags |= sect_cpu ? SECT_ON_CPU1 : 0;
	if (event->kind == SECT_READ)
		read_value(entry);
	else if (event->kind == SECT_WRITE)
		context->last_write = entry;
	sect_shm->status.n_events++;
	stops[index == READ_ONCE(sect_shm->stop_at)]();
}

struct sect_context *sect_log_thread(u64 name, enum sect_thread_kind kind, struct task_struct *task)
{
	struct sect_status *status = &sect_shm->status;
	u16 id = status->n_threads;

	if (id == SECT_MAX_THREADS)
		sect_run_abandon(SECT_END_TOO_MANY_THREADS);
	sect_shm->threads[id] = (struct sect_thread){
		.name = name,
		.task = (unsigned long)task,
		.pid = task ? task->pid : 0,
		.parent = SECT_NO_THREAD,
		.process = id,
		.born = status->n_events,
		.born_calls = status->n_calls,
		.kind = kind,
	};
	status->n_threads++;
	sect_contexts[id] = (struct sect_context){
		.thread = id, .call = SECT_NO_CALL, .call_key = name, .call_serial = ++call_serial
	};
	for (int i = 0; i < CALL_SLOTS / 4; i++)
		WRITE_ONCE(((u64 *)occurrences[id])[i], 0);
	if (task)
		sect_task(task)->dsq = SECT_DSQ(sect_run.number, id);
	sect_ask(&(struct sect_point){
		.op = SECT_OP_BORN, .key = name, .thread = id, .kind = kind });
	return &sect_contexts[id];
}

struct sect_call *sect_log_call(struct sect_context *context, unsigned int nr, u64 arg)
{
	struct sect_status *status = &sect_shm->status;
	struct sect_call *call = &sect_shm->calls[status->n_calls];
	// Pseudo calls share the last slots with numbers that no kernel has yet.
	u32 slot = nr >= SECT_CALL_WORK ? CALL_SLOTS - 1 - (nr - SECT_CALL_WORK) : nr % CALL_SLOTS;

	if (status->n_calls == SECT_MAX_CALLS)
		sect_run_abandon(SECT_END_LOG_FULL);
	*call = (struct sect_call){
		.args[0] = arg,
		.time_ns = sect_now_ns(),
		.begin = status->n_events,
		.occurrence = occurrences[context->thread][slot]++,
		.nr = nr,
		.thread = context->thread,
	};
	sect_log_settle(context);
	context->timeout_ns = 0;
	context->call = status->n_calls++;
	context->call_serial = ++call_serial;
	context->call_key =
		sect_mix(sect_shm->threads[context->thread].name, (u64)nr << 32 | call->occurrence);
	return call;
}

void sect_log_return(struct sect_context *context, s64 result)
{
	struct sect_call *call = &sect_shm->calls[context->call];

	sect_log_settle(context);
	call->result = result;
	call->end = sect_shm->status.n_events;
	call->flags |= SECT_CALL_DONE;
}
