// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/kernel_opts.h"

#include <stdio.h>
#include <unistd.h>

#include "kbuild/module_source.h"
#include "kbuild/place.h"
#include "kbuild/source.h"
#include "kbuild/unoptimize.h"
#include "util/interrupt.h"
#include "util/term.h"

/** The kernel that the options start from, before --source, --config and --patch. */
typedef struct start {
	struct kernel *cached; // or NULL
	const struct kernel_spec *spec; // NULL for the default kernel
	bool trusted; // this user has built it, and so has agreed to it before
} start;

static void start_clear(struct start *start)
{
	kernel_unref(start->cached);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(start, start_clear)

void kernel_opts_clear(struct kernel_opts *opts)
{
	g_free(opts->source);
	g_free(opts->config);
	g_free(opts->id);
	g_strfreev(opts->patches);
	g_strfreev(opts->modules);
	g_strfreev(opts->unoptimized);
}

const GOptionEntry *kernel_opts_entries(struct kernel_opts *opts)
{
	const GOptionEntry entries[G_N_ELEMENTS(opts->entries)] = {
		{ "source", 0, 0, G_OPTION_ARG_FILENAME, &opts->source,
		  "Build the kernel from this tree or tarball", "PATH" },
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &opts->config,
		  "Merge this kernel config, or part of one", "FILE" },
		{ "patch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts->patches,
		  "Apply this patch to the kernel; may be repeated", "FILE" },
		{ "module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts->modules,
		  "Build and load this module; may be repeated", "DIR|FILE.ko" },
		{ "no-optimize", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts->unoptimized,
		  "Keep this file's variables for gdb; may be repeated", "FILE.c" },
		{ "kernel", 0, 0, G_OPTION_ARG_FILENAME, &opts->id, "Use this cached kernel",
		  "ID" },
		{ "trust", 0, 0, G_OPTION_ARG_NONE, &opts->trust,
		  "Build what a trace holds without asking", NULL },
		G_OPTION_ENTRY_NULL,
	};

	return memcpy(opts->entries, entries, sizeof(entries));
}

bool kernel_opts_given(const struct kernel_opts *opts)
{
	return opts->source || opts->config || opts->patches || opts->modules ||
	       opts->unoptimized || opts->id;
}

static struct sr_error *find_start(const struct kernel_opts *opts,
				   const struct kernel_origin *origin, struct start *ret)
{
	if (opts->id && opts->source)
		return sr_error_new(SR_ERR_INPUT, "give --kernel or --source, not both");
	if (opts->source && !*opts->source)
		return sr_error_new(SR_ERR_INPUT, "the path after --source is empty");
	if (opts->id)
		SR_TRY(kernel_open_any(opts->id, &ret->cached));
	else if (origin && origin->id)
		sr_error_free(kernel_open_any(origin->id, &ret->cached));
	if (!ret->cached && origin && origin->spec)
		ret->cached = kernel_find(origin->spec);

	if (ret->cached)
		ret->spec = ret->cached->spec;
	else if (origin)
		ret->spec = origin->spec;
	ret->trusted = opts->trust || (ret->cached && !ret->cached->imported);
	return NULL;
}

static struct sr_error *combine(const struct kernel_opts *opts, const struct start *start,
				struct kernel_spec **ret)
{
	g_autoptr(kernel_spec) spec =
		start->spec ? kernel_spec_copy(start->spec) : kernel_spec_new();

	if (opts->source)
		kernel_spec_set_source(spec, opts->source, NULL);
	if (opts->config)
		SR_TRY(kernel_spec_set_config_file(spec, opts->config));
	if (opts->modules)
		SR_TRY(module_source_set(spec, opts->modules));
	for (char **path = opts->patches; path && *path; path++)
		SR_TRY(kernel_spec_add_patch_file(spec, *path));
	*ret = g_steal_pointer(&spec);
	return NULL;
}

// One line for each part of @theirs that the options leave in place.
static GString *list_foreign_parts(const struct kernel_opts *opts, const struct kernel_spec *theirs)
{
	g_autoptr(GPtrArray) folders = module_source_folders(theirs);
	GString *parts = g_string_new(NULL);

	if (!opts->source && theirs->source)
		g_string_append_printf(parts, "\n  the source at %s", theirs->source);
	ptr_array_each(struct kernel_patch, patch, theirs->patches)
		if (!opts->source)
			g_string_append_printf(parts, "\n  a patch of %zu bytes, named %s",
					       g_bytes_get_size(patch->text), patch->name);
	if (!opts->config && theirs->config)
		g_string_append_printf(parts, "\n  a config of %zu bytes",
				       g_bytes_get_size(theirs->config));
	ptr_array_each(char, folder, folders)
		if (!opts->modules)
			g_string_append_printf(parts, "\n  the files of a module, named %s",
					       folder);
	return parts;
}

static struct sr_error *get_consent(const struct kernel_opts *opts, const struct start *start)
{
	static const char why[] =
		"the kernel must be built, which runs code on this machine, from what someone else may have written:";

	if (start->trusted || !start->spec)
		return NULL;

	g_autoptr(GString) parts = list_foreign_parts(opts, start->spec);
	char answer[16] = "";

	if (!parts->len)
		return NULL;
	if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		term_note("%s%s", why, parts->str);
		fputs("Build it? [y/N] ", stderr);
		if (fgets(answer, sizeof(answer), stdin) &&
		    (!g_ascii_strcasecmp(g_strstrip(answer), "y") ||
		     !g_ascii_strcasecmp(answer, "yes")))
			return NULL;
		SR_TRY(interrupt_check());
		return sr_error_new(SR_ERR_INPUT, "nothing was built");
	}
	return sr_error_new(SR_ERR_INPUT, "%s%s\nhint: if you trust its author, add --trust", why,
			    parts->str);
}

struct sr_error *kernel_opts_spec(const struct kernel_opts *opts,
				  const struct kernel_origin *origin, struct kernel_spec **ret)
{
	g_auto(start) from = { 0 };
	g_autoptr(kernel_spec) spec = NULL;

	if (opts->unoptimized)
		return sr_error_new(SR_ERR_INPUT, "this command does not take --no-optimize");
	SR_TRY(find_start(opts, origin, &from));
	SR_TRY(combine(opts, &from, &spec));
	SR_TRY(get_consent(opts, &from));
	*ret = g_steal_pointer(&spec);
	return NULL;
}

static struct sr_error *require_source(const struct kernel_spec *spec)
{
	if (!spec->source || g_file_test(spec->source, G_FILE_TEST_EXISTS) ||
	    source_is_unpacked(spec))
		return NULL;
	return sr_error_new(
		SR_ERR_INPUT,
		"the kernel must be built, and its source is not at %s\n"
		"hint: make that a link to your copy. --source takes another source, without the "
		"kernel's patches",
		spec->source);
}

static struct sr_error *resolve(const struct kernel_opts *opts, const struct kernel_origin *origin,
				struct kernel **ret)
{
	g_auto(start) from = { 0 };
	g_autoptr(kernel_spec) spec = NULL;

	SR_TRY(find_start(opts, origin, &from));
	if (from.cached && !opts->source && !opts->config && !opts->patches && !opts->modules) {
		if (kernel_is_current(from.cached)) {
			*ret = kernel_ref(from.cached);
			return NULL;
		}
		term_note(
			"kernel %s was built for another version of sect-replay; using its recipe",
			from.cached->id);
	}
	SR_TRY(combine(opts, &from, &spec));

	g_autoptr(kernel) found = kernel_find(spec);

	// kernel_get() notes where the source lies now, which only the user may say.
	if (found && from.spec && !opts->source) {
		*ret = g_steal_pointer(&found);
		return NULL;
	}
	if (!found)
		SR_TRY(get_consent(opts, &from));
	if (!opts->source)
		SR_TRY(require_source(spec));
	return kernel_get(spec, ret);
}

// Replace *@built, whose source shows where the pragmas go, with the kernel that has them.
static struct sr_error *unoptimize(const struct kernel_opts *opts, struct kernel **built)
{
	g_autoptr(kernel) plain = g_steal_pointer(built);
	g_autoptr(kernel_spec) spec = kernel_spec_copy(plain->spec);
	const struct kernel_opts nothing_replaced = { 0 };

	for (char **file = opts->unoptimized; *file; file++)
		SR_TRY(unoptimize_file(spec, plain->source_dir, *file));
	if ((*built = kernel_find(spec)))
		return NULL;
	SR_TRY(get_consent(&nothing_replaced,
			   &(struct start){ .spec = plain->spec,
					    .trusted = opts->trust || !plain->imported }));
	return kernel_get(spec, built);
}

struct sr_error *kernel_opts_resolve(const struct kernel_opts *opts,
				     const struct kernel_origin *origin, struct kernel **ret)
{
	SR_TRY(resolve(opts, origin, ret));
	if (opts->unoptimized)
		SR_TRY(unoptimize(opts, ret));
	if (!(*ret)->imported)
		source_remember((*ret)->spec);
	return NULL;
}

struct sr_error *kernel_opts_resolve_origin(const struct kernel_opts *opts,
					    const struct kernel_origin *origin, struct kernel **ret)
{
	const struct kernel_opts only_trust = { .trust = opts->trust };

	return kernel_opts_resolve(&only_trust, origin, ret);
}
