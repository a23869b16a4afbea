// SPDX-License-Identifier: GPL-2.0-or-later
#include "debug/recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "debug/replayer.h"
#include "run/guests.h"
#include "run/wire.h"
#include "util/file.h"

#define MAX_STREAM_BYTES (256 << 20)
#define TAIL_STEPS 8 // QEMU exits at the end of a recording, so that goes on past the run's end

// QEMU's recorder counts from 0, in an int. The guest only ever sees the sum of the two fields.
bool recording_rebase_clock(uint8_t *stream, size_t len)
{
	static const char header[] = "\x05\x0ctimer/icount\0\0\0\1"; // subsection, name, version
	uint8_t *at = memmem(stream, len, header, sizeof(header) - 1);
	struct {
		uint64_t bias, icount;
	} clock;

	if (!at || (size_t)(stream + len - at) < sizeof(header) - 1 + sizeof(clock))
		return false;
	at += sizeof(header) - 1;
	memcpy(&clock, at, sizeof(clock));
	clock.bias = GUINT64_TO_BE(GUINT64_FROM_BE(clock.bias) + GUINT64_FROM_BE(clock.icount));
	clock.icount = 0;
	memcpy(at, &clock, sizeof(clock));
	return true;
}

static struct sr_error *copy_devices(struct recording *recording)
{
	GBytes *bytes;
	size_t len;

	SR_TRY(file_read(recording->snapshot->devices, MAX_STREAM_BYTES, &bytes));

	g_autofree uint8_t *stream = g_bytes_unref_to_data(bytes, &len);

	if (!recording_rebase_clock(stream, len))
		return sr_error_new(SR_ERR_SYSTEM, "%s holds no instruction count that we can read",
				    recording->snapshot->devices);
	if (write(recording->devices_fd, stream, len) != (ssize_t)len)
		return sr_error_errno("cannot copy the snapshot's devices");
	return NULL;
}

struct sr_error *recording_check(const struct recording *recording, const struct replayer *r)
{
	g_autoptr(run) seen = wire_read_run(r->window, SECT_END_RUNNING);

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
		.run = run,
		.job = { .program = session->program,
			 .scope = session->scope,
			 .policy = SECT_POLICY_RULES,
			 .rules = (struct sect_rule *)(void *)rules->data,
			 .n_rules = rules->len,
			 .clean = true },
		.devices_fd = memfd_create("sect-devices", MFD_CLOEXEC),
		.log_fd = memfd_create("sect-recording", MFD_CLOEXEC),
	};
	if (new->devices_fd < 0 || new->log_fd < 0)
		return sr_error_errno("cannot make a file for the recording");
	if (run->end >= SECT_END_GUEST_GONE) {
		g_autofree char *trouble = run_trouble(run);

		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "a run that does not come to an end cannot be debugged: %s\n"
				    "hint: 'sect-replay step' walks what it logged",
				    trouble ?: run->title);
	}
	SR_TRY(guests_snapshot(session->kernel, &new->job, &new->snapshot));
	SR_TRY(copy_devices(new));
	SR_TRY(sr_error_wrap(record(new, session->symtab), "recording the run for the debugger"));
	*ret = g_steal_pointer(&new);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	if (recording->devices_fd >= 0)
		close(recording->devices_fd);
	if (recording->log_fd >= 0)
		close(recording->log_fd);
	snapshot_free(recording->snapshot);
	g_free(recording);
}
