// SPDX-License-Identifier: GPL-2.0-or-later
// The stub that gdb talks to. It answers from the timeline, and refuses whatever would change it.
#pragma once

#include "gdb/channel.h"
#include "step/stepper.h"
#include "gdb/timeline.h"

/** Serve @gdb until it leaves. @stepper, over the timeline's run, performs the `sect` commands. */
struct sr_error *proxy_serve(struct channel *gdb, struct timeline *tl, struct stepper *stepper);
