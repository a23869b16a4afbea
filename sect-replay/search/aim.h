// SPDX-License-Identifier: GPL-2.0-or-later
// Where the user thinks that the race is, and how near an event is to that.
#pragma once

#include "run/run.h"

struct symtab;

/** A place in the kernel to try switches near, ahead of all others. */
struct aim {
	char *function; // or NULL, and then:
	char *file;
	unsigned first_line, last_line;
	unsigned rank; // 0 is the most telling, such as the top frame of a report's stack
	bool required; // if it never runs, the search is inconclusive
	bool pause; // park here even where no conflict has been seen
};

/** An empty GArray of struct aim that owns the strings in it. */
GArray *aims_new(void);
/** Aim at the functions in all the stacks of @report. */
void aims_add_report(GArray *aims, const struct report *report);

/** Aim at "FUNCTION" or "FILE:LINE", and pause there. */
struct sr_error *aims_add_pause(GArray *aims, const char *place);

/** Judges events against aims. Every function here accepts NULL, which aims at nothing. */
typedef struct sights sights;
/** @aims must outlive the result, which is NULL if there are none. */
struct sights *sights_create(struct symtab *st, const GArray *aims);
void sights_destroy(struct sights *sights);

#define AIM_BULLSEYE 100

struct aim_score {
	unsigned nearness; // from 0, for nowhere near, to AIM_BULLSEYE
	bool inside; // the event is in an aimed-at function or line itself, not in what that calls
	bool pause;
};
struct aim_score sights_score(struct sights *sights, const struct run *run,
			      const struct sect_event *event);

/** Note which of the required aims ran in @run. */
void sights_watch(struct sights *sights, const struct run *run);
/** The name of a required aim that has not run; or of the first, if none of the top ones has. */
char *sights_unreached(const struct sights *sights);
