// SPDX-License-Identifier: GPL-2.0-or-later
// Fixes that make one side wait for the other. They are known by what a run shows, a sleep that the
// other side ends, so it does not matter whether that is on a completion, a flush or a subsystem's
// own kind of lock.
#pragma once

#include "run/run.h"
#include "symbols/symtab.h"

/**
 * The SECT_BLOCK of @call that began before @event, and that the task of @event ended after it; or
 * NULL. A sleep that timed out, or that someone else ended, does not count.
 */
const struct sect_event *wait_for_event(const struct run *run, const struct sect_call *call,
					const struct sect_event *event);

/** The function that waits at @block, with the one that it calls to do so. */
char *wait_place(struct symtab *st, const struct run *run, const struct sect_event *block);

/** What became of a queued callback whose object was then freed. */
enum callback_fate {
	CALLBACK_OUTLIVES = 1 << 0, // it ran, or went on running, after the free
	CALLBACK_AWAITED = 1 << 1, // the freeing call slept until it had run
	CALLBACK_CANCELLED = 1 << 2,
	CALLBACK_PENDING = 1 << 3, // it neither ran nor was cancelled, as far as the log shows
};

/** The fates in @run of the callback that describe_callback() names @callback. */
unsigned callback_fates(struct symtab *st, const struct run *run, const char *callback);
