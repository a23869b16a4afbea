// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim.h"

#include <sys/syscall.h>

#include "bpf/policy.h"
#include "run/fail_on.h"

#define CELL_ADDRESS 0xffff888000000000ULL
#define CELL_STRIDE 4096
#define MAX_EVENTS (SIM_THREADS * (8 * SIM_STEPS + 8))

static struct policy the_policy;

static inline struct policy *policy_state(void)
{
	return &the_policy;
}

static __u64 no_time(void)
{
	return 0;
}

struct thread {
	int step; // -1 before its call
	bool resumed; // from a park at that step
	bool done, asleep;
	unsigned blocks;
	bool is_woken;
	int waits_for; // a cell, or -1
};

struct machine {
	const struct sim_program *program;
	struct run *run;
	uint64_t cells[SIM_CELLS];
	struct thread threads[SIM_THREADS];
};

struct sim {
	struct runner runner;
	const struct sim_program *program;
	struct run *runs[];
};

static uint32_t intern_stack(struct run *run, uint32_t caller)
{
	for (size_t i = 0; i < run->n_stacks; i++)
		if (run->stacks[i].frames[0] == caller)
			return i;
	run->stacks = g_renew(struct sect_stack, run->stacks, run->n_stacks + 1);
	run->stacks[run->n_stacks] = (struct sect_stack){ caller, 1, { caller } };
	return run->n_stacks++;
}

static struct sect_event event_at(const struct machine *m, unsigned id, enum sect_event_kind kind)
{
	int index = m->threads[id].step;
	struct sect_event event = {
		.key = sect_mix(m->run->threads[id].name, (uint64_t)(index + 1) << 8 | kind),
		.call = id,
		.thread = id,
		.kind = kind,
		.flags = SECT_PREEMPTIBLE,
	};

	if (index < 0 || kind == SECT_EXIT)
		return event;

	const struct sim_step *step = &m->program->threads[id][index];

	event.pc = step->pc ?: sim_pc(id, index);
	event.stack = step->caller ? intern_stack(m->run, step->caller) : 0;
	event.addr = CELL_ADDRESS + (uint64_t)CELL_STRIDE * step->cell;
	event.size = kind <= SECT_FREE ? 8 : SECT_LOCK_MUTEX;
	event.flags = step->atomic ? SECT_ATOMIC : SECT_PREEMPTIBLE;
	event.flags |= step->in_rcu ? SECT_IN_RCU : 0;
	return event;
}

static void log_event(struct machine *m, struct sect_event event)
{
	m->run->events[m->run->n_events++] = event;
}

// Returns whether the thread leaves the CPU.
static bool ask(struct machine *m, struct sect_event *event)
{
	struct sect_point point = { event->key, event->addr, event->size, event->thread,
				    event->kind };
	bool is_point = event->kind <= SECT_LEAVE;
	struct run *run = m->run;

	policy_decide(&point, no_time);
	event->flags |= point.contended ? SECT_CONTENDED : 0;
	if (is_point && point.verdict != SECT_SWITCH)
		return false;
	if (!is_point)
		log_event(m, *event);
	run->switches[run->n_switches++] = (struct sect_switch){
		.at = *event,
		.index = run->n_events,
		.to = SECT_NO_THREAD,
		.wanted = point.to ? point.to - 1 : SECT_NO_THREAD,
		.reason = is_point                   ? SECT_SWITCH_PREEMPT
			  : event->kind == SECT_EXIT ? SECT_SWITCH_EXIT
						     : SECT_SWITCH_BLOCK,
		.decided = point.verdict == SECT_SWITCH,
	};
	return true;
}

static bool is_parked_at(struct machine *m, struct sect_event *event)
{
	struct thread *thread = &m->threads[event->thread];

	thread->resumed = !thread->resumed && event_is_switchable(event) && ask(m, event);
	if (thread->resumed)
		policy_enqueue(event->thread);
	return thread->resumed;
}

static void finish(struct machine *m, unsigned id)
{
	struct sect_event event = event_at(m, id, SECT_EXIT);

	m->threads[id].done = true;
	m->run->calls[id].end = m->run->n_events;
	m->run->calls[id].flags |= SECT_CALL_DONE;
	ask(m, &event);
}

static bool lock(struct machine *m, unsigned id, unsigned cell)
{
	struct sect_event event = event_at(m, id, SECT_LOCK);

	if (m->threads[id].waits_for < 0) {
		if (is_parked_at(m, &event))
			return false;
		log_event(m, event);
	}
	m->threads[id].waits_for = m->cells[cell] ? (int)cell : -1;
	event = event_at(m, id, m->cells[cell] ? SECT_BLOCK : SECT_ACQUIRED);
	if (m->cells[cell]) {
		event.key += m->threads[id].blocks++;
		m->threads[id].is_woken = false;
		return !ask(m, &event);
	}
	m->cells[cell] = 1;
	log_event(m, event);
	return true;
}

static void wake_all(struct machine *m, unsigned id, unsigned cell)
{
	for (unsigned other = 0; other < m->run->n_threads; other++) {
		if (m->threads[other].waits_for != (int)cell || m->threads[other].is_woken)
			continue;

		struct sect_event event = event_at(m, id, SECT_WAKE);

		event.value = other;
		log_event(m, event);
		m->threads[other].is_woken = true;
		policy_enqueue(other);
	}
}

static void unlock(struct machine *m, unsigned id, unsigned cell)
{
	log_event(m, event_at(m, id, SECT_UNLOCK));
	m->cells[cell] = 0;
	wake_all(m, id, cell);
}

static bool wait_for(struct machine *m, unsigned id, unsigned cell)
{
	struct thread *thread = &m->threads[id];
	struct sect_event event = event_at(m, id, SECT_READ);

	event.key += thread->blocks;
	thread->waits_for = -1;
	if (is_parked_at(m, &event))
		return false;
	event.value = m->cells[cell];
	event.flags |= SECT_HAS_VALUE;
	log_event(m, event);
	if (event.value)
		return true;
	event = event_at(m, id, SECT_BLOCK);
	event.addr = 0;
	event.key += thread->blocks++;
	thread->waits_for = (int)cell;
	thread->is_woken = false;
	return !ask(m, &event);
}

static bool touch(struct machine *m, unsigned id, const struct sim_step *step)
{
	bool writes = step->op == SIM_STORE || step->op == SIM_POST;
	struct sect_event event = event_at(m, id,
					   step->op == SIM_FREE ? SECT_FREE
					   : writes             ? SECT_WRITE
								: SECT_READ);

	if (!step->hidden && is_parked_at(m, &event))
		return false;
	if (event.kind != SECT_READ)
		m->cells[step->cell] = writes ? step->value : SIM_FREED;
	event.value = m->cells[step->cell];
	event.flags |= SECT_HAS_VALUE;
	if (!step->hidden)
		log_event(m, event);
	if (step->op == SIM_POST)
		wake_all(m, id, step->cell);
	if (step->op == SIM_LOAD || step->op == SIM_FREE || event.value == step->value)
		return true;
	if (step->op == SIM_ASSERT)
		m->run->title = g_strdup(RUN_ABORT_TITLE);
	else
		finish(m, id);
	return false;
}

static bool doze(struct machine *m, unsigned id)
{
	struct sect_event event = event_at(m, id, SECT_BLOCK);

	event.addr = 0;
	m->threads[id].asleep = true;
	m->threads[id].step++;
	return !ask(m, &event);
}

static int pick(struct machine *m)
{
	int id = policy_pick(POLICY_NOBODY);

	for (unsigned other = 0; id == POLICY_NOBODY && other < m->run->n_threads; other++) {
		if (m->threads[other].asleep) {
			m->threads[other].asleep = false;
			policy_enqueue(other);
			return other;
		}
	}
	if (id != POLICY_NOBODY || !the_policy.next_release)
		return id;
	the_policy.now = the_policy.next_release;
	return policy_pick(POLICY_NOBODY);
}

// Returns whether the thread keeps the CPU.
static bool perform_step(struct machine *m, unsigned id)
{
	if (m->threads[id].step < 0) {
		struct sect_event event = event_at(m, id, SECT_ENTER);

		if (is_parked_at(m, &event))
			return false;
		m->run->calls[id].begin = m->run->n_events;
		log_event(m, event);
		return true;
	}

	const struct sim_step *step = &m->program->threads[id][m->threads[id].step];

	if (step->op == SIM_SLEEP)
		return doze(m, id);
	if (step->op == SIM_WAIT)
		return wait_for(m, id, step->cell);
	if (step->op == SIM_END)
		finish(m, id);
	else if (step->op == SIM_UNLOCK)
		unlock(m, id, step->cell);
	else
		return step->op == SIM_LOCK ? lock(m, id, step->cell) : touch(m, id, step);
	return step->op == SIM_UNLOCK;
}

static struct run *empty_run(void)
{
	struct run *run = run_new();

	run->end = SECT_END_EXITED;
	run->wait_status = 0;
	run->console = g_strdup("");
	run->output = g_strdup("");
	run->events = g_new(struct sect_event, MAX_EVENTS);
	run->switches = g_new(struct sect_switch, MAX_EVENTS);
	run->threads = g_new(struct sect_thread, SIM_THREADS);
	run->calls = g_new(struct sect_call, SIM_THREADS);
	run->stacks = g_new0(struct sect_stack, run->n_stacks = 1);
	return run;
}

static struct run *simulate(const struct sim_program *program, const struct run_job *job)
{
	struct machine m = { program, empty_run() };
	struct run *run = m.run;

	policy_configure(job->policy, job->seed, job->pct_depth, job->pct_length, job->rules,
			 job->n_rules);
	policy_begin();
	the_policy.now = 0;
	for (unsigned id = 0; id < SIM_THREADS && program->threads[id][0].op != SIM_END; id++) {
		m.threads[id] = (struct thread){ .step = -1, .waits_for = -1 };
		run->threads[run->n_threads++] = (struct sect_thread){ .name = id + 1,
								       .task = id + 1,
								       .ordinal = id,
								       .parent = SECT_NO_THREAD,
								       .process = id };
		run->calls[run->n_calls++] = (struct sect_call){ .nr = SYS_ioctl, .thread = id };
		run->calls[id].flags = program->threads[id][0].hidden ? SECT_CALL_UNTRACED : 0;
		policy_born(id, id + 1, SECT_THREAD_TASK);
		policy_enqueue(id);
	}
	for (int id; !run->title && (id = pick(&m)) != POLICY_NOBODY;) {
		policy_dequeue(id);
		policy_resume(id);
		if (run->n_switches)
			run->switches[run->n_switches - 1].to = id;
		while (perform_step(&m, id))
			m.threads[id].step++;
	}
	for (size_t i = 0; i < run->n_events; i++)
		run->hash = sect_mix(run->hash, run->events[i].key);
	for (size_t id = 0; id < run->n_threads; id++)
		if (!m.threads[id].done && !run->title)
			run->end = SECT_END_TIME_BUDGET, run->wait_status = -1;
	run->failed_at = run->n_events;
	run->fresh = job->fresh;
	run_judge(run, job->scope.flags);
	return run;
}

static struct sr_error *submit(struct runner *runner, unsigned slot, const struct run_job *job)
{
	struct sim *sim = (struct sim *)runner;

	assert(!sim->runs[slot]);
	sim->runs[slot] = simulate(sim->program, job);
	return NULL;
}

static struct sr_error *collect(struct runner *runner, unsigned slot, struct run **ret)
{
	*ret = g_steal_pointer(&((struct sim *)runner)->runs[slot]);
	assert(*ret);
	return NULL;
}

static void destroy(struct runner *runner)
{
	g_free(runner);
}

struct session *sim_session(const struct sim_program *program, unsigned slots)
{
	struct session *session = g_new0(struct session, 1);
	struct sim *sim = g_malloc0(sizeof(*sim) + slots * sizeof(struct run *));

	sim->runner = (struct runner){ slots, submit, collect, destroy };
	sim->program = program;
	session->runner = &sim->runner;
	session->program = program_new(PROGRAM_BINARY, "simulated");
	return session;
}
