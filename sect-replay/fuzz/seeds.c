// SPDX-License-Identifier: GPL-2.0-or-later
// A corpus.db is a header and then records, each a key, a sequence number and a deflated program.
// A later record replaces or deletes an earlier one with its key.
#include <zlib.h>

#include "fuzz/seeds.h"
#include "syz/files.h"
#include "util/file.h"
#include "util/term.h"

#define DATABASE_MAGIC 0xbaddb
#define RECORD_MAGIC 0xfee1bad
#define LAST_VERSION 2
#define DELETED UINT64_MAX
#define MAX_DATABASE_BYTES (2u << 30)
#define MAX_PROGRAM_BYTES (16 << 20)

struct cursor {
	const uint8_t *at, *end;
	bool overrun;
};

static const uint8_t *skip(struct cursor *c, uint64_t size)
{
	const uint8_t *at = c->at;

	c->overrun |= size > (uint64_t)(c->end - c->at);
	c->at = c->overrun ? c->end : at + size;
	return at;
}

static uint64_t read_number(struct cursor *c, unsigned size)
{
	const uint8_t *at = skip(c, size);
	uint64_t number = 0;

	if (!c->overrun)
		memcpy(&number, at, size);
	return GUINT64_FROM_LE(number);
}

static GBytes *inflate_program(GBytes *packed)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	z_stream z = { .next_in = (void *)g_bytes_get_data(packed, NULL),
		       .avail_in = g_bytes_get_size(packed) };
	int status = inflateInit2(&z, -MAX_WBITS);
	uint8_t chunk[16384];

	while (status == Z_OK && out->len <= MAX_PROGRAM_BYTES) {
		z.next_out = chunk;
		z.avail_out = sizeof(chunk);
		status = inflate(&z, Z_NO_FLUSH);
		g_byte_array_append(out, chunk, sizeof(chunk) - z.avail_out);
	}
	inflateEnd(&z);
	return status == Z_STREAM_END ? g_byte_array_free_to_bytes(g_steal_pointer(&out)) : NULL;
}

// Returns whether the record is whole. @live maps a key to its index in @programs.
static bool read_record(struct cursor *c, GHashTable *live, GPtrArray *programs)
{
	if (read_number(c, 4) != RECORD_MAGIC)
		return false;

	uint64_t key_size = read_number(c, 4);
	const uint8_t *key_data = skip(c, key_size);
	uint64_t size = read_number(c, 8) == DELETED ? 0 : read_number(c, 4);
	const uint8_t *data = skip(c, size);
	void *index;

	if (c->overrun)
		return false;

	GBytes *key = g_bytes_new_static(key_data, key_size);

	if (g_hash_table_lookup_extended(live, key, NULL, &index))
		g_clear_pointer((GBytes **)&programs->pdata[GPOINTER_TO_UINT(index)],
				g_bytes_unref);
	g_hash_table_insert(live, key, GUINT_TO_POINTER(programs->len));
	g_ptr_array_add(programs, size ? g_bytes_new_static(data, size) : NULL);
	return true;
}

struct sr_error *seeds_read_database(const char *name, GBytes *bytes, seed_fn *take, void *context)
{
	g_autoptr(GHashTable) live = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);
	g_autoptr(GPtrArray) programs =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	size_t size;
	const uint8_t *data = g_bytes_get_data(bytes, &size) ?: (const void *)"";
	struct cursor c = { data, data + size };
	uint64_t magic = read_number(&c, 4), version = read_number(&c, 4);
	bool whole = true;

	if (magic != DATABASE_MAGIC || !version || version > LAST_VERSION)
		return sr_error_new(SR_ERR_INPUT, "%s is no corpus.db of version 1 or 2", name);
	skip(&c, version > 1 ? sizeof(uint64_t) : 0);
	while (whole && c.at < c.end)
		whole = read_record(&c, live, programs);
	for (unsigned i = 0; i < programs->len; i++) {
		g_autoptr(GBytes) text =
			programs->pdata[i] ? inflate_program(programs->pdata[i]) : NULL;

		if (text)
			take(context, name, text);
		else if (programs->pdata[i])
			return sr_error_new(SR_ERR_INPUT, "record %u of %s is damaged", i + 1,
					    name);
	}
	if (!whole)
		return sr_error_new(SR_ERR_INPUT, "record %u of %s is damaged or cut short",
				    programs->len + 1, name);
	return NULL;
}

struct counter {
	seed_fn *take;
	void *context;
	unsigned taken;
};

static void count_and_take(void *context, const char *name, GBytes *text)
{
	struct counter *counter = context;

	counter->taken++;
	counter->take(counter->context, name, text);
}

static struct sr_error *read_file(const char *path, seed_fn *take, void *context)
{
	struct counter counter = { take, context };
	g_autoptr(GBytes) bytes = NULL;
	size_t size;

	SR_TRY(file_read(path, MAX_DATABASE_BYTES, &bytes));

	const uint8_t *data = g_bytes_get_data(bytes, &size);

	if (read_number(&(struct cursor){ data, data + size }, 4) != DATABASE_MAGIC) {
		take(context, path, bytes);
		return NULL;
	}

	g_autoptr(sr_error) err = seeds_read_database(path, bytes, count_and_take, &counter);

	// A manager that is running, or was killed, leaves half a record at the end.
	if (!err || !counter.taken)
		return g_steal_pointer(&err);
	term_note("%s; going on with the %u programs before it", err->message, counter.taken);
	return NULL;
}

struct sr_error *seeds_read(const char *path, GHashTable *known, seed_fn *take, void *context)
{
	g_autofree char *database = g_build_filename(path, "corpus.db", NULL);
	g_autoptr(GPtrArray) files = NULL;

	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return read_file(path, take, context);
	// A manager's work folder holds much else.
	if (g_file_test(database, G_FILE_TEST_IS_REGULAR))
		return g_hash_table_add(known, g_strdup(database))
			       ? read_file(database, take, context)
			       : NULL;
	SR_TRY(syz_list_files(path, ".syz", &files));
	// syz-db unpacks programs into files that are named by their hash alone.
	if (!files->len) {
		g_clear_pointer(&files, g_ptr_array_unref);
		SR_TRY(syz_list_files(path, "", &files));
	}
	ptr_array_each(char, file, files)
		if (g_hash_table_add(known, g_strdup(file)))
			SR_TRY(read_file(file, take, context));
	return NULL;
}
