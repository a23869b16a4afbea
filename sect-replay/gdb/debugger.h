// SPDX-License-Identifier: GPL-2.0-or-later
// A whole debugging session: the recording, the proxy, and the gdb that talks to it.
#pragma once

#include "step/stepper.h"

struct debugger_opts {
	const char *const *gdb_args; // or NULL
	// Start no gdb, and wait for one on the loopback interface. With a @port of 0, any will do.
	bool listen;
	unsigned port;
	bool json; // say where on stdout as a JSON object
};

/** Fail now if debugger_run() is bound to. */
struct sr_error *debugger_require(const struct debugger_opts *opts);

/**
 * Debug the stepper's run, from where it stands, until gdb leaves. The stepper is then at the last
 * event that gdb had come to.
 */
struct sr_error *debugger_run(struct stepper *stepper, const struct debugger_opts *opts);
