// SPDX-License-Identifier: GPL-2.0-or-later
// From a run to a trace and its file, and from a trace back to what a run needs.
#pragma once

#include "run/session.h"
#include "trace-format/trace.h"

/**
 * The trace of @run, which @rules (struct sect_rule; NULL for none) enforced in @session. It is
 * marked as repeating if @run->clean. @policy and @seed say what found the schedule.
 */
struct sr_error *trace_capture(struct session *session, const struct run *run, const GArray *rules,
			       const char *policy, uint64_t seed, struct trace **ret);

/**
 * Record that events @first and @second of the captured @run are the race. This makes later
 * commands surer and faster, so call it wherever the race is known.
 */
void trace_set_race(struct trace *trace, struct session *session, const struct run *run,
		    uint32_t first, uint32_t second, bool confirmed);

/** Record that the failure is a data race as such, called @title. Call trace_set_race() too. */
void trace_set_data_race(struct trace *trace, const char *title);

/** Record that the captured run did not fail, and yet proves nothing. */
void trace_set_inconclusive(struct trace *trace, const char *reason);

struct sr_error *trace_load(const char *path, struct trace **ret);
/** Atomic. */
struct sr_error *trace_save(const struct trace *trace, const char *path);
/** Save at *@path. If that is NULL, set it to STEM.sect, numbered so as to replace nothing. */
struct sr_error *trace_save_or_name(const struct trace *trace, const char *stem, char **path);

/** The part of trace_capture() that stores the program. Large files are kept by their hash. */
void trace_set_program(struct trace *trace, const struct program *program,
		       const struct sect_scope *scope);
/**
 * The trace's program. Files that were too large to keep are taken, by their hash, from the
 * files of @supplied (or NULL), which holds what the user named. No host file is read.
 */
struct sr_error *trace_get_program(const struct trace *trace, const struct program *supplied,
				   struct program **ret);
struct sect_scope trace_get_scope(const struct trace *trace);
/** A new GArray of struct sect_rule, as the recorded job had them. */
GArray *trace_get_rules(const struct trace *trace);
