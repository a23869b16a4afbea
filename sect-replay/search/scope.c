// SPDX-License-Identifier: GPL-2.0-or-later
// A generated reproducer forks copies of itself, each of which sets up a sandbox and then forks
// one child after another to make the calls. Nothing here depends on how such a program is
// written, only on that shape of its process tree.
#include "search/scope.h"

#include <sys/syscall.h>

#include "abi/point.h"
#include "run/userland.h"

#define SHORT_PROBE_CALLS 1200
#define PROBE_CALLS 30000 // several copies of a sandbox with all its network devices
#define ENDLESS_CALLS 100 // more than the threads of one iteration make
#define LONG_SET_UP_CALLS 64 // libc and two threads take some 25
#define LONG_SET_UP_EVENTS 20000 // about as dear as all the rest of a run
#define STRESS_CALLS 48 // of an endless loop: a few rounds for each thread
#define MAX_STRESS_CALLS 600
#define STRESS_ROUNDS 4 // two iterations, each with a second pass
#define TEST_CALLS 30000 // of a script or a test that runs to its own verdict
#define COPY_PREFIX_CALLS 6

struct sect_scope scope_for_probe(unsigned flags)
{
	return (struct sect_scope){
		.flags = SECT_SCOPE_PROBE | (flags & SECT_SCOPE_MARKED),
		.max_calls = SHORT_PROBE_CALLS,
	};
}

// Calls that pass time or tend children. How many there are depends on the schedule.
static bool is_waiting(unsigned nr)
{
	return nr == SYS_futex || nr == SYS_wait4 || nr == SYS_waitid || nr == SYS_nanosleep ||
	       nr == SYS_clock_nanosleep || nr == SYS_clock_gettime || nr == SYS_gettimeofday ||
	       nr == SYS_kill || nr == SYS_pause || nr == SYS_sched_yield ||
	       nr == SYS_rt_sigprocmask || nr == SYS_clone || nr == SYS_clone3 || nr == SYS_fork ||
	       nr == SYS_exit || nr == SYS_exit_group || nr == SYS_madvise;
}

// The child of @ancestor that @thread is or descends from, or SECT_NO_THREAD.
static unsigned branch_of(const struct run *run, unsigned thread, unsigned ancestor)
{
	while (thread != SECT_NO_THREAD && run->threads[thread].parent != ancestor)
		thread = run->threads[thread].parent;
	return thread;
}

static unsigned child_of(const struct run *run, unsigned parent, unsigned ordinal)
{
	for (unsigned i = 0; i < run->n_threads; i++)
		if (run->threads[i].parent == parent && run->threads[i].ordinal == ordinal)
			return i;
	return SECT_NO_THREAD;
}

// A hash of the set of calls that @child and its descendants make.
static uint64_t repertoire(const struct run *run, unsigned child)
{
	bool made[SECT_CALL_NUMBERS] = { false };
	uint64_t hash = 0;

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++) {
		if (made[call->nr] || is_waiting(call->nr) ||
		    branch_of(run, call->thread, run->threads[child].parent) != child)
			continue;
		made[call->nr] = true;
		hash += sect_mix(0, call->nr);
	}
	return hash;
}

// Whether @looper does nothing but wait, from the birth of @child until it has reaped a child.
static bool only_waits_for(const struct run *run, unsigned looper, unsigned child)
{
	for (size_t i = run->threads[child].born_calls; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call->thread != looper || call->nr == SYS_rt_sigprocmask)
			continue;
		if (call->nr == SYS_wait4 && call->result > 0)
			return true;
		if (!is_waiting(call->nr) || call->nr == SYS_clone || call->nr == SYS_fork)
			return false;
	}
	return false;
}

// The ordinal of the first of a series of like children that ends the probe run, or -1.
static int first_iteration(const struct run *run, unsigned looper)
{
	int count = 0, first;

	while (child_of(run, looper, count) != SECT_NO_THREAD)
		count++;
	for (first = count; first > 0; first--) {
		unsigned child = child_of(run, looper, first - 1);

		if (!only_waits_for(run, looper, child) ||
		    repertoire(run, child) != repertoire(run, child_of(run, looper, count - 1)))
			break;
	}
	return count - first >= 2 ? first : -1;
}

// mkdtemp() draws again now and then, so copies differ in that.
static bool is_step_of(const struct sect_call *call, unsigned thread)
{
	return call->thread == thread && call->nr != SYS_getrandom;
}

static bool start_alike(const struct run *run, unsigned a, unsigned b)
{
	const struct sect_call *x = run->calls, *y = run->calls, *end = run->calls + run->n_calls;

	for (int i = 0; i < COPY_PREFIX_CALLS; i++, x++, y++) {
		while (x < end && !is_step_of(x, a))
			x++;
		while (y < end && !is_step_of(y, b))
			y++;
		if (x == end || y == end)
			return true;
		if (x->nr != y->nr)
			return false;
	}
	return true;
}

static bool is_copy(const struct run *run, unsigned thread, unsigned branch)
{
	return thread != SECT_NO_THREAD && run->threads[thread].process == thread &&
	       start_alike(run, thread, branch);
}

// The nearest ancestor of @looper that has also forked copies of the branch that leads to it.
static unsigned find_spawner(const struct run *run, unsigned looper)
{
	for (unsigned branch = looper, parent;
	     (parent = run->threads[branch].parent) != SECT_NO_THREAD; branch = parent) {
		unsigned ordinal = run->threads[branch].ordinal;

		if (is_copy(run, child_of(run, parent, ordinal + 1), branch) ||
		    (ordinal && is_copy(run, child_of(run, parent, ordinal - 1), branch)))
			return parent;
	}
	return SECT_NO_THREAD;
}

// The name that @thread has, or would have, under child number @copy of @spawner.
static uint64_t name_in_copy(const struct run *run, unsigned thread, unsigned spawner,
			     unsigned copy)
{
	uint32_t path[SECT_MAX_THREADS];
	size_t depth = 0;

	for (; run->threads[thread].parent != spawner; thread = run->threads[thread].parent)
		path[depth++] = run->threads[thread].ordinal;

	uint64_t name = sect_mix(run->threads[spawner].name, copy);

	while (depth)
		name = sect_mix(name, path[--depth]);
	return name;
}

// What runs beside the loop would be left uncontrolled, and may be the other side of the race.
static bool has_bystanders(const struct run *run, unsigned looper, unsigned spawner, unsigned since)
{
	unsigned branch = spawner == SECT_NO_THREAD ? looper : branch_of(run, looper, spawner);

	for (const struct sect_call *call = run->calls + since; call < run->calls + run->n_calls;
	     call++) {
		unsigned copy = spawner == SECT_NO_THREAD ? SECT_NO_THREAD
							  : branch_of(run, call->thread, spawner);

		if (!is_waiting(call->nr) && call->thread != looper &&
		    branch_of(run, call->thread, looper) == SECT_NO_THREAD &&
		    (copy == branch || !is_copy(run, copy, branch)))
			return true;
	}
	return false;
}

static unsigned find_looper(const struct run *run)
{
	for (size_t i = run->n_calls; run->end == SECT_END_LOOP_SEEN && i--;) {
		const struct sect_call *call = &run->calls[i];

		if (call->nr == SYS_wait4 && call->result > 0 &&
		    first_iteration(run, call->thread) >= 0)
			return call->thread;
	}
	return SECT_NO_THREAD;
}

static unsigned first_copy(const struct run *run, unsigned spawner, unsigned branch)
{
	unsigned copy = run->threads[branch].ordinal;

	while (copy && is_copy(run, child_of(run, spawner, copy - 1), branch))
		copy--;
	return copy;
}

// Whether @child starts a thread before it starts any process.
static bool is_threaded(const struct run *run, unsigned child)
{
	unsigned first = child_of(run, child, 0);

	return first != SECT_NO_THREAD && run->threads[first].process == child;
}

static bool find_loops(const struct run *run, struct scopes *scopes)
{
	unsigned looper = find_looper(run);
	if (looper == SECT_NO_THREAD)
		return false;

	unsigned first = first_iteration(run, looper), spawner = find_spawner(run, looper);

	if (has_bystanders(run, looper, spawner,
			   run->threads[child_of(run, looper, first)].born_calls))
		return false;
	unsigned flags = scopes->one.flags;

	// Until its first thread an iteration is alone, unless there is a second copy.
	if (is_threaded(run, child_of(run, looper, first)))
		scopes->one.flags |= SECT_SCOPE_FROM_THREAD;
	scopes->one.first_iteration = first;
	scopes->one.loops[0] = run->threads[looper].name;
	if (spawner == SECT_NO_THREAD)
		return true;

	unsigned copy = first_copy(run, spawner, branch_of(run, looper, spawner));

	scopes->one.spawner = run->threads[spawner].name;
	scopes->one.loops[0] = name_in_copy(run, looper, spawner, copy);
	scopes->one.copies = copy + 1;
	scopes->has_two = true;
	scopes->two = scopes->one;
	scopes->two.flags = flags;
	scopes->two.loops[1] = name_in_copy(run, looper, spawner, copy + 1);
	scopes->two.copies++;
	return true;
}

// The first task that is not a process of its own, or NULL.
static const struct sect_thread *first_thread(const struct run *run)
{
	for (unsigned i = 0; i < run->n_threads; i++)
		if (run->threads[i].kind == SECT_THREAD_TASK && run->threads[i].process != i)
			return &run->threads[i];
	return NULL;
}

static unsigned calls_before_second_task(const struct run *run, bool count_untraced)
{
	unsigned count = 0, until = 0;

	for (unsigned i = 1; i < run->n_threads && !until; i++)
		if (run->threads[i].kind == SECT_THREAD_TASK)
			until = run->threads[i].born_calls;
	for (unsigned i = 0; i < until; i++)
		count += count_untraced || !(run->calls[i].flags & SECT_CALL_UNTRACED);
	return count;
}

// A process whose threads make call after call, as old reproducers do without forking again.
static unsigned find_endless(const struct run *run)
{
	unsigned counts[SECT_MAX_THREADS] = { 0 };

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++) {
		unsigned process = run->threads[call->thread].process;

		if (process != call->thread && process < SECT_MAX_THREADS &&
		    !is_waiting(call->nr) && ++counts[process] == ENDLESS_CALLS)
			return process;
	}
	return SECT_NO_THREAD;
}

bool scope_lengthen_probe(struct sect_scope *scope, const struct run *probe)
{
	if (scope->max_calls == PROBE_CALLS || probe->end != SECT_END_CALL_BUDGET ||
	    find_endless(probe) != SECT_NO_THREAD)
		return false;
	scope->max_calls = PROBE_CALLS;
	return true;
}

// What tells one kind of call from another.
static void *kind_of(const struct sect_call *call)
{
	uint64_t request = call->nr == SYS_ioctl ? (uint32_t)call->args[1] : 0;

	return GSIZE_TO_POINTER(request << 16 | call->nr);
}

// A budget that goes several times round what the threads under @branch do from call @since on.
static unsigned stress_calls(const struct run *run, unsigned branch, unsigned since)
{
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
	unsigned count = 0, round = 0, parent = run->threads[branch].parent;

	for (const struct sect_call *call = run->calls + since; call < run->calls + run->n_calls;
	     call++) {
		if (is_waiting(call->nr) || branch_of(run, call->thread, parent) != branch)
			continue;
		count++;
		if (g_hash_table_add(kinds, kind_of(call)))
			round = count;
	}
	return CLAMP(STRESS_ROUNDS * round, STRESS_CALLS, MAX_STRESS_CALLS);
}

// Where each copy is itself an endless threaded loop, the process that forks the copies stands in
// for a loop: a run is then its first child, and the others never start.
static bool find_endless_copy(const struct run *run, struct scopes *scopes)
{
	unsigned process = find_endless(run);
	unsigned spawner = process == SECT_NO_THREAD ? process : find_spawner(run, process);

	if (spawner == SECT_NO_THREAD || !is_threaded(run, process))
		return false;

	unsigned branch = branch_of(run, process, spawner);
	unsigned since = run->threads[child_of(run, process, 0)].born_calls;

	if (has_bystanders(run, branch, spawner, since))
		return false;
	scopes->one.flags |= SECT_SCOPE_FROM_THREAD;
	scopes->one.max_calls = stress_calls(run, branch, since);
	scopes->has_two = true;
	scopes->two = scopes->one;
	scopes->one.loops[0] = scopes->one.spawner = run->threads[spawner].name;
	scopes->one.first_iteration = first_copy(run, spawner, branch);
	return true;
}

struct scopes scopes_from_probe(const struct run *probe, const struct program *program,
				unsigned flags)
{
	struct scopes scopes = { .one.flags = flags };
	const struct sect_thread *first = first_thread(probe);
	unsigned set_up = first ? first->born_calls : 0;
	bool endless = probe->end == SECT_END_CALL_BUDGET ||
		       probe->end == SECT_END_TOO_MANY_THREADS || probe->end == SECT_END_LOG_FULL;

	// The children of a test are its commands and its cases, however much alike they look.
	bool is_test = userland_is_test(program);

	if (!is_test &&
	    (find_loops(probe, &scopes) || (endless && find_endless_copy(probe, &scopes))))
		return scopes;
	if (is_test && !endless)
		scopes.one.max_calls = TEST_CALLS;
	if (set_up > LONG_SET_UP_CALLS || (set_up && program->kind == PROGRAM_SYZ))
		scopes.one.flags |= SECT_SCOPE_FROM_THREAD;
	if (!endless || !probe->n_threads)
		return scopes;

	unsigned since = scopes.one.flags & SECT_SCOPE_FROM_THREAD
				 ? set_up
				 : calls_before_second_task(probe, true);

	scopes.one.max_calls = stress_calls(probe, 0, since) +
			       (scopes.one.flags & SECT_SCOPE_FROM_THREAD ? 0 : since);
	return scopes;
}

const struct sect_call *scope_cut_call(const struct run *probe, const struct run *run)
{
	g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
	unsigned since = probe->n_calls / 2;

	if (run->end != SECT_END_CALL_BUDGET)
		return NULL;
	for (size_t i = 0; i < run->n_calls; i++)
		g_hash_table_add(made, kind_of(&run->calls[i]));
	// By its second half the probe run is past any set-up that a run leaves out.
	for (size_t i = since; i < probe->n_calls; i++)
		if (!is_waiting(probe->calls[i].nr) && probe->calls[i].nr < SECT_CALL_WORK &&
		    !g_hash_table_contains(made, kind_of(&probe->calls[i])))
			return &probe->calls[i];
	return NULL;
}

bool scope_skip_set_up(struct sect_scope *scope, const struct run *run)
{
	const struct sect_thread *first = first_thread(run);

	if (scope->flags & (SECT_SCOPE_FROM_THREAD | SECT_SCOPE_WIDE) || scope->loops[0] ||
	    !first || first->born < LONG_SET_UP_EVENTS || run->title)
		return false;
	// Processes that were there before it may be the ones that race.
	for (const struct sect_thread *t = run->threads + 1; t < first; t++)
		if (t->kind == SECT_THREAD_TASK)
			return false;
	scope->flags |= SECT_SCOPE_FROM_THREAD;
	return true;
}

bool scope_shorten(struct sect_scope *scope, const struct run *run)
{
	if (scope->max_calls ||
	    (run->end != SECT_END_CALL_BUDGET && run->end != SECT_END_LOG_FULL &&
	     run->end != SECT_END_TOO_MANY_THREADS))
		return false;
	scope->max_calls = STRESS_CALLS + calls_before_second_task(run, false);
	return true;
}

char *scope_describe(const struct sect_scope *scope)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);

	if (scope->loops[0] && scope->loops[0] == scope->spawner)
		g_ptr_array_add(parts, g_strdup("is one copy of the program"));
	else if (scope->loops[0])
		g_ptr_array_add(parts, g_strdup_printf("is one iteration of the program's loop%s",
						       scope->loops[1]  ? ", in two copies"
						       : scope->spawner ? ", in one copy"
									: ""));
	if (scope->flags & SECT_SCOPE_FROM_THREAD)
		g_ptr_array_add(parts, g_strdup("has points from the first thread on"));
	if (scope->max_calls && scope->max_calls != TEST_CALLS)
		g_ptr_array_add(parts,
				g_strdup_printf("is cut off after %u calls", scope->max_calls));
	if (!parts->len)
		return NULL;
	g_ptr_array_add(parts, NULL);

	g_autofree char *list = g_strjoinv(", and ", (char **)parts->pdata);

	return g_strdup_printf("Each run %s.", list);
}
