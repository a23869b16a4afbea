// SPDX-License-Identifier: GPL-2.0-or-later
// A report's lines, and the undoing of what tools and mail clients did to them. A window is a
// GArray of struct line that starts with the report's headline.
#pragma once

#include "report/prefix.h"

#define MAX_LINE_BYTES 2048 // printk cuts its lines at 1 KiB
#define MAX_WRAP_COLUMN 80

struct line {
	struct line_origin origin;
	size_t width; // with its prefix
	GString *text;
};

static inline bool same_origin(struct line_origin a, struct line_origin b)
{
	return a.source == b.source && a.id == b.id;
}

/**
 * Take the margin, if there is one, off @window and off the lines of @lead. It is some part of
 * @before_marker, which is how the headline starts.
 */
void lines_strip_margin(GArray *window, const char *before_marker, GString *lead);
void lines_join_wrapped(GArray *window);
