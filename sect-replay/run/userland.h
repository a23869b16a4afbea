// SPDX-License-Identifier: GPL-2.0-or-later
// What an ordinary test program expects to find around it: its interpreter and libraries, the
// commands that it runs, and the files of its own folder. They are copied from the host, and found
// by reading the program. Nothing of it runs here.
#pragma once

#include "run/program.h"

/**
 * Add them to @program, which came from the file @path and has its binary and the user's own files.
 * Those are never replaced. @library_folders, which may be NULL, are searched first.
 */
struct sr_error *userland_add(struct program *program, const char *path,
			      const char *const *library_folders);

/** Whether @program is a script or part of a test suite, whose verdict comes only at its end. */
bool userland_is_test(const struct program *program);
