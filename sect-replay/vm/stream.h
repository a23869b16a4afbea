// SPDX-License-Identifier: GPL-2.0-or-later
// Edits, in place, to the migration stream that holds a guest's devices. Each returns false if the
// stream lacks the field.
#pragma once

#include "util/base.h"

#define STREAM_PAUSED_STATE "guest-panicked"

/** Call a guest that was saved in STREAM_PAUSED_STATE running, so that it need not be resumed. */
bool stream_mark_running(uint8_t *stream, size_t len);
/** Move the instruction count into the clock's offset. The guest only ever sees their sum. */
bool stream_rebase_clock(uint8_t *stream, size_t len);
/**
 * Replace the devices' sections of @stream by those of @devices, which has no others. The state of
 * QEMU's recorder is left out, and is removed from @devices.
 */
bool stream_replace_devices(GByteArray *stream, GByteArray *devices);
