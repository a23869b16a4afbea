// SPDX-License-Identifier: GPL-2.0-or-later
// A fallible function returns a struct sr_error *, NULL on success. The caller owns it.
#pragma once

#include <glib.h>

enum sr_error_code {
	SR_ERR_INPUT, // bad usage or bad input: exit status 128
	SR_ERR_SYSTEM, // the machine, a tool or we ourselves failed: 128
	SR_ERR_INCONCLUSIVE, // no verdict can be had, as when a kernel does not build or boot: 125
	SR_ERR_INTERRUPTED, // Ctrl-C, before there was a result: 125
};

struct sr_error {
	enum sr_error_code code;
	char *message; // lower case, no final stop; further lines hold detail or a "hint:"
};

struct sr_error *sr_error_new(enum sr_error_code code, const char *fmt, ...) G_GNUC_PRINTF(2, 3)
	__attribute__((returns_nonnull));
/** An SR_ERR_SYSTEM that ends with the text of errno. */
struct sr_error *sr_error_errno(const char *fmt, ...) G_GNUC_PRINTF(1, 2)
	__attribute__((returns_nonnull));
/** Convert and free @gerr. */
struct sr_error *sr_error_from_glib(enum sr_error_code code, GError *gerr)
	__attribute__((returns_nonnull));
/** Put "context: " before the message of @err, and return @err. NULL stays NULL. */
struct sr_error *sr_error_wrap(struct sr_error *err, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
void sr_error_free(struct sr_error *err);

typedef struct sr_error sr_error;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sr_error, sr_error_free)

/** Return from the calling function if @call fails. */
#define SR_TRY(call)                                \
	do {                                        \
		struct sr_error *try_err_ = (call); \
		if (try_err_)                       \
			return try_err_;            \
	} while (0)
