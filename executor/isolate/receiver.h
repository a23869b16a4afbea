// SPDX-License-Identifier: GPL-2.0-or-later
// One round of the receiver: all that its calls returned and that it printed, as text.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_RESULTS 1024
#define RESULT_BYTES (256 << 10)
#define RESULT_OUTPUT "what it prints"
#define RESULT_END "how it ends"

// One call, or all that was read from one file: how much each read gave is beside the point.
struct result {
	char name[128];
	int nr, fd; // of the calls, or -1
	size_t length;
	char text[RESULT_BYTES];
};

struct round {
	int n_results;
	bool full; // something did not fit
	bool saw_machine; // it read figures that are the whole machine's by design, which are left
			  // out
	struct result results[MAX_RESULTS];
};

/** Run the receiver in a new container. The result is never freed. */
const struct round *receiver_run(char **args, int n_args);
/** The result with this @name from call @nr, or NULL. */
const struct result *round_find(const struct round *round, const char *name, int nr);
