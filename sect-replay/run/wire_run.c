// SPDX-License-Identifier: GPL-2.0-or-later
// Copies a finished run out of the guest's shared memory, and checks that it is well formed.
#include <syslog.h>

#include "abi/point.h"
#include "report/report.h"
#include "run/wire.h"
#include "vm/vm.h"

// An empty table is not NULL, so that its end can be computed.
#define COPY_TABLE(run, shm, status, table)                                       \
	((run)->n_##table = MIN((status)->n_##table, G_N_ELEMENTS((shm)->table)), \
	 (run)->table = g_memdup2((shm)->table, MAX((run)->n_##table, 1) * sizeof(*(run)->table)))

static bool event_is_sound(const struct run *run, const struct sect_event *event)
{
	bool is_lock = event->kind == SECT_LOCK || event->kind == SECT_ACQUIRED ||
		       event->kind == SECT_UNLOCK;

	return event->kind < SECT_EVENT_KINDS && event->thread < run->n_threads &&
	       event->stack < run->n_stacks && (!is_lock || event->size < SECT_LOCK_MODES) &&
	       (event->kind != SECT_WAKE || event->value < run->n_threads) &&
	       (event->kind != SECT_QUEUE || event->size < SECT_DEFERRALS) &&
	       (event->call == SECT_NO_CALL ||
		(event->call < run->n_calls && run->calls[event->call].thread == event->thread));
}

static bool switch_is_sound(const struct run *run, const struct sect_switch *sw)
{
	return event_is_sound(run, &sw->at) && sw->index <= run->n_events &&
	       (sw == run->switches || sw[-1].index <= sw->index) &&
	       sw->reason < SECT_SWITCH_REASONS &&
	       (sw->to == SECT_NO_THREAD || sw->to < run->n_threads) &&
	       (sw->wanted == SECT_NO_THREAD || sw->wanted < run->n_threads);
}

static bool log_is_sound(struct run *run)
{
	bool sound = true;

	for (size_t i = 0; i < run->n_stacks; i++)
		sound &= run->stacks[i].depth <= SECT_STACK_DEPTH;
	for (size_t i = 0; i < run->n_threads; i++) {
		const struct sect_thread *thread = &run->threads[i];

		sound &= thread->kind <= SECT_THREAD_HARDIRQ && thread->process <= i &&
			 (thread->parent == SECT_NO_THREAD || thread->parent < i) &&
			 thread->born <= run->n_events && thread->born_calls <= run->n_calls;
	}
	for (size_t i = 0; i < run->n_calls; i++) {
		struct sect_call *call = &run->calls[i];

		call->text[sizeof(call->text) - 1] = '\0';
		sound &= call->thread < run->n_threads && call->nr < SECT_CALL_NUMBERS &&
			 call->begin <= run->n_events && call->end <= run->n_events;
	}
	for (size_t i = 0; i < run->n_events && sound; i++)
		sound = event_is_sound(run, &run->events[i]);
	for (size_t i = 0; i < run->n_switches && sound; i++)
		sound = switch_is_sound(run, &run->switches[i]);
	return sound;
}

static uint64_t hash_event(uint64_t hash, const struct sect_event *event)
{
	return sect_mix(sect_mix(hash, event->key ^ event->size), event->addr ^ event->thread);
}

static uint64_t hash_log(const struct run *run)
{
	uint64_t hash = run->n_events;

	for (size_t i = 0; i < run->n_events; i++)
		hash = hash_event(hash, &run->events[i]);
	// A switch's time counts every instruction before it, with or without a point.
	for (size_t i = 0; i < run->n_switches; i++) {
		const struct sect_switch *sw = &run->switches[i];

		hash = sect_mix(hash_event(hash, &sw->at), sw->time_ns << 16 | sw->to);
	}
	for (size_t i = 0; i < run->n_calls; i++)
		hash = sect_mix(hash, run->calls[i].result ^ run->calls[i].time_ns);
	return hash;
}

char *wire_read_console(const struct sect_shm *shm)
{
	g_autofree char *text = vm_copy_text(&shm->console);
	GString *kept = g_string_new(NULL);

	for (const char *line = text, *next; *line; line = next) {
		size_t digits = *line == '<' ? strspn(line + 1, "0123456789") : 0;

		next = strchrnul(line, '\n');
		next += !!*next;
		if (digits && line[digits + 1] == '>') {
			if (strtoul(line + 1, NULL, 10) >= LOG_USER)
				continue;
			line += digits + 2;
		}
		g_string_append_len(kept, line, next - line);
	}
	return g_string_free(kept, false);
}

static void find_failure(struct run *run, bool aborted)
{
	report_parse(run->console, strlen(run->console), &run->report);
	if (run->report)
		run->title = g_strdup(run->report->title);
	else if (aborted)
		run->title = g_strdup(RUN_ABORT_TITLE);
	run->failed_at = run->n_events;
	for (size_t i = 0; run->report && i < run->n_events && run->failed_at == run->n_events; i++)
		if (run->events[i].kind == SECT_REPORT)
			run->failed_at = i;
}

struct run *wire_read_run(const struct sect_shm *shm, enum sect_end end)
{
	const struct sect_status status = shm->status;
	struct run *run = run_new();

	run->end = end != SECT_END_RUNNING ? end : status.end;
	run->wait_status = status.wait_status;
	run->guest_ns = status.guest_ns;
	run->console = wire_read_console(shm);
	run->output = vm_copy_text(&shm->output);
	run->detail = status.detail[0] ? g_strndup(status.detail, sizeof(status.detail)) : NULL;
	COPY_TABLE(run, shm, &status, events);
	COPY_TABLE(run, shm, &status, stacks);
	COPY_TABLE(run, shm, &status, threads);
	COPY_TABLE(run, shm, &status, calls);
	COPY_TABLE(run, shm, &status, switches);
	if (run->end == SECT_END_RUNNING || run->end >= SECT_ENDS || !log_is_sound(run)) {
		run->end = SECT_END_GARBLED;
		run->n_events = run->n_stacks = run->n_threads = run->n_calls = run->n_switches = 0;
	}
	run->hash = hash_log(run);
	find_failure(run, status.aborted);
	return run;
}
