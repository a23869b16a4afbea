// SPDX-License-Identifier: GPL-2.0-or-later
// What every host file uses: GLib's containers, scope guards and errors.
#pragma once

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <glib.h>

#include "util/error.h"

/** Visit each element of a GArray through a pointer @it. */
#define array_each(type, it, array)                                 \
	for (type *it = (type *)(void *)(array)->data; /* NOLINT */ \
	     it && it < (type *)(void *)(array)->data + (array)->len; it++)

/** Visit each element of a GPtrArray as @it. Elements are not NULL. */
#define ptr_array_each(type, it, array)                                                      \
	for (type * it, **it##_at = (type **)(array)->pdata; /* NOLINT */                    \
	     it##_at && it##_at < (type **)(array)->pdata + (array)->len && (it = *it##_at); \
	     it##_at++)

static inline bool streq(const char *a, const char *b)
{
	return g_strcmp0(a, b) == 0;
}
