// SPDX-License-Identifier: GPL-2.0-or-later
// Does one container's program change what another's sees? abi/isolate.h has the experiment.
#pragma once

#include "search/search.h"

/** One result of the receiver that is steady without the sender, steady with it, and not the same.
 */
struct difference {
	char *what; // "read of /proc/net/ptype", "getsockopt number 2", "what it prints"
	char *alone, *beside; // the first line that differs; empty where there is none
	int nr, fd; // of the receiver's calls, or -1
};

typedef struct isolation {
	enum verdict verdict; // a failure is a difference; a crash is inconclusive
	char *title; // of the difference, or of the crash; else NULL
	char *reason; // why it is inconclusive
	char *sender_output; // its last lines if it failed, else NULL
	GArray *differences; // struct difference, in the order of the receiver's calls
	// struct conflict: a write of the sender's, and the read that saw it within the receiver's
	// first differing call. The likeliest to have carried the difference comes first.
	GArray *channels;
	unsigned compared, masked; // results, and those that vary anyway, in part or whole
	struct run *run; // canonical if there is a difference; it has no rules
	unsigned runs;
} isolation;
void isolation_free(struct isolation *isolation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isolation, isolation_free)

/** The program that performs the experiment. It aborts if it finds a difference. */
struct sr_error *isolate_program(const struct program *sender, const struct program *receiver,
				 struct program **ret);

/** Give the containers of that @program the namespaces in @list: names as in /proc/self/ns, with
 * commas. */
struct sr_error *isolate_set_namespaces(struct program *program, const char *list);

/**
 * Run the session's program, which isolate_program() made, and set the session's scope. With
 * @screen, a guest that is already up goes first, and only a difference is confirmed from the clean
 * snapshot. trace_capture(session, (*ret)->run, NULL, ...) gives a trace like any other.
 */
struct sr_error *isolate_check(struct session *session, bool screen, struct isolation **ret);

/** The verdict of one such @run. @config is the kernel's, or NULL. */
struct isolation *isolate_judge(struct symtab *st, const char *config, struct run *run);
