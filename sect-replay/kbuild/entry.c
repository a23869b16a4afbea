// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/seal.h"

struct entry {
	struct kernel kernel;
	int dir_fd; // holds a shared lock
};

static void entry_clear(void *data)
{
	struct entry *entry = data;
	struct kernel *kernel = &entry->kernel;
	char *strings[] = { kernel->id,     kernel->dir,        kernel->image,      kernel->vmlinux,
			    kernel->config, kernel->source_dir, kernel->gdb_script, kernel->version,
			    kernel->commit, kernel->compiler,   kernel->build_id,   kernel->hook };

	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		g_free(strings[i]);
	g_strfreev(kernel->config_changes);
	g_clear_pointer(&kernel->modules, g_ptr_array_unref);
	g_free(kernel->base_id);
	kernel_unref(kernel->base);
	kernel_spec_free(kernel->spec);
	if (entry->dir_fd >= 0)
		close(entry->dir_fd);
}

struct kernel *kernel_ref(struct kernel *kernel)
{
	return g_rc_box_acquire(kernel);
}

void kernel_unref(struct kernel *kernel)
{
	if (kernel)
		g_rc_box_release_full(kernel, entry_clear);
}

char *entry_path(const char *id)
{
	g_autofree char *name = g_build_filename(CACHE_KERNELS, id, NULL);

	return file_cache_path(name);
}

static struct sr_error *load_facts(const char *dir, json_t **ret)
{
	g_autofree char *path = g_build_filename(dir, "kernel.json", NULL);
	json_error_t error;

	*ret = json_load_file(path, 0, &error);
	return json_is_object(*ret) ? NULL
				    : sr_error_new(SR_ERR_SYSTEM, "its kernel.json cannot be read");
}

static struct sr_error *save_facts(const char *dir, const json_t *facts)
{
	g_autofree char *path = g_build_filename(dir, "kernel.json", NULL);

	return json_save(path, facts);
}

static char *fact(const json_t *facts, const char *key)
{
	return g_strdup(json_string_value(json_object_get(facts, key)));
}

static struct sr_error *read_facts(struct kernel *kernel, const json_t *facts)
{
	g_autoptr(GStrvBuilder) changes = g_strv_builder_new();
	json_t *change;
	size_t i;

	kernel->id = fact(facts, "id");
	kernel->version = fact(facts, "version");
	kernel->commit = fact(facts, "commit");
	kernel->compiler = fact(facts, "compiler");
	kernel->build_id = fact(facts, "build_id");
	kernel->hook = fact(facts, "hook");
	kernel->imported = json_is_true(json_object_get(facts, "imported"));
	json_array_foreach(json_object_get(facts, "config_changes"), i, change)
		g_strv_builder_add(changes, json_string_value(change) ?: "");
	kernel->config_changes = g_strv_builder_end(changes);
	SR_TRY(kernel_spec_from_json(json_object_get(facts, "recipe"), &kernel->spec));
	if (!digest_is_hex(kernel->id) || strlen(kernel->id) != ENTRY_ID_LEN || !kernel->version ||
	    !kernel->compiler || !kernel->build_id || !kernel->hook ||
	    !digest_is_hex(kernel->spec->source_digest))
		return sr_error_new(SR_ERR_SYSTEM, "its kernel.json is incomplete");
	return NULL;
}

static void module_free(void *data)
{
	struct kernel_module *module = data;

	g_free(module->name);
	g_free(module->path);
	g_free(module);
}

static struct sr_error *read_modules(struct kernel *kernel, const json_t *facts)
{
	json_t *listed;
	size_t i;

	kernel->base_id = fact(facts, "base");
	kernel->modules = g_ptr_array_new_with_free_func(module_free);
	json_array_foreach(json_object_get(facts, "modules"), i, listed) {
		struct kernel_module *module = g_new(struct kernel_module, 1);
		g_autofree char *path = fact(listed, "path");
		// An imported kernel could name any file of the user's.
		g_autofree char *inside = g_canonicalize_filename(path ?: "", "/");

		*module = (struct kernel_module){ fact(listed, "name"),
						  g_strconcat(kernel->source_dir, inside, NULL) };
		g_ptr_array_add(kernel->modules, module);
		if (!module->name ||
		    !g_regex_match_simple("^\\w+\\z", module->name, G_REGEX_RAW, 0))
			return sr_error_new(SR_ERR_INPUT, "its module %s has no valid name",
					    inside + 1);
	}
	return NULL;
}

struct sr_error *entry_load(const char *dir, struct kernel **ret)
{
	struct entry *entry = g_rc_box_new0(struct entry);
	g_autoptr(kernel) loaded = &entry->kernel;
	g_autoptr(json_t) facts = NULL;
	g_autofree char *config = NULL;

	entry->dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (entry->dir_fd < 0)
		return sr_error_errno("cannot open %s", dir);
	flock(entry->dir_fd, LOCK_SH);
	SR_TRY(load_facts(dir, &facts));
	SR_TRY(read_facts(loaded, facts));
	SR_TRY(seal_check(dir, json_object_get(facts, "files"), false));
	loaded->dir = g_strdup(dir);
	loaded->image = g_build_filename(dir, "image", NULL);
	loaded->vmlinux = g_build_filename(dir, "vmlinux", NULL);
	loaded->config = g_build_filename(dir, "config", NULL);
	loaded->source_dir = g_build_filename(dir, "source", NULL);
	loaded->gdb_script = g_build_filename(dir, "source", "vmlinux-gdb.py", NULL);
	loaded->has_sched_ext = g_file_get_contents(loaded->config, &config, NULL, NULL) &&
				strstr(config, "CONFIG_SCHED_CLASS_EXT=y");
	SR_TRY(read_modules(loaded, facts));
	*ret = g_steal_pointer(&loaded);
	return NULL;
}

void entry_update_recipe(struct kernel *kernel, const struct kernel_spec *spec, const char *commit)
{
	bool moved = !streq(spec->source, kernel->spec->source) ||
		     !streq(spec->commit, kernel->spec->commit) || !streq(commit, kernel->commit);
	g_autofree char *old_commit = kernel->commit;
	g_autoptr(json_t) facts = NULL;

	kernel_spec_free(kernel->spec);
	kernel->spec = kernel_spec_copy(spec);
	kernel->commit = g_strdup(commit);
	if (!moved)
		return;

	// The kernel is good whether or not this can be saved.
	g_autoptr(sr_error) err = load_facts(kernel->dir, &facts);

	if (err)
		return;
	json_object_set_new(facts, "recipe", kernel_spec_to_json(spec));
	json_object_set_new(facts, "commit", json_text(commit));
	sr_error_free(save_facts(kernel->dir, facts));
}

struct sr_error *entry_mark_imported(const char *dir)
{
	g_autoptr(json_t) facts = NULL;

	SR_TRY(load_facts(dir, &facts));
	SR_TRY(seal_check(dir, json_object_get(facts, "files"), true));
	json_object_set_new(facts, "imported", json_true());
	return save_facts(dir, facts);
}

struct sr_error *entry_seal(const char *dir, json_t *facts)
{
	json_t *seals = json_object();

	json_object_set_new(facts, "files", seals);
	SR_TRY(seal_make(dir, seals));
	return save_facts(dir, facts);
}

// By a rename first, so that no command finds half of it.
static struct sr_error *discard(const char *dir)
{
	g_autoptr(temp_dir) bin = NULL;

	SR_TRY(cache_temp_dir(&bin));

	g_autofree char *moved = g_build_filename(bin->path, "kernel", NULL);

	if (rename(dir, moved) && errno != ENOENT)
		return sr_error_errno("cannot remove %s", dir);
	return NULL;
}

struct sr_error *entry_install(const char *dir, const char *id)
{
	g_autofree char *path = entry_path(id);

	SR_TRY(discard(path));
	return rename(dir, path) ? sr_error_errno("cannot create %s", path) : NULL;
}

struct sr_error *entry_remove(const char *dir, bool *removed)
{
	int fd = open(dir, O_RDONLY | O_CLOEXEC);
	bool in_use = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
	struct sr_error *err = in_use ? NULL : discard(dir);

	if (fd >= 0)
		close(fd);
	*removed = !in_use && !err;
	return err;
}
