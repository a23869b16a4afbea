// SPDX-License-Identifier: GPL-2.0-or-later
// The programs in a fuzzer's log, in any of its dated forms. The log is fed a line at a time and
// only its last programs are kept, so memory does not grow with its size.
#pragma once

#include "syz/prog.h"

#define SYZ_LOG_MAX_PROGRAMS 500
#define SYZ_LOG_MAX_BYTES (8u << 20) // of their text

struct syz_log_entry {
	struct syz_prog *prog; // at least one call; the calls' lines are those of the log
	unsigned proc;
	int64_t id; // as in "Comm: syz.PROC.ID", or -1 in logs that have none
	unsigned line; // of "executing program"
};

typedef struct syz_log syz_log;
struct syz_log *syz_log_new(void);
void syz_log_free(struct syz_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(syz_log, syz_log_free)

/** Take the next line, without its newline. Lines that are not calls are dropped. */
void syz_log_feed(struct syz_log *log, const char *line, size_t len);
/** The programs kept, oldest first, as a GPtrArray that owns its struct syz_log_entry. */
GPtrArray *syz_log_entries(const struct syz_log *log);

enum syz_comm_match {
	SYZ_COMM_OTHER,
	SYZ_COMM_SAME_PROC,
	SYZ_COMM_SAME_PROGRAM,
};

/** What a task's name, such as "syz.4.917" or "syz-executor.4", says of @entry. It may be NULL. */
enum syz_comm_match syz_log_match_comm(const struct syz_log_entry *entry, const char *comm);
