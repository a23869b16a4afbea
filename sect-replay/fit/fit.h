// SPDX-License-Identifier: GPL-2.0-or-later
// The smallest kernel that serves a bug: the default one, and what its report and program need.
#pragma once

#include "kbuild/kernel.h"
#include "report/report.h"
#include "run/session.h"

struct fit_opts {
	// A whole config in @spec is only the model, which gives the values. A fragment is kept.
	const struct kernel_spec *spec;
	struct program *program;
	const struct report *report; // or NULL
	bool plan_only; // build nothing
};

/**
 * Build with the options that are needed, run the program once, and do so again while that shows
 * more to be missing. Notes say what was added, and why. With @plan_only, *@ret is not set.
 * Before each build the options are saved in a new file of this folder, named after the program.
 * *@fragment_path gets its name, or stays NULL if nothing was added.
 */
struct sr_error *fit_kernel(const struct fit_opts *opts, char **fragment_path, struct kernel **ret);
