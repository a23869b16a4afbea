// SPDX-License-Identifier: GPL-2.0-or-later
// The guest's init. It boots as far as the snapshot, and then performs one job after another.
#pragma once

#include <stdbool.h>

#include "abi/shm.h"

extern struct sect_shm *shm;
extern int hook_fd;

/** Tell the host why the job cannot be done, with errno's text if that is set. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *fmt, ...);

/** Mount the guest's file systems. */
void system_set_up(void);
/** Give the next program an empty working folder. */
void system_renew_folder(void);

void scheduler_load(void);
/** Attach the scheduler that @job needs, and hand it the policy. */
void scheduler_configure(const struct sect_job *job);
/** Why the kernel ejected the scheduler, or NULL. */
const char *scheduler_ejection(void);

/** Create the job's files. Returns the program's argv, which lasts until the next job. */
char **payload_unpack(const struct sect_job *job);

/** Load each of the kernel's modules that is not loaded. The first job brings them. */
void modules_load(void);

void program_start(char **argv);
/** Kill and reap every process. False if some would not die. */
bool program_kill(void);
