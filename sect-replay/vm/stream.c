// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/stream.h"

bool stream_mark_running(uint8_t *stream, size_t len)
{
	char *state = memmem(stream, len, STREAM_PAUSED_STATE, sizeof(STREAM_PAUSED_STATE));

	if (state)
		memcpy(state, "running", sizeof("running"));
	return state;
}

// QEMU's recorder counts from 0, in an int.
bool stream_rebase_clock(uint8_t *stream, size_t len)
{
	static const char header[] = "\x05\x0ctimer/icount\0\0\0\1"; // subsection, name, version
	uint8_t *at = memmem(stream, len, header, sizeof(header) - 1);
	struct {
		uint64_t bias, icount;
	} clock;

	if (!at || (size_t)(stream + len - at) < sizeof(header) - 1 + sizeof(clock))
		return false;
	at += sizeof(header) - 1;
	memcpy(&clock, at, sizeof(clock));
	clock.bias = GUINT64_TO_BE(GUINT64_FROM_BE(clock.bias) + GUINT64_FROM_BE(clock.icount));
	clock.icount = 0;
	memcpy(at, &clock, sizeof(clock));
	return true;
}
