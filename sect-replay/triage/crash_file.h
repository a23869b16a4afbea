// SPDX-License-Identifier: GPL-2.0-or-later
// What a file is to a crash, by its name or its contents.
#pragma once

#include "util/base.h"

/** In the order of how much they help, so a crash's first file says how easy it is. */
enum crash_file_kind {
	CRASH_FILE_SYZ,
	CRASH_FILE_PROGRAM, // C, or a static binary
	CRASH_FILE_LOG, // a fuzzer's programs, and perhaps the console
	CRASH_FILE_REPORT,
	CRASH_FILE_TITLE,
};

/** The kind of a file that syz-manager calls @name. False if it has no such name. */
bool crash_file_kind_by_name(const char *name, enum crash_file_kind *ret);
/** The kind of any file. One that cannot be read counts as a report, and fails when read as one. */
enum crash_file_kind crash_file_kind(const char *path);
/** Whether @name has an extension that a person gives to a reproducer, a log or a report. */
bool crash_file_has_extension(const char *name);
/** Whether @name is that of something kept beside a crash, such as the kernel or its config. */
bool crash_file_is_companion(const char *name);

/** @path without its extensions. Numbers are no extensions: they tell crashes apart. */
char *crash_file_stem(const char *path);
/** Whether the name of @path says only what part of a crash it is, as "console.log" does. */
bool crash_file_is_anonymous(const char *path);
