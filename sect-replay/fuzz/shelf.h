// SPDX-License-Identifier: GPL-2.0-or-later
// A campaign's findings, each in a numbered folder. A failure is put on the shelf the moment it is
// seen, with its program and console, and gets its trace once it has repeated from a clean guest.
#pragma once

#include "search/finding.h"

struct shelved {
	char *dir, *title;
	char *reason; // why it has no trace; or NULL
	uint64_t run; // the campaign's run that first showed it
	bool has_trace;
	struct finding *finding; // NULL unless it has been explained
};

typedef struct shelf {
	char *dir;
	GPtrArray *items; // struct shelved
	unsigned next_number;
} shelf;

/** Make the folder @dir, or load what it holds. */
struct sr_error *shelf_open(const char *dir, struct shelf **ret);
void shelf_close(struct shelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shelf, shelf_close)

/** Add a failure that has no trace yet. */
struct sr_error *shelf_add(struct shelf *shelf, const char *title, uint64_t run,
			   struct shelved **ret);
struct sr_error *shelf_write(const struct shelved *item, const char *name, const char *text);
/**
 * Save what is now known of @item, and tell the user if it is news. If it is the same as another
 * item, the one that says less is removed and freed, which may be @item.
 */
struct sr_error *shelf_settle(struct shelf *shelf, struct shelved *item);

unsigned shelf_traces(const struct shelf *shelf);
/** An array with `title`, `trace`, `folder`, `run` and `reason`, and finding_json()'s keys. */
json_t *shelf_json(const struct shelf *shelf);
