// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>

#define FORMAT(fmt)                                      \
	({                                               \
		va_list ap;                              \
		va_start(ap, fmt);                       \
		char *text_ = g_strdup_vprintf(fmt, ap); \
		va_end(ap);                              \
		text_;                                   \
	})

struct sr_error *sr_error_new(enum sr_error_code code, const char *fmt, ...)
{
	struct sr_error *err = g_new(struct sr_error, 1);

	err->code = code;
	err->message = FORMAT(fmt);
	return err;
}

struct sr_error *sr_error_errno(const char *fmt, ...)
{
	int cause = errno;
	g_autofree char *what = FORMAT(fmt);

	return sr_error_new(SR_ERR_SYSTEM, "%s: %s", what, g_strerror(cause));
}

struct sr_error *sr_error_from_glib(enum sr_error_code code, GError *gerr)
{
	struct sr_error *err = sr_error_new(code, "%s", gerr->message);

	g_error_free(gerr);
	return err;
}

struct sr_error *sr_error_wrap(struct sr_error *err, const char *fmt, ...)
{
	if (!err)
		return NULL;

	g_autofree char *context = FORMAT(fmt);
	g_autofree char *old = err->message;

	err->message = g_strconcat(context, ": ", old, NULL);
	return err;
}

void sr_error_free(struct sr_error *err)
{
	if (err)
		g_free(err->message);
	g_free(err);
}
