// SPDX-License-Identifier: GPL-2.0-or-later
#include "toy.h"

#include "unit.h"

#define N_THREADS 3

int toy_open(void **state)
{
	assert_ok(symtab_create(TOY_VMLINUX, TOY_SOURCE, (struct symtab **)state));
	return 0;
}

int toy_close(void **state)
{
	symtab_destroy(*state);
	return 0;
}

uint64_t toy_pc(struct symtab *st, const char *function, const char *tag)
{
	g_autoptr(GPtrArray) symbols = symtab_lookup(st, function);
	g_autofree char *wanted = g_strconcat("@", tag, NULL);
	uint64_t found = 0;

	assert_int_equal(symbols->len, 1);

	g_autoptr(GArray) code =
		symtab_disassemble(st, ((struct symbol *)symbols->pdata[0])->address);

	array_each(struct instruction, instruction, code) {
		uint64_t pc = instruction->address + instruction->size;
		const struct inline_chain *chain = symtab_locate_call(st, pc);
		const struct source_frame *frame = &chain->frames[chain->n_frames - 1];
		const char *line = symtab_source_line(st, frame->file, frame->line);

		if (symtab_callee(st, pc) && (!tag || (line && strstr(line, wanted))))
			found = pc;
	}
	if (!found)
		fail_msg("%s makes no call at %s", function, wanted);
	return found;
}

struct run *toy_run(void)
{
	struct run *log = run_new();

	log->n_threads = log->n_calls = N_THREADS;
	log->threads = g_new0(struct sect_thread, N_THREADS);
	log->calls = g_new0(struct sect_call, N_THREADS);
	log->n_stacks = 1;
	log->stacks = g_new0(struct sect_stack, 2);
	log->end = SECT_END_EXITED;
	for (unsigned i = 0; i < N_THREADS; i++) {
		log->threads[i] = (struct sect_thread){ .name = i + 1,
							.parent = i ? 0 : SECT_NO_THREAD,
							.ordinal = i ? i - 1 : 0 };
		log->calls[i] = (struct sect_call){ .nr = call_number("ioctl"), .thread = i };
	}
	return log;
}

struct sect_event *toy_event(struct run *log, unsigned thread, enum sect_event_kind kind,
			     uint64_t pc, uint64_t address, uint32_t size)
{
	size_t index = log->n_events++;

	log->failed_at = log->n_events;
	log->events = g_renew(struct sect_event, log->events, log->n_events);
	log->events[index] = (struct sect_event){
		.addr = address,
		.key = log->n_events,
		.pc = pc,
		.size = size,
		.call = thread,
		.thread = thread,
		.kind = kind,
		.flags = SECT_PREEMPTIBLE,
	};
	return &log->events[index];
}

void toy_preempt(struct run *log, size_t index, size_t parked)
{
	log->switches = g_renew(struct sect_switch, log->switches, log->n_switches + 1);
	log->switches[log->n_switches++] = (struct sect_switch){
		.at = log->events[parked],
		.index = index,
		.to = log->events[index].thread,
		.wanted = log->events[index].thread,
		.reason = SECT_SWITCH_PREEMPT,
		.decided = true,
	};
}
