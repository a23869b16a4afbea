// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/kernel.h"

#include <fcntl.h>

#include "kbuild/cache.h"
#include "kbuild/entry.h"
#include "kbuild/hook.h"
#include "kbuild/module.h"
#include "kbuild/module_source.h"
#include "util/proc.h"
#include "util/term.h"

#define SHOWN_CONFIG_CHANGES 20
#define BUILD_GIB 1

static void digest_add_bytes(GChecksum *sum, GBytes *bytes)
{
	digest_add(sum, bytes ? g_bytes_get_data(bytes, NULL) : NULL,
		   bytes ? g_bytes_get_size(bytes) : 0);
}

char *kernel_compute_id(const struct kernel_spec *spec, const char *compiler, const char *hook)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	digest_add_text(sum, spec->source_digest);
	digest_add_text(sum, compiler);
	digest_add_text(sum, hook);
	digest_add_bytes(sum, spec->config);
	ptr_array_each(struct kernel_patch, patch, spec->patches)
		digest_add_bytes(sum, patch->text);
	ptr_array_each(struct module_file, file, spec->module_files) {
		digest_add_text(sum, file->path);
		digest_add_bytes(sum, file->contents);
	}
	return g_strndup(g_checksum_get_string(sum), ENTRY_ID_LEN);
}

static struct sr_error *load(const char *id, struct kernel **ret)
{
	g_autofree char *dir = entry_path(id);
	g_autoptr(kernel) loaded = NULL;

	SR_TRY(entry_load(dir, &loaded));

	g_autofree char *its_id = kernel_compute_id(loaded->spec, loaded->compiler, loaded->hook);

	if (!streq(loaded->id, id) || !streq(its_id, id))
		return sr_error_new(SR_ERR_SYSTEM, "its recipe does not match its id");
	if (loaded->base_id && !loaded->imported && digest_is_hex(loaded->base_id))
		sr_error_free(load(loaded->base_id, &loaded->base));
	utimensat(AT_FDCWD, dir, NULL, 0); // the folder's mtime is the time of its last use
	*ret = g_steal_pointer(&loaded);
	return NULL;
}

// @spec has its source_digest.
static struct kernel *lookup(const struct kernel_spec *spec, const struct toolchain *tools)
{
	g_autofree char *id = kernel_compute_id(spec, tools->compiler, hook_digest());
	struct kernel *found = NULL;

	sr_error_free(load(id, &found));
	return found;
}

static struct kernel *lookup_unread(const struct kernel_spec *spec, const struct toolchain *tools,
				    bool update)
{
	g_autoptr(kernel_spec) known = kernel_spec_copy(spec);

	g_free(known->source_digest);
	known->source_digest = source_known_digest(spec);

	struct kernel *found = known->source_digest ? lookup(known, tools) : NULL;

	if (found && update && !spec->source_digest)
		entry_update_recipe(found, known, NULL);
	return found;
}

struct kernel *kernel_find(const struct kernel_spec *spec)
{
	g_auto(toolchain) tools = { 0 };
	g_autoptr(sr_error) err = toolchain_find(&tools);

	return err ? NULL : lookup_unread(spec, &tools, false);
}

static void note_config_changes(char **changes, const char *id)
{
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned n = g_strv_length(changes);

	for (unsigned i = 0; i < MIN(n, SHOWN_CONFIG_CHANGES); i++)
		g_string_append_printf(text, "\n  %s", changes[i]);
	if (n > SHOWN_CONFIG_CHANGES)
		g_string_append_printf(text, "\n  and %u more: see 'sect-replay kernel show %s'",
				       n - SHOWN_CONFIG_CHANGES, id);
	if (n)
		term_note("the kernel's config differs from yours:%s", text->str);
}

static json_t *make_facts(const char *id, const struct kernel_spec *spec, const char *commit,
			  const struct toolchain *tools, char **changes)
{
	json_t *lines = json_array();

	for (; *changes; changes++)
		json_array_append_new(lines, json_text(*changes));
	return json_pack("{s:s, s:o, s:o, s:s, s:o, s:o}", "id", id, "commit", json_text(commit),
			 "compiler", json_text(tools->compiler), "hook", hook_digest(),
			 "config_changes", lines, "recipe", kernel_spec_to_json(spec));
}

static void announce(const char *id)
{
	g_autofree char *dir = entry_path(id);
	g_autoptr(kernel) old = NULL;
	g_autoptr(sr_error) damage = g_file_test(dir, G_FILE_TEST_EXISTS) ? load(id, &old) : NULL;

	if (damage)
		term_note("the cached kernel %s is damaged: %s", id, damage->message);
	term_note("building kernel %s", id);
}

// Make a build tree hold @source with @spec's patches and the hook, configured.
static struct sr_error *prepare_tree(const struct kernel_spec *spec, struct source *source,
				     const struct config *user, const struct toolchain *tools,
				     const char *new_id, struct tree **ret, char ***changes)
{
	g_autofree char *kernels = file_cache_path(CACHE_KERNELS);
	struct linux_version version;

	ptr_array_each(struct kernel_patch, patch, spec->patches)
		SR_TRY(source_apply_patch(source, patch));
	SR_TRY(source_version(source, &version));
	SR_TRY(hook_install(source));
	SR_TRY(cache_require_space(kernels, BUILD_GIB));
	if (new_id)
		announce(new_id);
	SR_TRY(tree_open(version, user, tools, ret));
	SR_TRY(tree_sync(*ret, source));
	return tree_configure(*ret, source, user, changes);
}

static struct sr_error *build(const struct kernel_spec *spec, struct source *source,
			      const struct config *user, const struct toolchain *tools,
			      struct kernel **ret)
{
	g_autofree char *id = kernel_compute_id(spec, tools->compiler, hook_digest());
	g_autoptr(tree) work = NULL;
	g_auto(GStrv) changes = NULL;

	SR_TRY(prepare_tree(spec, source, user, tools, id, &work, &changes));
	note_config_changes(changes, id);
	SR_TRY(tree_build(work, STRV("vmlinux", "scripts_gdb")));

	g_autoptr(json_t) facts = make_facts(id, spec, source->head, tools, changes);

	SR_TRY(entry_publish(work, id, facts));
	term_progress_end();
	SR_TRY(load(id, ret));
	(*ret)->fresh = true;
	return NULL;
}

// Make @spec name exactly what @source is, so that it builds the same kernel later.
static struct sr_error *pin(struct kernel_spec *spec, const struct source *source)
{
	if (spec->source_digest && !streq(spec->source_digest, source->digest)) {
		if (spec->source)
			return sr_error_new(
				SR_ERR_INPUT,
				"%s no longer holds the source that this kernel was built from\n"
				"hint: --source builds from a tree as it is now",
				spec->source);
		term_note(
			"this machine's linux-source package is not the one that the kernel was built from; using it all the same");
	}
	g_free(spec->source_digest);
	g_free(spec->commit);
	spec->source_digest = g_strdup(source->digest);
	spec->commit = source->pristine ? g_strdup(source->head) : NULL;
	return NULL;
}

static struct sr_error *parse_config(const struct kernel_spec *spec, struct config *user)
{
	if (!spec->config)
		return NULL;
	return sr_error_wrap(config_merge(user, g_bytes_get_data(spec->config, NULL),
					  g_bytes_get_size(spec->config)),
			     "the kernel config");
}

static struct sr_error *make_headers(const struct kernel *base, const struct toolchain *tools)
{
	g_autoptr(kernel_spec) spec = kernel_spec_copy(base->spec);
	g_autoptr(config) user = config_new();
	g_autoptr(source) opened = NULL;
	g_autoptr(tree) work = NULL;
	g_auto(GStrv) changes = NULL;

	term_note("preparing kernel %s for modules", base->id);
	SR_TRY(parse_config(spec, user));
	SR_TRY(source_open(spec, &opened));
	SR_TRY(pin(spec, opened));
	SR_TRY(prepare_tree(spec, opened, user, tools, NULL, &work, &changes));
	return module_keep_headers(base, work);
}

static struct sr_error *get_with_modules(const struct kernel_spec *spec,
					 const struct toolchain *tools, struct kernel **ret)
{
	g_autoptr(kernel_spec) bare = module_source_base(spec);
	g_autoptr(kernel_spec) pinned = kernel_spec_copy(spec);
	g_autoptr(file_lock) lock = NULL;
	g_autoptr(kernel) base = NULL;

	SR_TRY(module_source_check(spec));
	SR_TRY(kernel_get(bare, &base));
	if (!base->has_sched_ext)
		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "--module needs Linux 6.12 or later, and this is %s\n"
				    "hint: add the driver to the tree with --patch",
				    base->version);
	g_free(pinned->source_digest);
	g_free(pinned->commit);
	pinned->source_digest = g_strdup(base->spec->source_digest);
	pinned->commit = g_strdup(base->spec->commit);
	if ((*ret = lookup(pinned, tools)))
		return NULL;

	g_autofree char *id = kernel_compute_id(pinned, tools->compiler, hook_digest());
	g_autoptr(json_t) facts = make_facts(id, pinned, base->commit, tools, base->config_changes);

	SR_TRY(cache_lock(&lock));
	if ((*ret = lookup(pinned, tools)))
		return NULL;
	if (!module_has_headers(base))
		SR_TRY(make_headers(base, tools));
	term_note("building the modules of kernel %s", id);
	SR_TRY(module_build(base, pinned, tools, id, facts));
	term_progress_end();
	SR_TRY(load(id, ret));
	(*ret)->fresh = true;
	return NULL;
}

struct sr_error *kernel_get(const struct kernel_spec *spec, struct kernel **ret)
{
	g_auto(toolchain) tools = { 0 };

	SR_TRY(toolchain_find(&tools));
	if ((*ret = lookup_unread(spec, &tools, true)))
		return NULL;
	if (spec->module_files->len)
		return get_with_modules(spec, &tools, ret);

	g_autoptr(kernel_spec) pinned = kernel_spec_copy(spec);
	g_autoptr(config) user = config_new();
	g_autoptr(file_lock) lock = NULL;
	g_autoptr(source) opened = NULL;

	SR_TRY(parse_config(spec, user));
	for (const struct tool *tool = toolchain_tools; tool->program; tool++)
		SR_TRY(toolchain_require(&tools, tool));
	if (source_is_tarball(spec))
		SR_TRY(cache_lock(&lock));
	SR_TRY(source_open(spec, &opened));
	SR_TRY(pin(pinned, opened));
	*ret = lookup(pinned, &tools);
	if (!*ret && !lock) {
		SR_TRY(cache_lock(&lock));
		*ret = lookup(pinned, &tools); // the lock's last holder may have built it
	}
	if (!*ret)
		return build(pinned, opened, user, &tools, ret);
	entry_update_recipe(*ret, pinned, opened->head);
	return NULL;
}

struct sr_error *kernel_expand_id(const char *prefix, char **ret)
{
	g_autofree char *home = file_cache_path(CACHE_KERNELS), *found = NULL;
	g_autoptr(GPtrArray) dirs = cache_list_folder(home);

	ptr_array_each(char, dir, dirs) {
		const char *id = strrchr(dir, '/') + 1;

		if (!digest_is_hex(prefix) || !g_str_has_prefix(id, prefix))
			continue;
		if (found)
			return sr_error_new(SR_ERR_INPUT,
					    "more than one kernel's id starts with %s", prefix);
		found = g_strdup(id);
	}
	if (!found)
		return sr_error_new(
			SR_ERR_INPUT,
			"no cached kernel has the id '%s'; see 'sect-replay kernel list'", prefix);
	*ret = g_steal_pointer(&found);
	return NULL;
}

struct sr_error *kernel_open_any(const char *id, struct kernel **ret)
{
	g_autofree char *whole = NULL;

	SR_TRY(kernel_expand_id(id, &whole));

	g_autoptr(sr_error) damage = load(whole, ret);

	if (!damage)
		return NULL;
	return sr_error_new(damage->code,
			    "the cached kernel %s is damaged: %s\n"
			    "hint: the options that built it, or a trace of it, build it again",
			    whole, damage->message);
}

bool kernel_is_current(const struct kernel *kernel)
{
	return streq(kernel->hook, hook_digest());
}

struct sr_error *kernel_open(const char *id, struct kernel **ret)
{
	g_autoptr(kernel) opened = NULL;

	SR_TRY(kernel_open_any(id, &opened));
	if (!kernel_is_current(opened))
		return sr_error_new(
			SR_ERR_INPUT,
			"kernel %s was built for another version of sect-replay\n"
			"hint: 'sect-replay kernel build --kernel %s' builds it for this one",
			opened->id, opened->id);
	*ret = g_steal_pointer(&opened);
	return NULL;
}
