// SPDX-License-Identifier: GPL-2.0-or-later
// Jobs into the shared memory, and runs out of it. Pure functions over memory.
#pragma once

#include "abi/shm.h"
#include "run/run.h"

/**
 * Write @job as the guest's next. @previous is the job that the guest performed last, or NULL:
 * what it has already is not sent again. The rules of @previous are not read.
 */
struct sr_error *wire_write_job(struct sect_shm *shm, const struct run_job *job,
				const struct run_job *previous);
/** Whether the loops that one job has started may go on for the other. */
bool jobs_share_set_up(const struct run_job *a, const struct run_job *b);
/** Add a file to the job in @shm, which no guest may be reading. */
struct sr_error *wire_add_file(struct sect_shm *shm, const char *path, GBytes *contents);

/**
 * Copy the run out of @shm, and check the copy. @end is how the host saw it end, or
 * SECT_END_RUNNING to take the guest's word. A log that does not hold together is left out, and
 * the run ends as SECT_END_GARBLED.
 */
struct run *wire_read_run(const struct sect_shm *shm, enum sect_end end);

/**
 * What the kernel printed, without each line's "<priority>". The lines that a program wrote to
 * /dev/kmsg, which the kernel gives another facility, are left out: they are no report.
 */
char *wire_read_console(const struct sect_shm *shm);
