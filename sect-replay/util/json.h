// SPDX-License-Identifier: GPL-2.0-or-later
// Helpers on top of jansson.
#pragma once

#include <jansson.h>

#include "util/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/** A JSON string from any bytes (invalid UTF-8 is replaced), or null for NULL. */
json_t *json_text(const char *text);
/** Print @value on stdout, in ASCII. */
void json_print(const json_t *value);
/** Write @value to @path atomically. */
struct sr_error *json_save(const char *path, const json_t *value);
