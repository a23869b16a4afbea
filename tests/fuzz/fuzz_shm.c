// SPDX-License-Identifier: GPL-2.0-or-later
// A guest with a corrupted kernel can leave anything in the shared memory. Whatever is accepted
// must be safe to analyse.
#include "analysis/describe.h"
#include "analysis/missing.h"
#include "run/wire.h"
#include "search/plan.h"
#include "search/scope.h"
#include "vm/vm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

struct input {
	const uint8_t *at, *end;
};

static unsigned take(struct input *in)
{
	return in->at < in->end ? *in->at++ : 0;
}

// A byte a field: random words would never be indexes that are in range.
static uint32_t take_index(struct input *in, uint32_t none)
{
	unsigned byte = take(in);

	return byte == 0xff ? none : byte;
}

static struct sect_event take_event(struct input *in)
{
	struct sect_event event = { .addr = -(uint64_t)take(in) };

	event.size = take_index(in, UINT32_MAX);
	event.key = event.pc = take(in);
	event.call = take_index(in, SECT_NO_CALL);
	event.thread = take(in);
	event.kind = take(in);
	event.flags = take(in);
	return event;
}

static void fill_participants(struct sect_shm *shm, struct input *in)
{
	for (unsigned i = 0; i < shm->status.n_threads; i++) {
		struct sect_thread *thread = &shm->threads[i];

		thread->task = thread->name = take(in);
		thread->parent = take_index(in, SECT_NO_THREAD);
		thread->process = take(in);
		thread->ordinal = take(in);
		thread->born = take(in);
		thread->born_calls = take(in);
		thread->kind = take(in);
	}
	for (unsigned i = 0; i < shm->status.n_calls; i++) {
		struct sect_call *call = &shm->calls[i];

		call->nr = take_index(in, SECT_CALL_WORK);
		call->thread = take(in);
		call->result = (int8_t)take(in);
		call->args[3] = call->args[0] = take(in);
		call->time_ns = (uint64_t)take(in) << 20;
		call->begin = take(in);
		call->end = take(in);
		call->flags = take(in);
	}
}

static void fill(struct sect_shm *shm, struct input *in)
{
	struct sect_status *status = &shm->status;

	status->end = take(in);
	status->n_stacks = 1;
	status->n_threads = take(in) % 8;
	status->n_calls = take(in) % 32;
	status->n_events = take(in) % 64;
	status->n_switches = take(in) % 8;
	fill_participants(shm, in);
	for (unsigned i = 0; i < status->n_events; i++)
		shm->events[i] = take_event(in);
	for (unsigned i = 0; i < status->n_switches; i++) {
		struct sect_switch *sw = &shm->switches[i];

		sw->at = take_event(in);
		sw->index = take(in);
		sw->to = take_index(in, SECT_NO_THREAD);
		sw->wanted = take_index(in, SECT_NO_THREAD);
		sw->reason = take(in);
		sw->decided = take(in);
	}
	shm->console.length = MIN((size_t)(in->end - in->at), sizeof(shm->console.bytes));
	memcpy(shm->console.bytes, in->at, shm->console.length);
}

static void analyse(struct run *run)
{
	g_autoptr(program) program = program_new(PROGRAM_BINARY, "p");
	g_autoptr(coverage) coverage = coverage_create(NULL);
	g_autoptr(plan) plan = plan_create(&(struct plan_opts){
		coverage, .max_preemptions = 2, .go_on = true, .blind = true, .two_cpus = true });
	g_autoptr(order) order = order_create(run);
	g_autoptr(GArray) backtracks =
		stage_find_backtracks(STAGE_THREAD_SETUP - run->n_calls % STAGES, run, order, NULL);

	coverage_add(coverage, run, backtracks);
	plan_learn(plan, queue_take(plan_queue(plan)),
		   &(struct analysed_run){ run, order, backtracks });
	scopes_from_probe(run, program, 0);
	g_free(missing_reason(run, NULL));
	g_free(run_trouble(run));
	for (size_t i = 0; i < run->n_switches; i++)
		g_free(describe_place(NULL, run, &run->switches[i].at));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	static struct vm *vm;

	if (!vm && vm_create(&vm))
		g_error("no window");
	fill(vm_shm(vm), &(struct input){ data, data + len });

	g_autoptr(run) run = wire_read_run(vm_shm(vm), SECT_END_RUNNING);

	analyse(run);
	return 0;
}
