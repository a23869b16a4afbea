// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "util/file.h"

#define MAX_FILE_BYTES ((size_t)1 << 31)
#define STAMP_LEN 16
// A saved entry is the hash, the kind, the stamp, the path and a NUL.
#define PATH_OFFSET (BLOB_HASH_LEN + 1 + STAMP_LEN)

GHashTable *manifest_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void manifest_put(GHashTable *manifest, const char *path, const struct manifest_entry *entry)
{
	g_hash_table_insert(manifest, g_strdup(path), g_memdup2(entry, sizeof(*entry)));
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *manifest_paths(GHashTable *manifest)
{
	GPtrArray *paths = g_ptr_array_sized_new(g_hash_table_size(manifest));
	GHashTableIter iter;
	void *path;

	for (g_hash_table_iter_init(&iter, manifest); g_hash_table_iter_next(&iter, &path, NULL);)
		g_ptr_array_add(paths, path);
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

void digest_add(GChecksum *sum, const void *data, size_t len)
{
	uint64_t prefix = GUINT64_TO_LE(len);

	g_checksum_update(sum, (const void *)&prefix, sizeof(prefix));
	g_checksum_update(sum, data, (gssize)len);
}

void digest_add_text(GChecksum *sum, const char *text)
{
	digest_add(sum, text, strlen(text));
}

bool digest_is_hex(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789abcdef")];
}

char *manifest_digest(GHashTable *manifest, bool (*wanted)(const char *path))
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GPtrArray) paths = manifest_paths(manifest);

	ptr_array_each(char, path, paths) {
		const struct manifest_entry *entry = g_hash_table_lookup(manifest, path);
		const char kind = (char)entry->kind;

		if (wanted && !wanted(path))
			continue;
		digest_add_text(sum, path);
		digest_add(sum, &kind, 1);
		digest_add_text(sum, entry->hash);
	}
	return g_strdup(g_checksum_get_string(sum));
}

GHashTable *manifest_load(const char *path)
{
	GHashTable *manifest = manifest_new();
	g_autofree char *data = NULL;
	gsize len = 0;

	if (!g_file_get_contents(path, &data, &len, NULL))
		return manifest;
	for (char *at = data; at < data + len; at += strlen(at) + 1) {
		struct manifest_entry entry = { 0 };
		char stamp[STAMP_LEN + 1] = "";

		if (strlen(at) <= PATH_OFFSET)
			continue;
		memcpy(entry.hash, at, BLOB_HASH_LEN);
		entry.kind = (unsigned char)at[BLOB_HASH_LEN];
		memcpy(stamp, at + BLOB_HASH_LEN + 1, STAMP_LEN);
		entry.stamp = g_ascii_strtoull(stamp, NULL, 16);
		manifest_put(manifest, at + PATH_OFFSET, &entry);
	}
	return manifest;
}

struct sr_error *manifest_save(GHashTable *manifest, const char *path)
{
	g_autoptr(GString) text = g_string_new(NULL);
	GHashTableIter iter;
	void *name, *value;

	for (g_hash_table_iter_init(&iter, manifest);
	     g_hash_table_iter_next(&iter, &name, &value);) {
		const struct manifest_entry *entry = value;

		g_string_append_printf(text, "%s%c%016" PRIx64 "%s", entry->hash, entry->kind,
				       entry->stamp, (char *)name);
		g_string_append_c(text, '\0');
	}
	return file_write(path, text->str, text->len);
}

void manifest_hash(GBytes *contents, struct manifest_entry *entry)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	size_t len = g_bytes_get_size(contents);
	g_autofree char *header = g_strdup_printf("blob %zu", len);

	g_checksum_update(sum, (const void *)header, (gssize)strlen(header) + 1);
	g_checksum_update(sum, g_bytes_get_data(contents, NULL), (gssize)len);
	g_strlcpy(entry->hash, g_checksum_get_string(sum), sizeof(entry->hash));
}

uint64_t manifest_stamp(const struct stat *st)
{
	const uint64_t parts[] = { st->st_ino,          st->st_size,        st->st_mtim.tv_sec,
				   st->st_mtim.tv_nsec, st->st_ctim.tv_sec, st->st_ctim.tv_nsec };
	uint64_t stamp = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		stamp = (stamp ^ parts[i]) * 0x9e3779b97f4a7c15;
		stamp ^= stamp >> 32;
	}
	return stamp ?: 1;
}

struct sr_error *manifest_read(const char *path, enum entry_kind kind, GBytes **ret)
{
	if (kind != ENTRY_LINK)
		return file_read(path, MAX_FILE_BYTES, ret);

	GError *gerr = NULL;
	char *target = g_file_read_link(path, &gerr);

	if (!target)
		return sr_error_from_glib(SR_ERR_SYSTEM, gerr);
	*ret = g_bytes_new_take(target, strlen(target));
	return NULL;
}

struct sr_error *manifest_write(const char *path, enum entry_kind kind, GBytes *contents)
{
	g_autofree char *dir = g_path_get_dirname(path);
	size_t len;
	const char *data = g_bytes_get_data(contents, &len) ?: "";

	SR_TRY(file_make_dir(dir));
	SR_TRY(file_remove_tree(path));
	if (kind == ENTRY_LINK) {
		g_autofree char *target = g_strndup(data, len);

		return symlink(target, path) ? sr_error_errno("cannot create %s", path) : NULL;
	}

	GError *gerr = NULL;

	// No fsync: a tree has 90,000 of these, and its next use checks each of them.
	if (!g_file_set_contents_full(path, data, (gssize)len, G_FILE_SET_CONTENTS_NONE,
				      kind == ENTRY_PROGRAM ? 0777 : 0666, &gerr))
		return sr_error_from_glib(SR_ERR_SYSTEM, gerr);
	return NULL;
}

struct sr_error *manifest_examine(const char *path, const struct manifest_entry *known,
				  struct manifest_entry *ret)
{
	struct stat st;

	*ret = (struct manifest_entry){ 0 };
	if (lstat(path, &st))
		return errno == ENOENT || errno == ENOTDIR ? NULL
							   : sr_error_errno("cannot read %s", path);
	if (!S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode))
		return NULL;
	ret->stamp = manifest_stamp(&st);
	if (known && known->stamp == ret->stamp) {
		*ret = *known;
		return NULL;
	}
	if (S_ISLNK(st.st_mode))
		ret->kind = ENTRY_LINK;
	else
		ret->kind = st.st_mode & S_IXUSR ? ENTRY_PROGRAM : ENTRY_FILE;

	g_autoptr(GBytes) contents = NULL;

	SR_TRY(manifest_read(path, ret->kind, &contents));
	manifest_hash(contents, ret);
	return NULL;
}

static void walk(const char *root, const char *folder, GPtrArray *paths)
{
	g_autofree char *full = g_build_filename(root, folder, NULL);
	DIR *dir = opendir(full);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
			continue;

		g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
		bool is_dir = entry->d_type == DT_DIR;
		struct stat st;

		if (entry->d_type == DT_UNKNOWN &&
		    fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			is_dir = S_ISDIR(st.st_mode);
		if (is_dir)
			walk(root, path, paths);
		else
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
	closedir(dir);
}

GPtrArray *manifest_walk(const char *root)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	walk(root, "", paths);
	return paths;
}
