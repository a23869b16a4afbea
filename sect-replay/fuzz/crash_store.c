// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/crash_store.h"
#include "util/file.h"
#include "util/term.h"

#define RECORD "seen.json"
#define UNEXAMINED "the campaign ended before it was tried again"

static void stored_crash_free(void *data)
{
	struct stored_crash *item = data;

	g_free(item->dir);
	g_free(item->title);
	g_free(item->reason);
	finding_free(item->finding);
	g_free(item);
}

static bool has_file(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void load_item(struct crash_store *crash_store, const char *name)
{
	g_autofree char *path = g_build_filename(crash_store->dir, name, RECORD, NULL);
	g_autoptr(json_t) json = json_load_file(path, 0, NULL);
	const char *title = json_string_value(json_object_get(json, "title"));

	if (!title)
		return;

	struct stored_crash *item = g_new0(struct stored_crash, 1);

	item->dir = g_path_get_dirname(path);
	item->title = g_strdup(title);
	item->run = json_integer_value(json_object_get(json, "run"));
	item->has_trace = has_file(item->dir, FINDING_TRACE);
	if (!item->has_trace)
		item->reason = g_strdup(json_string_value(json_object_get(json, "reason")));
	g_ptr_array_add(crash_store->items, item);

	g_autoptr(sr_error) err =
		has_file(item->dir, FINDING_JSON) ? finding_load(item->dir, &item->finding) : NULL;

	if (err)
		term_note("%s", err->message);
}

static int compare_runs(const void *a, const void *b)
{
	uint64_t first = (*(struct stored_crash *const *)a)->run,
		 second = (*(struct stored_crash *const *)b)->run;

	return (first > second) - (first < second);
}

// A campaign that ends while it examines a failure may leave a second copy of a known one.
static void hide_repeats(struct crash_store *crash_store)
{
	for (unsigned i = crash_store->items->len; i--;) {
		const struct stored_crash *item = crash_store->items->pdata[i];
		bool known = false;

		ptr_array_each(struct stored_crash, other, crash_store->items)
			known |= other != item && streq(other->title, item->title);
		if (known && !item->has_trace)
			g_ptr_array_remove_index(crash_store->items, i);
	}
}

struct sr_error *crash_store_open(const char *dir, struct crash_store **ret)
{
	g_autoptr(crash_store) new = g_new(struct crash_store, 1);
	GError *gerr = NULL;

	*new = (struct crash_store){ g_strdup(dir),
				     g_ptr_array_new_with_free_func(stored_crash_free), 1 };
	SR_TRY(file_make_dir(dir));

	g_autoptr(GDir) listing = g_dir_open(dir, 0, &gerr);

	if (!listing)
		return sr_error_from_glib(SR_ERR_INPUT, gerr);
	for (const char *name; (name = g_dir_read_name(listing));) {
		new->next_number = MAX(new->next_number, g_ascii_strtoull(name, NULL, 10) + 1);
		load_item(new, name);
	}
	g_ptr_array_sort(new->items, compare_runs);
	hide_repeats(new);
	*ret = g_steal_pointer(&new);
	return NULL;
}

void crash_store_close(struct crash_store *crash_store)
{
	if (!crash_store)
		return;
	g_free(crash_store->dir);
	g_ptr_array_unref(crash_store->items);
	g_free(crash_store);
}

static json_t *record_json(const struct stored_crash *item)
{
	return json_pack("{sososI}", "title", json_text(item->title), "reason",
			 json_text(item->has_trace ? NULL : item->reason ?: UNEXAMINED), "run",
			 (json_int_t)item->run);
}

static struct sr_error *save_record(const struct stored_crash *item)
{
	g_autofree char *path = g_build_filename(item->dir, RECORD, NULL);
	g_autoptr(json_t) json = record_json(item);

	return json_save(path, json);
}

struct sr_error *crash_store_add(struct crash_store *crash_store, const char *title, uint64_t run,
				 struct stored_crash **ret)
{
	struct stored_crash *item = g_new0(struct stored_crash, 1);

	item->dir = g_strdup_printf("%s/%03u", crash_store->dir, crash_store->next_number++);
	item->title = g_strdup(title);
	item->run = run;
	g_ptr_array_add(crash_store->items, item);
	*ret = item;
	SR_TRY(file_make_dir(item->dir));
	return save_record(item);
}

struct sr_error *crash_store_write(const struct stored_crash *item, const char *name,
				   const char *text)
{
	g_autofree char *path = g_build_filename(item->dir, name, NULL);

	return file_write(path, text, strlen(text));
}

static bool are_same(const struct stored_crash *a, const struct stored_crash *b)
{
	if (a->finding && b->finding)
		return finding_same(a->finding, b->finding);
	return streq(a->title, b->title);
}

static unsigned worth(const struct stored_crash *item)
{
	return item->has_trace + !!item->finding + (item->finding && *item->finding->races);
}

static struct sr_error *discard(struct crash_store *crash_store, struct stored_crash *item)
{
	SR_TRY(file_remove_tree(item->dir));
	g_ptr_array_remove(crash_store->items, item);
	return NULL;
}

struct sr_error *crash_store_settle(struct crash_store *crash_store, struct stored_crash *item)
{
	SR_TRY(save_record(item));
	ptr_array_each(struct stored_crash, other, crash_store->items) {
		if (other == item || !are_same(item, other))
			continue;
		if (worth(item) <= worth(other))
			return discard(crash_store, item);
		SR_TRY(discard(crash_store, other));
		break;
	}
	term_note("%s %s: %s", item->has_trace ? "found" : "saw once", item->title, item->dir);
	return NULL;
}

unsigned crash_store_traces(const struct crash_store *crash_store)
{
	unsigned count = 0;

	ptr_array_each(struct stored_crash, item, crash_store->items)
		count += item->has_trace;
	return count;
}

json_t *crash_store_json(const struct crash_store *crash_store)
{
	json_t *list = json_array();

	ptr_array_each(struct stored_crash, item, crash_store->items) {
		g_autofree char *trace = g_build_filename(item->dir, FINDING_TRACE, NULL);
		json_t *json = record_json(item);

		if (item->finding)
			json_object_update_new(json, finding_json(item->finding));
		json_object_set_new(json, "trace", json_text(item->has_trace ? trace : NULL));
		json_object_set_new(json, "folder", json_text(item->dir));
		json_array_append_new(list, json);
	}
	return list;
}
