// SPDX-License-Identifier: GPL-2.0-or-later
// The lines of a report that are frames, and the stacks that they form. Private to report/.
#pragma once

#include "report/report.h"

/** Parse a line of a stack, or a RIP line of the kernel. "? " lines are not frames. */
bool frame_parse(const char *line, struct report_frame *ret);
void frame_clear(struct report_frame *frame);

/** The name that the source has for @symbol, which Rust and C++ mangle. */
char *frame_demangle(const char *symbol);

/** Whether @line names an inlined function, which only a symbolizer adds. */
bool frame_line_is_inlined(const char *line);

/** Fill in the stacks, the access and the Comm of @report from its text. */
void stacks_parse(struct report *report);
