// SPDX-License-Identifier: GPL-2.0-or-later
// The diffs in a patch file, and the hunks in a diff.
#pragma once

#include "util/base.h"

/**
 * The diffs (GBytes) in @file, as `git am` would find them: one for a plain patch, and one for each
 * mail of a series. The file may be compressed. A mail without a diff is an error, unless it is a
 * cover letter or a reply. A NUL follows each diff, uncounted. @name is for messages.
 */
struct sr_error *diff_split(const char *name, GBytes *file, GPtrArray **ret);
/** A line that begins "\nhint:" if @text shows how it was damaged on its way, or else "". */
const char *diff_damage_hint(GBytes *text);

/** The lines that one hunk covers in the new version of its file. */
struct diff_hunk {
	char *file; // without its first component, as for `patch -p1`
	unsigned first_line, n_lines;
};

/** The hunks (struct diff_hunk) of a unified diff. The array owns their strings. */
GArray *diff_hunks(const char *diff);
