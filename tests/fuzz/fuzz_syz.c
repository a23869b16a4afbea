// SPDX-License-Identifier: GPL-2.0-or-later
// A .syz program or a fuzzer's log. What we print must read back the same, and lower the same.
#include "syz/log.h"
#include "syz/lower.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct syz_prog *prog)
{
	static struct syz_table *table;
	g_autofree char *text = syz_prog_print(prog);
	g_autoptr(syz_prog) reread = NULL;
	g_autoptr(GBytes) lowered = NULL;

	if (!table && syz_table_load(NULL, &table))
		g_error("the descriptions do not load");
	if (syz_prog_parse(text, strlen(text), &reread))
		g_error("cannot read back:\n%s", text);

	g_autofree char *again = syz_prog_print(reread);
	g_autoptr(sr_error) refusal = syz_lower(table, prog, &lowered);

	assert(streq(text, again));
	assert(refusal || !syz_drop_refused(table, reread, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *at = (const char *)data, *end = at + size;
	g_autoptr(syz_prog) prog = NULL;
	g_autoptr(sr_error) err = syz_prog_parse(at, size, &prog);
	g_autoptr(syz_log) log = syz_log_new();

	if (!err)
		check(prog);
	for (const char *next; at < end; at = next + 1) {
		next = memchr(at, '\n', end - at) ?: end;
		syz_log_feed(log, at, next - at);
	}

	g_autoptr(GPtrArray) entries = syz_log_entries(log);

	ptr_array_each(struct syz_log_entry, entry, entries)
		check(entry->prog);
	return 0;
}
