// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/hook.h"

#include "kbuild/insertion.h"
#include "kbuild/toolchain.h"
#include "util/assets.h"

static bool includes(const struct asset *file, const struct asset *header)
{
	g_autofree char *by_path = g_strdup_printf("#include \"%s\"", header->name);
	g_autofree char *by_name =
		g_strdup_printf("#include \"%s\"", strchr(header->name, '/') + 1);

	return strstr(file->data, by_path) ||
	       (g_str_has_prefix(file->name, "abi/") && strstr(file->data, by_name));
}

static bool is_shared_header(const char *name)
{
	return g_str_has_prefix(name, "abi/") || g_str_has_prefix(name, "bpf/");
}

// The files of kernel/, and the shared headers that they reach. A change to another header then
// leaves every cached kernel good.
static GPtrArray *hook_assets(void)
{
	GPtrArray *found = g_ptr_array_new();

	for (const struct asset *asset = assets; asset->name; asset++)
		if (g_str_has_prefix(asset->name, "kernel/"))
			g_ptr_array_add(found, (void *)asset);
	for (unsigned i = 0; i < found->len; i++)
		for (const struct asset *asset = assets; asset->name; asset++)
			if (is_shared_header(asset->name) &&
			    !g_ptr_array_find(found, asset, NULL) &&
			    includes(found->pdata[i], asset))
				g_ptr_array_add(found, (void *)asset);
	return found;
}

const char *hook_digest(void)
{
	static char digest[17];

	if (*digest)
		return digest;

	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GPtrArray) files = hook_assets();

	digest_add_text(sum, TOOLCHAIN_KCFLAGS);
	ptr_array_each(const struct asset, asset, files) {
		digest_add_text(sum, asset->name);
		digest_add(sum, asset->data, asset->size);
	}
	g_strlcpy(digest, g_checksum_get_string(sum), sizeof(digest));
	return digest;
}

static char *place_in_tree(const char *name)
{
	if (streq(name, "kernel/sect/sect.h"))
		return g_strdup("include/linux/sect.h");
	if (streq(name, "kernel/sect/inline.h"))
		return g_strdup("include/linux/sect_inline.h");
	if (is_shared_header(name))
		return g_strconcat("kernel/sect/", name, NULL);
	return g_str_has_prefix(name, "kernel/sect/") ? g_strdup(name) : NULL;
}

static void put_text(struct source *source, const char *path, const char *text, size_t len)
{
	g_autoptr(GBytes) contents = g_bytes_new(text, len);

	source_put(source, path, ENTRY_FILE, contents);
}

static struct sr_error *apply(struct source *source, const struct insertion *row,
			      GHashTable *including, bool *placed)
{
	for (char **path = row->files; *path; path++) {
		g_autofree char *old = NULL;

		if (!g_hash_table_contains(source->files, *path))
			continue;
		SR_TRY(source_read_text(source, *path, &old));

		g_autoptr(GString) text = g_string_new(old);

		if (!insertion_apply(row, text))
			continue;
		if (g_str_has_suffix(*path, ".c") && g_hash_table_add(including, *path) &&
		    !insertion_add_include(text))
			return sr_error_new(SR_ERR_INCONCLUSIVE,
					    "%s has no empty line after an #include", *path);
		put_text(source, *path, text->str, text->len);
		*placed = true;
		break;
	}
	return NULL;
}

static struct sr_error *misfit(const struct insertion *row)
{
	if (row->kind == INSERT_APPEND)
		return sr_error_new(SR_ERR_INCONCLUSIVE, "there is no %s", row->files[0]);
	return sr_error_new(SR_ERR_INCONCLUSIVE, "%s lacks %s '%s'", row->files[0],
			    row->kind == INSERT_BODY ? "a definition of" : "one line that reads",
			    row->anchor);
}

static struct sr_error *apply_all(struct source *source, const GPtrArray *rows)
{
	g_autoptr(GHashTable) including = g_hash_table_new(g_str_hash, g_str_equal);
	enum insertion_trees others =
		source_has_sched_ext(source) ? TREES_WITHOUT_SCHED_EXT : TREES_WITH_SCHED_EXT;
	const struct insertion *wanted = NULL; // the first of some alternatives
	bool placed = true;

	ptr_array_each(const struct insertion, row, rows) {
		if (row->trees == others || (row->is_alternative && placed))
			continue;
		if (!row->is_alternative && !placed)
			break;
		wanted = row->is_alternative ? wanted : row;
		placed = false;
		SR_TRY(apply(source, row, including, &placed));
	}
	return placed || !wanted ? NULL : misfit(wanted);
}

struct sr_error *hook_install(struct source *source)
{
	g_autoptr(GPtrArray) files = hook_assets();
	g_autoptr(GPtrArray) rows = NULL;

	ptr_array_each(const struct asset, asset, files) {
		g_autofree char *path = place_in_tree(asset->name);

		if (path)
			put_text(source, path, asset->data, asset->size);
	}
	SR_TRY(insertion_parse(asset_get("kernel/insertions")->data, &rows));
	return sr_error_wrap(apply_all(source, rows),
			     "sect-replay's hook does not fit this kernel");
}
