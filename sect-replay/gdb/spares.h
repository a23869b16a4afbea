// SPDX-License-Identifier: GPL-2.0-or-later
// Replayers that wait a little way behind the user.
//
// QEMU 7.2 hangs if it loads a snapshot during a replay, so going back takes a new QEMU. A thread
// keeps a few started and advanced, which makes that quick.
#pragma once

#include "gdb/replayer.h"

typedef struct spares spares;

/** @recording must outlive the result. Replayers that were taken must be destroyed before it. */
struct spares *spares_create(const struct recording *recording);
void spares_destroy(struct spares *spares);

/** Have the spares wait at the count @icount from now on. */
void spares_park(struct spares *spares, uint64_t icount);

/** A replayer at the snapshot, or else at no more than @max_icount and @max_events. */
struct sr_error *spares_take(struct spares *spares, uint64_t max_icount, size_t max_events,
			     struct replayer **ret);
