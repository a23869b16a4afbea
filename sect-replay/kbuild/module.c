// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/module.h"

#include <stdio.h>

#include "abi/module.h"
#include "kbuild/cache.h"
#include "kbuild/entry.h"
#include "kbuild/module_source.h"
#include "util/proc.h"
#include "util/term.h"

#define MAX_TEXT_BYTES (16 << 20)

/** A module that is built, with the lines of its .modinfo section that we need. */
struct built {
	char *path; // relative to the headers, and to the new kernel's source
	char *name, *depends, *vermagic;
};

static void built_free(void *data)
{
	struct built *built = data;

	g_free(built->path);
	g_free(built->name);
	g_free(built->depends);
	g_free(built->vermagic);
	g_free(built);
}

static char *headers_of(const struct kernel *base)
{
	return g_build_filename(base->dir, "build", NULL);
}

bool module_has_headers(const struct kernel *base)
{
	g_autofree char *symbols = g_build_filename(base->dir, "build", "Module.symvers", NULL);

	return g_file_test(symbols, G_FILE_TEST_IS_REGULAR);
}

static void add_export(void *context, const char *line)
{
	if (g_str_has_prefix(line, "__ksymtab_"))
		g_string_append_printf(context, "0x00000000\t%s\tvmlinux\tEXPORT_SYMBOL\t\n",
				       line + strlen("__ksymtab_"));
}

// The tree's own list may be of a later kernel, and to make it again takes a link. This one lacks
// licences and namespaces, which the guest checks when it loads the module.
static struct sr_error *write_exports(const struct kernel *base, const struct toolchain *tools,
				      const char *dir)
{
	g_autofree char *nm = toolchain_program(tools, "llvm-nm");
	g_autofree char *path = g_build_filename(dir, "Module.symvers", NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	SR_TRY(proc_output(
		&(struct proc_opts){ .argv = STRV(nm, "--format=just-symbols", base->vmlinux),
				     .on_line = add_export,
				     .context = text },
		NULL));
	return file_write(path, text->str, text->len);
}

struct sr_error *module_keep_headers(const struct kernel *base, struct tree *tree)
{
	g_autofree char *home = headers_of(base);
	g_autofree char *objtool = g_build_filename(tree->dir, "tools/objtool/objtool", NULL);
	g_autoptr(temp_dir) work = NULL;

	SR_TRY(tree_build(tree, STRV("modules_prepare")));
	SR_TRY(cache_temp_dir(&work));

	g_autofree char *dir = g_build_filename(work->path, "build", NULL);
	const struct proc_opts copy = {
		.argv = STRV(
			"cp", "-a", "--reflink=auto", "--parents", "-t", dir, ".config", "Makefile",
			"arch/x86/Makefile", "arch/x86/include", "include", "scripts",
			g_file_test(objtool, G_FILE_TEST_EXISTS) ? "tools/objtool/objtool" : NULL),
		.cwd = tree->dir,
	};

	SR_TRY(file_make_dir(dir));
	SR_TRY(proc_output(&copy, NULL));
	SR_TRY(write_exports(base, tree->tools, dir));
	SR_TRY(file_remove_tree(home));
	return rename(dir, home) ? sr_error_errno("cannot create %s", home) : NULL;
}

struct job {
	const struct kernel *base;
	const struct toolchain *tools;
	char *headers; // where the modules are built
	char *source; // of the new kernel
	GString *exports; // the Module.symvers of the folders so far
	GPtrArray *built; // struct built
};

static char *modinfo_value(GBytes *modinfo, const char *key)
{
	size_t size;
	const char *text = g_bytes_get_data(modinfo, &size);

	for (const char *at = text; at < text + size; at += strlen(at) + 1)
		if (g_str_has_prefix(at, key))
			return g_strdup(at + strlen(key));
	return g_strdup("");
}

// Copy the module at @path to the new kernel, and beside it the stripped one that the guest loads.
static struct sr_error *keep_module(struct job *job, const char *path)
{
	g_autofree char *objcopy = toolchain_program(job->tools, "llvm-objcopy");
	g_autofree char *from = g_build_filename(job->headers, path, NULL);
	g_autofree char *to = g_build_filename(job->source, path, NULL);
	g_autofree char *stripped = g_strconcat(to, KERNEL_MODULE_STRIPPED, NULL);
	g_autofree char *dump = g_build_filename(job->headers, ".sect-modinfo", NULL);
	g_autoptr(GBytes) contents = NULL;
	g_autoptr(GBytes) modinfo = NULL;

	SR_TRY(manifest_read(from, ENTRY_FILE, &contents));
	SR_TRY(manifest_write(to, ENTRY_FILE, contents));

	g_autoptr(sr_error) err = proc_output(
		&(struct proc_opts){ .argv = STRV(objcopy, "--strip-debug",
						  "--dump-section=.modinfo=.sect-modinfo", path,
						  stripped),
				     .cwd = job->headers },
		NULL);

	if (err)
		return sr_error_new(SR_ERR_INPUT, "%s is not a kernel module: %s",
				    strrchr(path, '/') + 1, err->message);
	SR_TRY(file_read(dump, MAX_TEXT_BYTES, &modinfo));

	struct built *built = g_new(struct built, 1);

	*built = (struct built){ g_strdup(path), modinfo_value(modinfo, "name="),
				 modinfo_value(modinfo, "depends="),
				 modinfo_value(modinfo, "vermagic=") };
	g_ptr_array_add(job->built, built);
	return NULL;
}

// Without KASAN's calls a module has no preemption points, and a search would find it clean.
static struct sr_error *check_prebuilt(const struct job *job, const struct built *built)
{
	g_autofree char *release = g_strconcat(job->base->version, " ", NULL);
	g_autofree char *path = g_build_filename(job->headers, built->path, NULL);
	g_autoptr(GBytes) contents = NULL;
	size_t size;

	SR_TRY(manifest_read(path, ENTRY_FILE, &contents));

	const void *data = g_bytes_get_data(contents, &size);

	if (!g_str_has_prefix(built->vermagic, release))
		return sr_error_new(SR_ERR_INPUT,
				    "the module %s was built for '%s', and the guest runs %s\n"
				    "hint: give the folder with its source",
				    built->name, built->vermagic, job->base->version);
	if (!memmem(data, size, "__asan_load", strlen("__asan_load")) &&
	    !memmem(data, size, "__asan_store", strlen("__asan_store")))
		return sr_error_new(SR_ERR_INPUT,
				    "the module %s was built without outline KASAN, so it has no "
				    "preemption points\nhint: give the folder with its source",
				    built->name);
	return NULL;
}

static struct sr_error *compile(struct job *job, const char *relative)
{
	g_autofree char *where = g_strconcat("M=", relative, NULL);
	g_autofree char *exports = g_strconcat("KBUILD_EXTRA_SYMBOLS=", job->exports->str, NULL);
	g_autofree char *list = g_build_filename(job->headers, relative, "modules.order", NULL);
	g_autoptr(GBytes) order = NULL;

	SR_TRY(make_run(job->tools, job->headers, "module", STRV(where, exports, "modules")));
	g_string_append_printf(job->exports, " %s/%s/Module.symvers", job->headers, relative);
	SR_TRY(file_read(list, MAX_TEXT_BYTES, &order));

	g_auto(GStrv) objects = g_strsplit(g_bytes_get_data(order, NULL) ?: "", "\n", -1);
	unsigned before = job->built->len;

	for (char **object = objects; *object; object++) {
		if (!g_str_has_suffix(*object, ".o"))
			continue;

		// Since Linux 6.13 the names are relative to the module's folder.
		g_autofree char *path = g_strdup_printf(
			"%s%s%.*s.ko", g_str_has_prefix(*object, relative) ? "" : relative,
			g_str_has_prefix(*object, relative) ? "" : "/", (int)strlen(*object) - 2,
			*object);

		SR_TRY(keep_module(job, path));
	}
	if (job->built->len == before)
		return sr_error_new(
			SR_ERR_INPUT,
			"the Kbuild or Makefile of %s builds no module: it adds nothing "
			"to obj-m",
			strrchr(relative, '/') + 1);
	return NULL;
}

static struct sr_error *build_folder(struct job *job, const struct kernel_spec *spec,
				     const char *folder)
{
	g_autofree char *relative = g_build_filename(MODULE_HOME, folder, NULL);
	g_autofree char *dir = g_build_filename(job->headers, relative, NULL);
	g_autofree char *prebuilt = g_strdup_printf("%s/%s.ko", folder, folder);

	SR_TRY(module_source_write(spec, folder, dir));
	ptr_array_each(struct module_file, file, spec->module_files) {
		if (!streq(file->path, prebuilt))
			continue;

		g_autofree char *path = g_build_filename(MODULE_HOME, prebuilt, NULL);

		SR_TRY(keep_module(job, path));
		return check_prebuilt(job, job->built->pdata[job->built->len - 1]);
	}
	SR_TRY(compile(job, relative));
	return entry_keep_source(job->headers, relative, job->source);
}

static bool needs(const struct built *user, const struct built *other)
{
	g_auto(GStrv) names = g_strsplit(user->depends, ",", -1);

	for (char **name = names; *name; name++)
		if (streq(g_strdelimit(*name, "-", '_'), other->name))
			return true;
	return false;
}

// List the modules, each after those that it uses. Empties @built.
static struct sr_error *list_in_order(GPtrArray *built, json_t *list)
{
	if (built->len > SECT_MAX_MODULES)
		return sr_error_new(SR_ERR_INPUT, "%u modules are over the limit of %d", built->len,
				    SECT_MAX_MODULES);
	for (unsigned i = 0; i < built->len;) {
		const struct built *next = built->pdata[i];
		bool ready = true;

		ptr_array_each(const struct built, other, built) {
			if (other != next && streq(other->name, next->name))
				return sr_error_new(SR_ERR_INPUT, "two modules are called %s",
						    next->name);
			ready &= other == next || !needs(next, other);
		}
		if (ready) {
			json_array_append_new(list,
					      json_pack("{s:o, s:o}", "name", json_text(next->name),
							"path", json_text(next->path)));
			g_ptr_array_remove_index(built, i);
		}
		i = ready ? 0 : i + 1;
	}
	return built->len ? sr_error_new(SR_ERR_INPUT, "the modules depend on each other") : NULL;
}

struct sr_error *module_build(const struct kernel *base, const struct kernel_spec *spec,
			      const struct toolchain *tools, const char *id, json_t *facts)
{
	g_autoptr(GPtrArray) folders = module_source_folders(spec);
	g_autoptr(GPtrArray) built = g_ptr_array_new_with_free_func(built_free);
	g_autoptr(GString) exports = g_string_new(NULL);
	g_autoptr(temp_dir) work = NULL;
	json_t *list = json_array();

	json_object_set_new(facts, "modules", list);
	json_object_set_new(facts, "base", json_string(base->id));
	json_object_set_new(facts, "version", json_text(base->version));
	json_object_set_new(facts, "build_id", json_text(base->build_id));
	SR_TRY(cache_temp_dir(&work));

	g_autofree char *dir = g_build_filename(work->path, id, NULL);
	g_autofree char *headers = headers_of(base);
	g_autofree char *source = g_build_filename(dir, "source", NULL);
	struct job job = { base, tools, headers, source, exports, built };

	SR_TRY(file_make_dir(dir));
	SR_TRY(proc_output(
		&(struct proc_opts){ .argv = STRV("cp", "-al", "-t", dir, base->image,
						  base->vmlinux, base->config, base->source_dir) },
		NULL));
	ptr_array_each(char, folder, folders)
		SR_TRY(build_folder(&job, spec, folder));
	SR_TRY(list_in_order(built, list));
	SR_TRY(entry_seal(dir, facts));
	return entry_install(dir, id);
}
