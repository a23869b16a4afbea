// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "gdb/replayer.h"
#include "run/guests.h"
#include "run/wire.h"

#define TAIL_STEPS 8 // QEMU exits at the end of a recording, so that goes on past the run's end

struct sr_error *recording_check(const struct recording *recording, const struct replayer *r)
{
	g_autoptr(run) seen = wire_read_run(r->shm, SECT_END_RUNNING);

	if (seen->hash == recording->run->hash)
		return NULL;
	return sr_error_new(SR_ERR_INCONCLUSIVE,
			    "the debugged run is not the canonical run\n"
			    "  canonical: hash %016" PRIx64 ", %zu events\n"
			    "  debugged:  hash %016" PRIx64 ", %zu events",
			    recording->run->hash, recording->run->n_events, seen->hash,
			    seen->n_events);
}

// The one stop in this QEMU comes once the run is over, and can no longer disturb it.
static struct sr_error *record(struct recording *recording, struct symtab *st)
{
	g_autoptr(GArray) traps = g_array_new(FALSE, FALSE, sizeof(struct trap));
	g_autoptr(replayer) r = NULL;
	struct trap over = { TRAP_BREAK, .size = 1 };

	SR_TRY(code_require(st, "sect_run_over", &over.address));
	g_array_append_val(traps, over);
	SR_TRY(replayer_create(recording, true, &r));
	SR_TRY(replayer_arm(r, traps));
	SR_TRY(replayer_run(r, 0, &(struct canceller){ 0 }));
	SR_TRY(recording_check(recording, r));
	// A timer may fall due at the stop, which leaves that count's state open. The one before is
	// not.
	recording->end_icount = r->cpu.icount - 1;
	for (int i = 0; i < TAIL_STEPS; i++)
		SR_TRY(replayer_step(r));
	return replayer_finish(r);
}

struct sr_error *recording_create(const struct session *session, const struct run *run,
				  const GArray *rules, struct recording **ret)
{
	g_autoptr(recording) new = g_new(struct recording, 1);

	*new = (struct recording){
		.kernel = session->kernel,
		.run = run,
		.job = { .program = session->program,
			 .scope = session->scope,
			 .policy = SECT_POLICY_RULES,
			 .rules = (struct sect_rule *)(void *)rules->data,
			 .n_rules = rules->len,
			 .fresh = true },
		.log_fd = memfd_create("sect-recording", MFD_CLOEXEC),
	};
	if (new->log_fd < 0)
		return sr_error_errno("cannot make a file for the recording");
	if (run->end >= SECT_END_GUEST_GONE) {
		g_autofree char *trouble = run_trouble(run);

		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "a run that does not come to an end cannot be debugged: %s\n"
				    "hint: 'sect-replay step' walks what it logged",
				    trouble ?: run->title);
	}
	SR_TRY(guests_snapshot(session->kernel, &new->job, &new->snapshot));
	SR_TRY(sr_error_wrap(record(new, session->symtab), "recording the run for the debugger"));
	*ret = g_steal_pointer(&new);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	if (recording->log_fd >= 0)
		close(recording->log_fd);
	snapshot_free(recording->snapshot);
	g_free(recording);
}
