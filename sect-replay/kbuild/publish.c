// SPDX-License-Identifier: GPL-2.0-or-later
// From a build tree to a cached kernel, which must not change when the tree moves on.
#include <errno.h>
#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/entry.h"
#include "kbuild/seal.h"
#include "util/interrupt.h"
#include "util/proc.h"
#include "util/term.h"

// A .cmd file has "source_X := FILE", and then one indented line for each file included.
static void add_dependencies(GHashTable *used, char *text)
{
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");

		if (g_str_has_prefix(line, "source_") && strstr(line, ":= "))
			line = strstr(line, ":= ") + strlen(":= ");
		else if (g_str_has_prefix(line, "  "))
			line += strspn(line, " ");
		else
			continue;
		line[strcspn(line, " ")] = '\0';
		if (*line && *line != '$' && !g_hash_table_contains(used, line))
			g_hash_table_add(used, g_strdup(line));
	}
}

static GHashTable *find_used_files(const char *top)
{
	GHashTable *used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) paths = manifest_walk(top);

	g_hash_table_add(used, g_strdup("Makefile"));
	g_hash_table_add(used, g_strdup("vmlinux-gdb.py"));
	ptr_array_each(char, path, paths) {
		if (g_str_has_prefix(path, "scripts/gdb/") && g_str_has_suffix(path, ".py"))
			g_hash_table_add(used, g_strdup(path));
		if (!g_str_has_suffix(path, ".o.cmd") || g_str_has_prefix(path, "tools/") ||
		    g_str_has_prefix(path, "scripts/"))
			continue;

		g_autofree char *full = g_build_filename(top, path, NULL), *text = NULL;

		if (g_file_get_contents(full, &text, NULL, NULL))
			add_dependencies(used, text);
	}
	return used;
}

// Kernels share most of their source, so each file is a hard link into the store.
static struct sr_error *keep_file(const char *from, const char *to)
{
	g_autoptr(GBytes) contents = NULL;
	g_autoptr(GBytes) stored = NULL;
	struct manifest_entry entry;

	SR_TRY(manifest_read(from, ENTRY_FILE, &contents));
	manifest_hash(contents, &entry);

	g_autofree char *name = g_build_filename(CACHE_STORE, entry.hash, NULL);
	g_autofree char *shared = file_cache_path(name), *dir = g_path_get_dirname(to);
	g_autoptr(sr_error) absent = manifest_read(shared, ENTRY_FILE, &stored);

	if (absent || !g_bytes_equal(contents, stored)) {
		SR_TRY(manifest_write(shared, ENTRY_FILE, contents));
		chmod(shared, 0444);
		seal_set_time(shared); // gdb warns of a source that is newer than vmlinux
	}
	SR_TRY(file_make_dir(dir));
	if (link(shared, to) == 0 || errno == EEXIST)
		return NULL;
	return manifest_write(to, ENTRY_FILE, contents); // a file system without hard links
}

struct sr_error *entry_keep_source(const char *tree_dir, const char *folder, const char *source_dir)
{
	g_autofree char *top = g_build_filename(tree_dir, folder, NULL);
	g_autoptr(GHashTable) used = find_used_files(top);
	g_autoptr(GPtrArray) paths = manifest_paths(used);
	g_autofree char *inside = g_strconcat(tree_dir, "/", NULL);

	ptr_array_each(char, path, paths) {
		g_autofree char *from = g_canonicalize_filename(path, tree_dir);

		// An object from the tree's earlier use may name a file that is gone.
		if (!g_str_has_prefix(from, inside) || !g_file_test(from, G_FILE_TEST_IS_REGULAR))
			continue;

		g_autofree char *to = g_build_filename(source_dir, from + strlen(inside), NULL);

		SR_TRY(interrupt_check());
		SR_TRY(keep_file(from, to));
	}
	return NULL;
}

static struct sr_error *run_in_tree(const struct tree *tree, const char *const *argv, char **ret)
{
	return proc_output(&(struct proc_opts){ .argv = argv, .cwd = tree->dir }, ret);
}

static struct sr_error *keep_binaries(const struct tree *tree, const char *dir)
{
	g_autofree char *objcopy = toolchain_program(tree->tools, "llvm-objcopy");
	g_autofree char *image = g_build_filename(dir, "image", NULL);
	g_autofree char *config = g_build_filename(dir, "config", NULL);

	SR_TRY(run_in_tree(tree, STRV("cp", "--reflink=auto", "vmlinux", dir), NULL));
	SR_TRY(run_in_tree(tree, STRV("cp", ".config", config), NULL));
	return run_in_tree(tree, STRV(objcopy, "--strip-all", "vmlinux", image), NULL);
}

static struct sr_error *add_identity(const struct tree *tree, json_t *facts)
{
	static const char label[] = "Build ID: ";
	g_autofree char *readelf = toolchain_program(tree->tools, "llvm-readelf");
	g_autofree char *path = g_build_filename(tree->dir, "include/config/kernel.release", NULL);
	g_autofree char *notes = NULL, *release = NULL;
	GError *gerr = NULL;

	if (!g_file_get_contents(path, &release, NULL, &gerr))
		return sr_error_from_glib(SR_ERR_SYSTEM, gerr);
	SR_TRY(run_in_tree(tree, STRV(readelf, "--notes", "vmlinux"), &notes));

	const char *build_id = strstr(notes, label);

	if (!build_id)
		return sr_error_new(SR_ERR_SYSTEM, "%s/vmlinux has no build id", tree->dir);
	build_id += strlen(label);
	json_object_set_new(facts, "version", json_text(g_strstrip(release)));
	json_object_set_new(facts, "build_id", json_stringn(build_id, strcspn(build_id, "\n")));
	return NULL;
}

struct sr_error *entry_publish(const struct tree *tree, const char *id, json_t *facts)
{
	g_autoptr(temp_dir) work = NULL;

	term_progress("saving the kernel");
	SR_TRY(cache_temp_dir(&work));

	g_autofree char *dir = g_build_filename(work->path, id, NULL);
	g_autofree char *source_dir = g_build_filename(dir, "source", NULL);

	SR_TRY(file_make_dir(dir));
	SR_TRY(keep_binaries(tree, dir));
	SR_TRY(entry_keep_source(tree->dir, "", source_dir));
	SR_TRY(add_identity(tree, facts));
	SR_TRY(entry_seal(dir, facts));
	return entry_install(dir, id);
}
