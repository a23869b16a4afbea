// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/stream.h"

#define FILE_HEADER_BYTES 8
// A section is a type byte, a number, a counted name, its contents, and a footer with the number.
#define SECTION_NAME_AT 5
#define SECTION_FOOTER 0x7e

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

// Where the first section of this counted @name and of instance 0 begins, or NULL.
static uint8_t *find_section(const GByteArray *stream, const uint8_t *name)
{
	uint8_t wanted[1 + UINT8_MAX + sizeof(uint32_t)] = { 0 };

	memcpy(wanted, name, 1 + name[0]);

	uint8_t *at = memmem(stream->data, stream->len, wanted, 1 + name[0] + sizeof(uint32_t));

	return at && at >= stream->data + SECTION_NAME_AT ? at - SECTION_NAME_AT : NULL;
}

static bool remove_section(GByteArray *stream, const uint8_t *name)
{
	uint8_t *begin = find_section(stream, name), footer[SECTION_NAME_AT] = { SECTION_FOOTER };

	if (!begin)
		return false;
	memcpy(footer + 1, begin + 1, sizeof(footer) - 1);

	uint8_t *end = memmem(begin, stream->data + stream->len - begin, footer, sizeof(footer));

	if (end)
		g_byte_array_remove_range(stream, begin - stream->data,
					  end + sizeof(footer) - begin);
	return end;
}

bool stream_replace_devices(GByteArray *stream, GByteArray *devices)
{
	const size_t name_at = FILE_HEADER_BYTES + SECTION_NAME_AT;

	if (!remove_section(devices, (const uint8_t *)"\x06replay") || devices->len <= name_at ||
	    devices->len <= name_at + devices->data[name_at])
		return false;

	uint8_t *first = find_section(stream, devices->data + name_at);

	if (!first)
		return false;
	g_byte_array_set_size(stream, first - stream->data);
	g_byte_array_append(stream, devices->data + FILE_HEADER_BYTES,
			    devices->len - FILE_HEADER_BYTES);
	return true;
}
