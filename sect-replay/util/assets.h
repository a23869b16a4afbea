// SPDX-License-Identifier: GPL-2.0-or-later
// Files built into the program (ASSETS in the Makefile), so that it runs from anywhere.
#pragma once

#include "util/base.h"

struct asset {
	const char *name; // its path in the checkout, or "guest/NAME" for a guest program
	const char *data; // followed by a NUL that @size does not count
	size_t size;
};

/** Sorted by name, and ended by an entry whose name is NULL. */
extern const struct asset assets[];

/** The asset called @name, which must exist. */
static inline const struct asset *asset_get(const char *name)
{
	const struct asset *asset = assets;

	while (asset->name && !streq(asset->name, name))
		asset++;
	assert(asset->name);
	return asset;
}
