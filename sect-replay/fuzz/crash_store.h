// SPDX-License-Identifier: GPL-2.0-or-later
// A campaign's findings, each in a numbered folder. A failure is stored the moment it is
// seen, with its program and console, and gets its trace once it has repeated from the snapshot.
#pragma once

#include "finding/finding.h"

struct stored_crash {
	char *dir, *title;
	char *reason; // why it has no trace; or NULL
	uint64_t run; // the campaign's run that first showed it
	bool has_trace;
	struct finding *finding; // NULL unless it has been explained
};

typedef struct crash_store {
	char *dir;
	GPtrArray *items; // struct stored_crash
	unsigned next_number;
} crash_store;

/** Make the folder @dir, or load what it holds. */
struct sr_error *crash_store_open(const char *dir, struct crash_store **ret);
void crash_store_close(struct crash_store *crash_store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crash_store, crash_store_close)

/** Add a failure that has no trace yet. */
struct sr_error *crash_store_add(struct crash_store *crash_store, const char *title, uint64_t run,
				 struct stored_crash **ret);
struct sr_error *crash_store_write(const struct stored_crash *item, const char *name,
				   const char *text);
/**
 * Save what is now known of @item, and tell the user if it is news. If it is the same as another
 * item, the one that says less is removed and freed, which may be @item.
 */
struct sr_error *crash_store_settle(struct crash_store *crash_store, struct stored_crash *item);

unsigned crash_store_traces(const struct crash_store *crash_store);
/** An array with `title`, `trace`, `folder`, `run` and `reason`, and finding_json()'s keys. */
json_t *crash_store_json(const struct crash_store *crash_store);
