// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/module_source.h"

#include "kbuild/diff.h"
#include "kbuild/source.h"
#include "util/file.h"

#define MAX_FOLDER_MIB 256
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+"
#define WRITTEN_LIST ".sect-files"

static const char *inside(const char *folder, const struct module_file *file)
{
	size_t len = strlen(folder);

	return !strncmp(file->path, folder, len) && file->path[len] == '/' ? file->path + len + 1
									   : NULL;
}

struct sr_error *module_source_check(const struct kernel_spec *spec)
{
	ptr_array_each(struct module_file, file, spec->module_files)
		if (!g_regex_match_simple("^[\\w+-][\\w.+-]*(/[^./][^/]*)+\\z", file->path,
					  G_REGEX_RAW, 0))
			return sr_error_new(SR_ERR_INPUT, "'%s' cannot be a file of a module",
					    file->path);
	return NULL;
}

GPtrArray *module_source_folders(const struct kernel_spec *spec)
{
	GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);

	ptr_array_each(struct module_file, file, spec->module_files) {
		g_autofree char *name = g_strndup(file->path, strcspn(file->path, "/"));

		if (!g_ptr_array_find_with_equal_func(folders, name, g_str_equal, NULL))
			g_ptr_array_add(folders, g_steal_pointer(&name));
	}
	return folders;
}

// What precedes a file of @folder in the path @named: nothing, or folders that end in @folder.
static char *prefix_of(const struct kernel_spec *spec, const char *folder, const char *named)
{
	ptr_array_each(struct module_file, file, spec->module_files) {
		const char *relative = inside(folder, file);
		g_autofree char *tail = g_strconcat("/", file->path, NULL);

		if (relative && (streq(named, relative) || streq(named, file->path) ||
				 g_str_has_suffix(named, tail)))
			return g_strndup(named, strlen(named) - strlen(relative));
	}
	return NULL;
}

// A patch that cannot be read has none. It is then taken for the kernel's, whose build reports it.
static char **diff_lines(const struct kernel_patch *patch)
{
	g_autoptr(GPtrArray) diffs = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(sr_error) err = diff_split(patch->name, patch->text, &diffs);

	for (unsigned i = 0; !err && i < diffs->len; i++)
		g_string_append_len(text, g_bytes_get_data(diffs->pdata[i], NULL),
				    (gssize)g_bytes_get_size(diffs->pdata[i]));
	return g_strsplit(text->str, "\n", -1);
}

// A patch is one to @folder if every file that it changes is there. Returns its prefix, or NULL.
static char *patch_prefix(const struct kernel_spec *spec, const char *folder,
			  const struct kernel_patch *patch)
{
	g_auto(GStrv) lines = diff_lines(patch);
	g_autofree char *prefix = NULL;

	for (char **line = lines; *line && line[1]; line++) {
		if (!g_str_has_prefix(*line, "--- ") || !g_str_has_prefix(line[1], "+++ ") ||
		    g_str_has_prefix(*line, "--- /dev/null"))
			continue;

		char *header = g_str_has_prefix(line[1], "+++ /dev/null") ? *line : line[1];

		header[strcspn(header, "\t\r")] = '\0';
		g_free(prefix);
		prefix = strchr(header, '/') ? prefix_of(spec, folder, strchr(header, '/') + 1)
					     : NULL;
		if (!prefix)
			return NULL;
	}
	return g_steal_pointer(&prefix);
}

// The first of @spec's folders that @patch is for, or NULL if it is for the kernel.
static char *patched_folder(const struct kernel_spec *spec, const struct kernel_patch *patch)
{
	g_autoptr(GPtrArray) folders = module_source_folders(spec);

	ptr_array_each(char, folder, folders) {
		g_autofree char *prefix = patch_prefix(spec, folder, patch);

		if (prefix)
			return g_strdup(folder);
	}
	return NULL;
}

static void drop_modules(struct kernel_spec *spec)
{
	for (unsigned i = spec->patches->len; i--;) {
		g_autofree char *folder = patched_folder(spec, spec->patches->pdata[i]);

		if (folder)
			g_ptr_array_remove_index(spec->patches, i);
	}
	g_ptr_array_set_size(spec->module_files, 0);
}

struct kernel_spec *module_source_base(const struct kernel_spec *spec)
{
	struct kernel_spec *base = kernel_spec_copy(spec);

	drop_modules(base);
	return base;
}

// What a build of the user's own, git, patch or sect-replay left in the folder.
static bool is_leftover(const char *path)
{
	static const char *const patterns[] = {
		"*/.*",      "*.o",    "*.ko",    "*.ko.*", "*.a",    "*.mod", "*.mod.c", "*.order",
		"*.symvers", "*.sect", "*.patch", "*.diff", "*.orig", "*.rej", "*~",
	};
	g_autofree char *rooted = g_strconcat("/", path, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (g_pattern_match_simple(patterns[i], rooted))
			return true;
	return false;
}

static struct sr_error *add_file(struct kernel_spec *spec, const char *folder, const char *name,
				 const char *path, size_t *total)
{
	g_autofree char *relative = g_build_filename(folder, name, NULL);
	g_autoptr(GBytes) contents = NULL;

	SR_TRY(file_read(path, MAX_FOLDER_MIB << 20, &contents));
	*total += g_bytes_get_size(contents);
	if (*total > MAX_FOLDER_MIB << 20)
		return sr_error_new(SR_ERR_INPUT, "it holds more than %d MiB", MAX_FOLDER_MIB);
	kernel_spec_add_module_file(spec, relative, contents);
	return NULL;
}

static bool has_file(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct sr_error *add_folder(struct kernel_spec *spec, const char *folder, const char *path)
{
	size_t total = 0;

	if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
		g_autofree char *name = g_strconcat(folder, ".ko", NULL);

		if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_str_has_suffix(path, ".ko"))
			return sr_error_new(SR_ERR_INPUT, "it is neither a folder nor a .ko file");
		return add_file(spec, folder, name, path, &total);
	}
	if (!has_file(path, "Kbuild") && !has_file(path, "Makefile"))
		return sr_error_new(
			SR_ERR_INPUT,
			"it has no Kbuild or Makefile\n"
			"hint: for driver.c, a file Kbuild with 'obj-m := driver.o' will do");

	g_autoptr(GPtrArray) names = manifest_walk(path);

	g_ptr_array_sort(names, by_name);
	ptr_array_each(char, name, names) {
		g_autofree char *full = g_build_filename(path, name, NULL);

		if (!is_leftover(name) && has_file(path, name))
			SR_TRY(add_file(spec, folder, name, full, &total));
	}
	return NULL;
}

// Make cannot work in a folder with special characters in its name.
static char *folder_name(const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	char *name = g_strcanon(g_path_get_basename(whole), PLAIN_CHARACTERS, '_');

	if (g_str_has_suffix(name, ".ko"))
		name[strlen(name) - strlen(".ko")] = '\0';
	if (*name == '.')
		*name = '_';
	return name;
}

struct sr_error *module_source_set(struct kernel_spec *spec, char **paths)
{
	g_autoptr(GPtrArray) old = module_source_folders(spec);

	drop_modules(spec);
	for (unsigned i = 0; paths[i]; i++) {
		g_autoptr(GPtrArray) taken = module_source_folders(spec);
		g_autofree char *own = folder_name(paths[i]);
		// A copy under another name stands in for the old folder, so that they compare.
		bool renamed = old->len == g_strv_length(paths) &&
			       !g_ptr_array_find_with_equal_func(old, own, g_str_equal, NULL);
		const char *folder = renamed ? old->pdata[i] : own;

		if (!*paths[i])
			return sr_error_new(SR_ERR_INPUT, "the path after --module is empty");
		if (g_ptr_array_find_with_equal_func(taken, folder, g_str_equal, NULL))
			return sr_error_new(SR_ERR_INPUT, "two modules are in folders called %s",
					    folder);
		SR_TRY(sr_error_wrap(add_folder(spec, folder, paths[i]), "the module %s",
				     paths[i]));
	}
	return NULL;
}

// A patch sees the files of @files under @prefix.
static struct sr_error *apply(GHashTable *files, const char *prefix,
			      const struct kernel_patch *patch)
{
	g_autoptr(source) staged = source_new();
	g_autoptr(GPtrArray) before = manifest_paths(files);

	ptr_array_each(char, name, before) {
		g_autofree char *path = g_strconcat(prefix, name, NULL);

		source_put(staged, path, ENTRY_FILE, g_hash_table_lookup(files, name));
	}
	SR_TRY(source_apply_patch(staged, patch));

	g_autoptr(GPtrArray) after = manifest_paths(staged->files);

	g_hash_table_remove_all(files);
	ptr_array_each(char, path, after) {
		GBytes *contents = NULL;

		if (!g_str_has_prefix(path, prefix))
			return sr_error_new(SR_ERR_INPUT,
					    "the patch %s is for a module, and adds %s outside it",
					    patch->name, path);
		SR_TRY(source_read(staged, path, &contents));
		g_hash_table_insert(files, g_strdup(path + strlen(prefix)), contents);
	}
	return NULL;
}

static struct sr_error *write_files(GHashTable *files, const char *dir)
{
	g_autofree char *list = g_build_filename(dir, WRITTEN_LIST, NULL);
	g_autoptr(GHashTable) written = manifest_load(list);
	g_autoptr(GPtrArray) old = manifest_paths(written);
	g_autoptr(GPtrArray) names = manifest_paths(files);
	g_autoptr(GHashTable) wanted = manifest_new();
	bool whole = g_hash_table_size(written);

	// Objects are kept only if every file that they may come from is still there.
	ptr_array_each(char, name, old)
		whole &= g_hash_table_contains(files, name);
	SR_TRY(file_remove_tree(whole ? list : dir));
	ptr_array_each(char, name, names) {
		GBytes *contents = g_hash_table_lookup(files, name);
		g_autofree char *path = g_build_filename(dir, name, NULL);
		bool script = g_bytes_get_size(contents) > 2 &&
			      !memcmp(g_bytes_get_data(contents, NULL), "#!", 2);
		struct manifest_entry entry = { .kind = script ? ENTRY_PROGRAM : ENTRY_FILE },
				      found;

		manifest_hash(contents, &entry);
		manifest_put(wanted, name, &entry);
		SR_TRY(manifest_examine(path, NULL, &found));
		if (!streq(found.hash, entry.hash))
			SR_TRY(manifest_write(path, entry.kind, contents));
	}
	return manifest_save(wanted, list);
}

struct sr_error *module_source_write(const struct kernel_spec *spec, const char *folder,
				     const char *dir)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    (GDestroyNotify)g_bytes_unref);

	ptr_array_each(struct module_file, file, spec->module_files)
		if (inside(folder, file))
			g_hash_table_insert(files, g_strdup(inside(folder, file)),
					    g_bytes_ref(file->contents));
	ptr_array_each(struct kernel_patch, patch, spec->patches) {
		g_autofree char *target = patched_folder(spec, patch);
		g_autofree char *prefix = patch_prefix(spec, folder, patch);

		if (streq(target, folder))
			SR_TRY(apply(files, prefix, patch));
	}
	return write_files(files, dir);
}
