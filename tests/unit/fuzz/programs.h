// SPDX-License-Identifier: GPL-2.0-or-later
// Programs for the tests of the fuzzer.
#pragma once

#include "unit.h"

#include "syz/lower.h"

static struct syz_table *table;
static GRand *rng;

static inline int load_descriptions(void **state)
{
	assert_ok(syz_table_load(NULL, &table));
	rng = g_rand_new_with_seed(1);
	return 0;
}

static inline struct syz_prog *parse(const char *text)
{
	struct syz_prog *prog = NULL;

	assert_ok(syz_prog_parse(text, strlen(text), &prog));
	return prog;
}

// It lowers, and its text stands for it. With @whole, every result that it uses is defined.
static inline void assert_sound(const struct syz_prog *prog, bool whole)
{
	g_autofree char *text = syz_prog_print(prog);
	g_autoptr(syz_prog) reread = parse(text);
	g_autoptr(GBytes) code = NULL, again = NULL;

	assert_ok(sr_error_wrap(syz_lower(table, prog, &code), "%s", text));
	assert_ok(syz_lower(table, reread, &again));
	if (!g_bytes_equal(code, again) || (whole && reread->undefined_line))
		fail_msg("unsound:\n%s", text);
}
