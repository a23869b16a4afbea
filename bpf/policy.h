/* SPDX-License-Identifier: GPL-2.0-or-later */
// Every scheduling decision, as plain functions that compile for BPF and for the host's tests.
//
// The default order is not preemptive. A thread runs until it blocks or ends; then comes the
// program's oldest runnable thread, then work items, then parked threads in the order in which
// they were parked. A policy is a way of departing from that order, and each departure can be
// written as a struct sect_rule, so replay is just the policy that looks rules up.
//
// With two CPUs, one participant still runs at a time. Parking one that cannot be preempted
// freezes its CPU, and then only those that may use the other CPU can be picked.
#ifndef SECT_BPF_POLICY_H
#define SECT_BPF_POLICY_H

#include "abi/job.h"
#include "abi/point.h"

#define POLICY_NOBODY (-1)
#define POLICY_RULE_SLOTS (4 * SECT_MAX_RULES)
#define POLICY_RULE_PROBES 32
#define POLICY_MAX_DEPTH 16
#define POLICY_LAG_BITS 13
#define POLICY_MS 1000000ULL
#define POLICY_CPUS 2
// A frozen CPU may hold up the timer of sched_ext's watchdog, which has 15 s to spare.
#define POLICY_MAX_FREEZE_MS 10000

// The verifier checks a global function once, rather than along every path that calls it.
#ifdef __bpf__
#define POLICY_FN __attribute__((noinline))
#define POLICY_UNKNOWN(x) asm volatile("" : "+r"(x))
#else
#define POLICY_FN static inline
#define POLICY_UNKNOWN(x) (void)(x)
#endif

struct policy_thread {
	__u64 name;
	__u64 rank; // its place in the default order, lowest first
	__u64 held_until; // in ns, or 0
	__u64 priority; // RP, PCT and POS run the highest
	__u64 addr; // the access that it is about to make, for POS
	__u32 size;
	__u8 kind;
	__u8 writes;
	__u16 lag; // steps of the random walk that it sits out
	__u16 beneath; // the frozen thread that it interrupted, as in @frozen below
	__u8 is_frozen;
	__u8 cpus; // a bit for each CPU that it may run on, or 0 for any
};

struct policy {
	// From the job.
	__u32 kind;
	__u32 rule_mask;
	__u32 pct_depth, pct_length;
	__u64 random;

	__u64 now; // in ns; the caller keeps it fresh while @holds is not 0
	__u64 want; // the name of who runs next, or 0
	__u64 best_value; // the running result of a scan; in memory, so that its loop has one state
	__u64 next_release; // after policy_pick(): when the first hold ends, or 0
	int best;
	__u32 holds;
	__u32 parks;
	__u32 steps;
	__u32 change_points[POLICY_MAX_DEPTH];
	__u32 frozen_cpus; // a bit for each
	__u16 frozen[POLICY_CPUS]; // 1 + the innermost thread that is frozen there, or 0
	__u32 n_ready;
	__u16 ready[SECT_MAX_READY]; // runnable participants, without the one that runs
	struct policy_thread threads[SECT_MAX_THREADS];
	struct sect_rule rules[POLICY_RULE_SLOTS]; // open addressing; key 0 is empty
};

// Whoever includes this defines it.
static inline struct policy *policy_state(void);

#define POLICY_RANK_WORK (1ULL << 16)
#define POLICY_RANK_PARKED (1ULL << 17)
#define policy_each_ready(i, p) for (__u32 i = 0; i < SECT_MAX_READY && i < (p)->n_ready; i++)

static inline struct policy_thread *policy_thread(__u64 id)
{
	POLICY_UNKNOWN(id);
	return &policy_state()->threads[id % SECT_MAX_THREADS];
}

static inline __u64 policy_random(void)
{
	return sect_mix(0, ++policy_state()->random);
}

static inline __u64 policy_fresh_priority(void)
{
	return policy_random() | 1ULL << 63; // above the priorities of PCT's change points
}

#ifndef __bpf__
/** Set a job's policy before its run begins. Returns 0 if the rules do not fit. */
static inline int policy_configure(enum sect_policy kind, __u64 seed, __u32 pct_depth,
				   __u32 pct_length, const struct sect_rule *rules, __u32 n_rules)
{
	struct policy *p = policy_state();
	__u32 slots = POLICY_RULE_PROBES;

	while (slots < 8 * n_rules && slots < POLICY_RULE_SLOTS)
		slots *= 2;
	p->kind = kind;
	p->random = sect_mix(seed, kind);
	p->pct_depth = pct_depth < POLICY_MAX_DEPTH ? pct_depth : POLICY_MAX_DEPTH;
	p->pct_length = pct_length ? pct_length : 1;
	p->rule_mask = slots - 1;
	for (__u32 i = 0; i < slots; i++)
		p->rules[i].key = 0;
	for (__u32 i = 0; i < n_rules; i++) {
		__u32 probe = 0;

		while (p->rules[(rules[i].key + probe) & p->rule_mask].key)
			if (++probe == POLICY_RULE_PROBES)
				return 0;
		p->rules[(rules[i].key + probe) & p->rule_mask] = rules[i];
	}
	return 1;
}
#endif

POLICY_FN int policy_begin(void)
{
	struct policy *p = policy_state();

	p->want = p->n_ready = p->holds = p->parks = p->steps = 0;
	p->frozen_cpus = p->frozen[0] = p->frozen[1] = 0;
	for (__u32 i = 0; i < POLICY_MAX_DEPTH; i++)
		p->change_points[i] =
			i + 1 < p->pct_depth ? 1 + policy_random() % p->pct_length : 0;
	return 0;
}

static inline void policy_reset_rank(__u32 id)
{
	struct policy_thread *thread = policy_thread(id);

	thread->rank = id + (thread->kind == SECT_THREAD_WORK ? POLICY_RANK_WORK : 0);
}

static inline void policy_born(__u32 id, __u64 name, __u8 kind)
{
	*policy_thread(id) = (struct policy_thread){ .name = name, .kind = kind };
	policy_thread(id)->priority = policy_fresh_priority();
	policy_reset_rank(id);
	// Starting a thread takes thousands of accesses, and has no points here. Without a stand-in
	// for them, a random walk would begin every run with its threads exactly in step.
	if (policy_state()->kind == SECT_POLICY_RW) {
		__u64 random = policy_random();

		policy_thread(id)->lag =
			(random >> 8) & ((1U << (random & 0xff) % POLICY_LAG_BITS) - 1);
	}
}

/** Returns 0 if too many are ready. */
static inline int policy_enqueue(__u32 id)
{
	struct policy *p = policy_state();
	__u64 count = p->n_ready;

	POLICY_UNKNOWN(count);
	if (count >= SECT_MAX_READY)
		return 0;
	p->ready[count] = id;
	p->n_ready = count + 1;
	return 1;
}

POLICY_FN int policy_dequeue(__u32 id)
{
	struct policy *p = policy_state();

	policy_each_ready(i, p) {
		if (p->ready[i] == id) {
			p->ready[i] = p->ready[--p->n_ready % SECT_MAX_READY];
			break;
		}
	}
	return 0;
}

/** @id gets the CPU. */
static inline void policy_resume(__u32 id)
{
	struct policy *p = policy_state();
	struct policy_thread *thread = policy_thread(id);

	p->holds -= !!thread->held_until;
	p->want = thread->held_until = 0;
	policy_reset_rank(id);
}

static inline void policy_park(__u32 id, __u64 held_until)
{
	struct policy *p = policy_state();
	struct policy_thread *thread = policy_thread(id);

	p->holds += !!held_until - !!thread->held_until;
	thread->held_until = held_until;
	thread->rank = POLICY_RANK_PARKED + p->parks++;
}

/** Parked as it is, @id keeps @cpu. Returns 0 if too many are ready. */
static inline int policy_freeze(__u32 id, __u32 cpu)
{
	struct policy *p = policy_state();
	struct policy_thread *thread = policy_thread(id);

	thread->is_frozen = 1;
	thread->beneath = p->frozen[cpu % POLICY_CPUS];
	p->frozen[cpu % POLICY_CPUS] = id + 1;
	p->frozen_cpus |= 1 << cpu;
	return policy_enqueue(id);
}

static inline void policy_thaw(__u32 id, __u32 cpu)
{
	struct policy *p = policy_state();
	struct policy_thread *thread = policy_thread(id);

	thread->is_frozen = 0;
	p->frozen[cpu % POLICY_CPUS] = thread->beneath;
	if (!thread->beneath)
		p->frozen_cpus &= ~(1 << cpu);
	policy_dequeue(id);
	policy_resume(id);
}

static inline int policy_has_cpu(__u32 id)
{
	const struct policy *p = policy_state();
	const struct policy_thread *thread = policy_thread(id);

	if (thread->is_frozen)
		return p->frozen[0] == id + 1 || p->frozen[1] == id + 1;
	return !!((thread->cpus ?: (1 << POLICY_CPUS) - 1) & ~p->frozen_cpus);
}

POLICY_FN int policy_weigh_for_pick(__u32 id)
{
	struct policy *p = policy_state();
	const struct policy_thread *thread = policy_thread(id);
	__u64 value = thread->name == p->want ? 0 : thread->rank + 1;

	if (p->frozen_cpus && !policy_has_cpu(id))
		return 0;
	if (value && thread->held_until > p->now) {
		if (!p->next_release || thread->held_until < p->next_release)
			p->next_release = thread->held_until;
	} else if (value < p->best_value) {
		p->best_value = value;
		p->best = (int)id;
	}
	return 0;
}

/** Who runs next, among the ready and @also (or POLICY_NOBODY): the one wanted, else the default.
 */
POLICY_FN int policy_pick(int also)
{
	struct policy *p = policy_state();

	p->best = POLICY_NOBODY;
	p->best_value = ~0ULL;
	p->next_release = 0;
	if (also != POLICY_NOBODY)
		policy_weigh_for_pick(also);
	policy_each_ready(i, p)
		policy_weigh_for_pick(p->ready[i]);
	return p->best;
}

POLICY_FN int policy_weigh_priority(__u32 id)
{
	struct policy *p = policy_state();
	__u64 value =
		p->kind == SECT_POLICY_RW ? policy_fresh_priority() : policy_thread(id)->priority;

	if (policy_thread(id)->lag) {
		policy_thread(id)->lag--;
		value >>= 32;
	}
	if (value > p->best_value && policy_thread(id)->held_until <= p->now &&
	    (!p->frozen_cpus || policy_has_cpu(id))) {
		p->best_value = value;
		p->best = (int)id;
	}
	return 0;
}

// Fresh priorities for all make the highest a uniform choice, which is the random walk.
POLICY_FN int policy_highest(int also)
{
	struct policy *p = policy_state();

	p->best = POLICY_NOBODY;
	p->best_value = 0;
	if (also != POLICY_NOBODY)
		policy_weigh_priority(also);
	policy_each_ready(i, p)
		policy_weigh_priority(p->ready[i]);
	return p->best;
}

POLICY_FN int policy_redraw_if_racing(__u32 id, __u32 runner)
{
	struct policy_thread *other = policy_thread(id);
	const struct policy_thread *thread = policy_thread(runner);

	if ((other->writes | thread->writes) && other->addr < thread->addr + thread->size &&
	    thread->addr < other->addr + other->size)
		other->priority = policy_fresh_priority();
	return 0;
}

// POS: the event that @id has just made is over, so those that raced with it draw again.
POLICY_FN int policy_redraw_racing(__u32 id)
{
	struct policy *p = policy_state();

	policy_each_ready(i, p)
		policy_redraw_if_racing(p->ready[i], id);
	return 0;
}

// PCT: at change point i, the thread drops to a priority below all initial ones.
POLICY_FN int policy_count_step(__u32 id)
{
	struct policy *p = policy_state();

	p->steps++;
	for (__u32 i = 0; i < POLICY_MAX_DEPTH; i++)
		if (p->change_points[i] == p->steps)
			policy_thread(id)->priority = POLICY_MAX_DEPTH - i;
	return 0;
}

/** The slot of the rule for @key, or POLICY_NOBODY. */
POLICY_FN int policy_find_rule(__u64 key)
{
	struct policy *p = policy_state();

	for (__u32 probe = 0; probe < POLICY_RULE_PROBES; probe++) {
		__u64 slot = (key + probe) & p->rule_mask;

		POLICY_UNKNOWN(slot);
		slot %= POLICY_RULE_SLOTS;
		if (p->rules[slot].key == key)
			return (int)slot;
		if (!p->rules[slot].key)
			break;
	}
	return POLICY_NOBODY;
}

static inline void policy_follow_rules(struct sect_point *point)
{
	int slot = policy_find_rule(point->key);

	if (slot == POLICY_NOBODY)
		return;

	const struct sect_rule *rule = &policy_state()->rules[(__u32)slot % POLICY_RULE_SLOTS];

	point->verdict = SECT_SWITCH;
	point->to = rule->to;
	point->hold_ms = point->kind <= SECT_LEAVE ? rule->hold_ms : 0;
	if (point->freezes && point->hold_ms > POLICY_MAX_FREEZE_MS)
		point->hold_ms = POLICY_MAX_FREEZE_MS;
}

static inline void policy_draw(struct sect_point *point)
{
	struct policy *p = policy_state();
	struct policy_thread *thread = policy_thread(point->thread);
	int stays = point->kind <= SECT_LEAVE ? point->thread : POLICY_NOBODY;

	if (p->kind == SECT_POLICY_POS)
		policy_redraw_racing(point->thread);
	if (p->kind == SECT_POLICY_POS || p->kind == SECT_POLICY_RP)
		thread->priority = policy_fresh_priority();
	if (p->kind == SECT_POLICY_PCT && p->n_ready && stays != POLICY_NOBODY)
		policy_count_step(point->thread);
	thread->addr = point->addr;
	thread->size = point->kind <= SECT_FREE ? point->size : point->kind == SECT_LOCK;
	thread->writes = point->kind != SECT_READ;

	int choice = policy_highest(stays);

	if (choice != (stays != POLICY_NOBODY ? stays : policy_pick(POLICY_NOBODY))) {
		point->verdict = SECT_SWITCH;
		point->to = policy_thread(choice)->name;
	}
}

// A spinning thread waits for someone. If nobody can run, that is a held thread, or time.
static inline void policy_spin(__u32 id)
{
	struct policy *p = policy_state();
	__u64 held_until = 0;

	if (policy_pick(POLICY_NOBODY) == POLICY_NOBODY)
		held_until = p->next_release ? p->next_release : p->now + POLICY_MS;
	policy_park(id, held_until);
}

/** Decide at an event of the running thread. @clock gives the time in ns. */
static inline __attribute__((always_inline)) void policy_decide(struct sect_point *point,
								__u64 (*clock)(void))
{
	struct policy *p = policy_state();

	// An interrupt may come between a thread's decision and its switch.
	if (policy_thread(point->thread)->kind < SECT_THREAD_SOFTIRQ)
		p->want = 0;
	point->contended = p->n_ready > 0;
	if (p->holds || point->kind == SECT_SPIN)
		p->now = clock();
	if (point->kind == SECT_SPIN) {
		policy_spin(point->thread);
		return;
	}
	if (p->kind == SECT_POLICY_RULES)
		policy_follow_rules(point);
	else
		policy_draw(point);
	if (point->verdict != SECT_SWITCH)
		return;
	p->want = point->to;
	if (point->kind <= SECT_LEAVE)
		policy_park(point->thread,
			    point->hold_ms ? clock() + point->hold_ms * POLICY_MS : 0);
}

#endif
