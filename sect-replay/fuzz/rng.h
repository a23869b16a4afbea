// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded choices, and the hashes that the fuzzer names things by.
#pragma once

#include "abi/point.h"
#include "util/base.h"

/** From 0 to @n - 1. @n is not 0. */
static inline unsigned below(GRand *rng, unsigned n)
{
	return g_rand_int_range(rng, 0, n);
}

static inline bool percent(GRand *rng, unsigned chance)
{
	return below(rng, 100) < chance;
}

/** One element of @array, or NULL if it has none. */
static inline void *pick(GRand *rng, const GPtrArray *array)
{
	return array->len ? array->pdata[below(rng, array->len)] : NULL;
}

/** A weighted choice in one pass: whether this item replaces the one chosen so far. */
static inline bool pick_weighted(GRand *rng, double weight, double *total)
{
	*total += weight;
	return g_rand_double(rng) * *total < weight;
}

static inline uint64_t key_of_words(const uint64_t *words, size_t n)
{
	uint64_t key = n;

	for (size_t i = 0; i < n; i++)
		key = sect_mix(key, words[i]);
	return key;
}

/** A hash of some numbers. The first is, by custom, a letter for the kind of thing. */
#define KEY(...)                                  \
	key_of_words((uint64_t[]){ __VA_ARGS__ }, \
		     sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static inline uint64_t key_of_text(const char *text)
{
	uint64_t key = 0;

	while (*text)
		key = sect_mix(key, (uint8_t)*text++);
	return key;
}
