// SPDX-License-Identifier: GPL-2.0-or-later
// Private: the values inside a chunk. One description of each chunk both writes and reads it,
// so the two cannot drift apart. The first error sticks; after it, reading gives zeros.
#pragma once

#include "trace-format/trace.h"

#define CODEC_MAX_STRING (16u << 20)
#define CODEC_MAX_NAMES 4096

struct codec {
	struct trace *trace; // left unchanged by writing
	GByteArray *out; // NULL when reading
	GHashTable *numbers; // writing: each string so far, to its number
	GBytes *in;
	size_t offset;
	GPtrArray *strings; // reading: the strings so far
	char *problem;
};

void codec_init_writer(struct codec *c, const struct trace *trace);
void codec_init_reader(struct codec *c, struct trace *trace, GBytes *payload);
void codec_clear(struct codec *c);
typedef struct codec codec;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(codec, codec_clear)

/** Fail with @problem unless @ok. */
void codec_check(struct codec *c, bool ok, const char *problem);

/** A number in as few bytes as it needs. Returns @value when writing. */
uint64_t codec_number(struct codec *c, uint64_t value, uint64_t max);
/** For an integer, enum or bool that is at most @max. */
#define codec_field(c, field, max)                             \
	do {                                                   \
		uint64_t value_ = codec_number(c, field, max); \
		if (!(c)->out)                                 \
			(field) = (__typeof__(field))value_;   \
	} while (0)
void codec_u32(struct codec *c, uint32_t *value);
/** Eight bytes, for hashes. */
void codec_hash(struct codec *c, uint64_t *value);
void codec_string(struct codec *c, const char **text);
/** A string of at most TRACE_MAX_NAME bytes, so that repeating it costs a reader little. */
void codec_name(struct codec *c, const char **text);
void codec_blob(struct codec *c, GBytes **bytes);
void codec_names(struct codec *c, GPtrArray *names);
/** A count of at most @max, then each element through @item. @array zeroes its new elements. */
void codec_array(struct codec *c, GArray *array, unsigned max,
		 void (*item)(struct codec *c, void *element));

/** One kind of chunk. */
struct chunk_type {
	char tag[5];
	bool required;
	void (*code)(struct codec *c);
	bool (*present)(const struct trace *trace); // NULL if it always is
};

/** In the order in which they are written; ended by an entry without @code. */
extern const struct chunk_type chunk_types[];
