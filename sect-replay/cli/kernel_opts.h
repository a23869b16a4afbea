// SPDX-License-Identifier: GPL-2.0-or-later
// The options of every command that needs a kernel: --source, --config, --patch, --module,
// --no-optimize, --kernel and --trust.
#pragma once

#include "kbuild/kernel.h"

/** Declare as `g_auto(kernel_opts) opts = { 0 };`. */
typedef struct kernel_opts {
	char *source, *config, *id;
	char **patches, **modules, **unoptimized; // or NULL
	gboolean trust;
	GOptionEntry entries[8];
} kernel_opts;
void kernel_opts_clear(struct kernel_opts *opts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kernel_opts, kernel_opts_clear)

/** For struct args_spec. They live as long as @opts does. */
const GOptionEntry *kernel_opts_entries(struct kernel_opts *opts);
/** Whether any option asks for a kernel other than the default or the trace's own. */
bool kernel_opts_given(const struct kernel_opts *opts);

/** What a trace says of its kernel. None of it is trusted. */
struct kernel_origin {
	const char *id;
	const struct kernel_spec *spec;
};

/**
 * The kernel that the options name, built if need be. @origin is NULL without a trace. With one,
 * --patch goes on top of its kernel, --config replaces its config, --module its modules, and
 * --source its source and patches. What comes from @origin is built only with --trust or the user's
 * yes.
 */
struct sr_error *kernel_opts_resolve(const struct kernel_opts *opts,
				     const struct kernel_origin *origin, struct kernel **ret);
/** The trace's own kernel, whatever the options say: of them, only --trust counts. */
struct sr_error *kernel_opts_resolve_origin(const struct kernel_opts *opts,
					    const struct kernel_origin *origin,
					    struct kernel **ret);
/** The recipe that kernel_opts_resolve() would build, with consent had, for a caller to vary. */
struct sr_error *kernel_opts_spec(const struct kernel_opts *opts,
				  const struct kernel_origin *origin, struct kernel_spec **ret);
