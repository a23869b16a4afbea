// SPDX-License-Identifier: GPL-2.0-or-later
// Arrays of structs that start with a uint64_t address.
#pragma once

#include "util/base.h"

struct address_range {
	uint64_t start, end;
};

static inline int address_compare(const void *pa, const void *pb)
{
	const uint64_t *a = pa, *b = pb;

	return (*a > *b) - (*a < *b);
}

/** The last element of @sorted that starts at or before @address, or NULL. */
static inline void *address_floor(GArray *sorted, uint64_t address)
{
	size_t size = g_array_get_element_size(sorted), low = 0, high = sorted->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_compare(sorted->data + middle * size, &address) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? sorted->data + (low - 1) * size : NULL;
}

static inline bool range_holds(const struct address_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static inline bool ranges_hold(const GArray *ranges, uint64_t address)
{
	array_each(struct address_range, range, ranges) {
		if (range_holds(range, address))
			return true;
	}
	return false;
}
