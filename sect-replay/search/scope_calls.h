// SPDX-License-Identifier: GPL-2.0-or-later
// What a run's system calls show of the way in which its program repeats itself.
#pragma once

#include "run/run.h"

/** Calls that pass time or tend children. How many there are depends on the schedule. */
bool call_is_waiting(unsigned nr);
/** A key, never NULL, that tells one kind of call from another: its number and its command. */
void *call_kind(const struct sect_call *call);

/**
 * Whether @run makes a call from number @since on that is like none before that. With @strict, a
 * small argument, the error or the thread's place in its process is enough of a difference.
 */
bool calls_bring_news(const struct run *run, size_t since, bool strict);

/**
 * For a program that starts threads, joins them all and begins again: how many of its own calls,
 * from number @since on, it takes to finish the last round that does something new. 0 if @run does
 * not go on in such rounds to its end.
 */
unsigned calls_in_first_rounds(const struct run *run, size_t since);

/** The call that has most of @run's events, or NULL if no one call is to blame for their number. */
const struct sect_call *calls_find_huge(const struct run *run);
