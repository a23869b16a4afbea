// SPDX-License-Identifier: GPL-2.0-or-later
// A persistent map from 64-bit keys to numbers, which start at 0. Everything that a campaign has
// learnt is kept in these.
#pragma once

#include "util/base.h"

typedef struct tally tally;
struct tally *tally_new(void);
void tally_free(struct tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tally, tally_free)

double tally_get(const struct tally *tally, uint64_t key);
/** Returns the number as it was before. */
double tally_add(struct tally *tally, uint64_t key, double amount);
size_t tally_size(const struct tally *tally);

/** @stamp says what the keys are good for. */
struct sr_error *tally_save(const struct tally *tally, uint64_t stamp, const char *path);
/** Add a saved tally. A file that is absent, or has another stamp, adds nothing. */
struct sr_error *tally_load(struct tally *tally, uint64_t stamp, const char *path);
