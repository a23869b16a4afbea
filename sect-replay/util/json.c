// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/json.h"

#include <stdio.h>

#include "util/file.h"
#include "util/term.h"

#define FORMAT (JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6))

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();

	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return json_string(valid);
}

void json_print(const json_t *value)
{
	term_progress_end();
	json_dumpf(value, stdout, FORMAT);
	putchar('\n');
}

struct sr_error *json_save(const char *path, const json_t *value)
{
	g_autofree char *body = json_dumps(value, FORMAT);
	g_autofree char *text = g_strconcat(body, "\n", NULL);

	return file_write(path, text, strlen(text));
}
