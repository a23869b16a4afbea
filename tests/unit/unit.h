// SPDX-License-Identifier: GPL-2.0-or-later
// cmocka, and assertions on our errors. Tests run from the top of the checkout.
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "util/base.h"

#include <cmocka.h>

#define assert_ok(call)                                                  \
	do {                                                             \
		g_autoptr(sr_error) err_ = (call);                       \
		if (err_)                                                \
			fail_msg("%s failed: %s", #call, err_->message); \
	} while (0)

#define assert_contains(text, part)                                           \
	do {                                                                  \
		const char *text_ = (text);                                   \
		if (!text_ || !strstr(text_, (part)))                         \
			fail_msg("\"%s\" lacks \"%s\"", text_ ?: "", (part)); \
	} while (0)

/** @call must fail, with @part in its message. */
#define assert_fails(call, part)                                         \
	do {                                                             \
		g_autoptr(sr_error) err_ = (call);                       \
		assert_contains(err_ ? err_->message : "success", part); \
	} while (0)
