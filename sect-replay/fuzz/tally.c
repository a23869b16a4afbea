// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/tally.h"
#include "util/file.h"

#define MAX_FILE_BYTES (1u << 31)

// Keys and numbers are stored in the table's pointers.
_Static_assert(sizeof(void *) == sizeof(double), "the host has 64-bit pointers");
union number {
	void *pointer;
	double value;
};

struct record {
	uint64_t key; // in the first record of a file, the stamp
	double value;
};

struct tally {
	GHashTable *numbers;
};

struct tally *tally_new(void)
{
	struct tally *new = g_new(struct tally, 1);

	new->numbers = g_hash_table_new(NULL, NULL);
	return new;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	g_hash_table_unref(tally->numbers);
	g_free(tally);
}

double tally_get(const struct tally *tally, uint64_t key)
{
	return (union number){ g_hash_table_lookup(tally->numbers, GSIZE_TO_POINTER(key)) }.value;
}

double tally_add(struct tally *tally, uint64_t key, double amount)
{
	double before = tally_get(tally, key);
	union number after = { .value = before + amount };

	g_hash_table_insert(tally->numbers, GSIZE_TO_POINTER(key), after.pointer);
	return before;
}

size_t tally_size(const struct tally *tally)
{
	return g_hash_table_size(tally->numbers);
}

struct sr_error *tally_save(const struct tally *tally, uint64_t stamp, const char *path)
{
	g_autofree struct record *records = g_new0(struct record, tally_size(tally) + 1);
	GHashTableIter iter;
	union number number;
	size_t n = 1;
	void *key;

	records->key = stamp;
	g_hash_table_iter_init(&iter, tally->numbers);
	while (g_hash_table_iter_next(&iter, &key, &number.pointer))
		records[n++] = (struct record){ GPOINTER_TO_SIZE(key), number.value };
	return file_write(path, records, n * sizeof(*records));
}

struct sr_error *tally_load(struct tally *tally, uint64_t stamp, const char *path)
{
	g_autoptr(GBytes) bytes = NULL;
	size_t size;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return NULL;
	SR_TRY(file_read(path, MAX_FILE_BYTES, &bytes));

	const struct record *records = g_bytes_get_data(bytes, &size);

	for (size_t i = 1; i < size / sizeof(*records) && records->key == stamp; i++)
		if (isfinite(records[i].value))
			tally_add(tally, records[i].key, records[i].value);
	return NULL;
}
