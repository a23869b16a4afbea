// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/kernel_opts.h"
#include "kbuild/manage.h"
#include "util/file.h"
#include "util/term.h"

#define DEFAULT_DAYS 30

extern const struct command cmd_kernel;

struct request {
	const struct args *args;
	char **words; // what follows the action
	const struct kernel_opts *kernel;
	char *output;
	int days;
	gboolean all;
};

static json_t *kernel_to_json(const struct kernel *kernel)
{
	json_t *patches = json_array(), *changes = json_array(), *modules = json_array();

	ptr_array_each(struct kernel_patch, patch, kernel->spec->patches)
		json_array_append_new(patches, json_text(patch->name));
	ptr_array_each(struct kernel_module, module, kernel->modules)
		json_array_append_new(modules, json_pack("{s:s, s:o}", "name", module->name, "path",
							 json_text(module->path)));
	for (char **line = kernel->config_changes; *line; line++)
		json_array_append_new(changes, json_text(*line));
	return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "id",
			 kernel->id, "version", json_text(kernel->version), "source",
			 json_text(kernel->spec->source), "commit", json_text(kernel->commit),
			 "patches", patches, "modules", modules, "compiler",
			 json_text(kernel->compiler), "build_id", json_text(kernel->build_id),
			 "vmlinux", json_text(kernel->vmlinux), "config", json_text(kernel->config),
			 "source_dir", json_text(kernel->source_dir), "config_changes", changes,
			 "usable", kernel_is_current(kernel));
}

static void print_id(const struct request *request, const struct kernel *kernel)
{
	g_autoptr(json_t) json = kernel_to_json(kernel);

	if (request->args->json)
		json_print(json);
	else
		term_print("%s\n", kernel->id);
}

static struct sr_error *build(const struct request *request)
{
	g_autoptr(kernel) built = NULL;

	SR_TRY(kernel_opts_resolve(request->kernel, NULL, &built));
	print_id(request, built);
	return NULL;
}

static char *describe_source(const struct kernel *kernel)
{
	if (!kernel->commit)
		return g_strdup(kernel->spec->source ?: "the linux-source package");
	return g_strdup_printf("%s at %.12s%s", kernel->spec->source, kernel->commit,
			       kernel->spec->commit ? "" : " with changes");
}

static struct sr_error *show(const struct request *request)
{
	g_autoptr(kernel) shown = NULL;

	SR_TRY(kernel_open_any(request->words[0], &shown));
	if (request->args->json) {
		print_id(request, shown);
		return NULL;
	}

	g_autofree char *source = describe_source(shown);

	term_print("id:        %s\nversion:   %s\nsource:    %s\n", shown->id, shown->version,
		   source);
	ptr_array_each(struct kernel_patch, patch, shown->spec->patches)
		term_print("patch:     %s\n", patch->name);
	ptr_array_each(struct kernel_module, module, shown->modules)
		term_print("module:    %s\n", module->path);
	term_print("compiler:  %s\nbuild id:  %s\nvmlinux:   %s\nconfig:    %s\n", shown->compiler,
		   shown->build_id, shown->vmlinux, shown->config);
	for (char **line = shown->config_changes; *line; line++)
		term_print("changed:   %s\n", *line);
	return NULL;
}

static char *summarize(const struct listed_kernel *listed)
{
	const struct kernel *kernel = listed->kernel;

	if (!kernel)
		return g_strconcat("damaged: ", listed->damage, NULL);

	const GPtrArray *patches = kernel->spec->patches;
	g_autofree char *source = describe_source(kernel);
	GString *text = g_string_new(source);

	if (kernel->spec->config)
		g_string_append(text, ", a config");
	if (patches->len == 1)
		g_string_append_printf(text, ", %s",
				       ((struct kernel_patch *)patches->pdata[0])->name);
	else if (patches->len)
		g_string_append_printf(text, ", %u patches", patches->len);
	ptr_array_each(struct kernel_module, module, kernel->modules)
		g_string_append_printf(text, ", %s.ko", module->name);
	if (!kernel_is_current(kernel))
		g_string_append(text, " (for another version of sect-replay)");
	return g_string_free(text, FALSE);
}

static void print_listed(const struct listed_kernel *listed)
{
	g_autoptr(GDateTime) used = g_date_time_new_from_unix_local(listed->last_used);
	g_autofree char *day = used ? g_date_time_format(used, "%F") : g_strdup("?");
	g_autofree char *summary = summarize(listed);

	term_print("%-16s  %-10s  %4" PRIu64 " MiB  %-10s  %s\n", listed->id,
		   listed->kernel ? listed->kernel->version : "?", listed->bytes >> 20, day,
		   summary);
}

static json_t *listed_to_json(const struct listed_kernel *listed)
{
	json_t *json = listed->kernel ? kernel_to_json(listed->kernel)
				      : json_pack("{s:o, s:b}", "id", json_text(listed->id),
						  "usable", false);

	json_object_update_new(json,
			       json_pack("{s:o, s:I, s:I}", "damage", json_text(listed->damage),
					 "bytes", (json_int_t)listed->bytes, "last_used",
					 (json_int_t)listed->last_used));
	return json;
}

static struct sr_error *list(const struct request *request)
{
	g_autoptr(GPtrArray) all = kernel_list();

	if (request->args->json) {
		json_t *kernels = json_array();
		g_autoptr(json_t) json = json_pack("{s:o}", "kernels", kernels);

		ptr_array_each(struct listed_kernel, listed, all)
			json_array_append_new(kernels, listed_to_json(listed));
		json_print(json);
	} else if (!all->len) {
		term_print("No kernel is cached. 'sect-replay kernel build' builds one.\n");
	} else {
		term_print_bold("%-16s  %-10s  %8s  %-10s  %s\n", "ID", "VERSION", "SIZE",
				"LAST USED", "BUILT FROM");
		ptr_array_each(struct listed_kernel, listed, all)
			print_listed(listed);
	}
	return NULL;
}

static struct sr_error *prune(const struct request *request)
{
	const struct prune_opts opts = {
		.ids = (const char *const *)request->words,
		.days = request->days == G_MININT ? DEFAULT_DAYS : request->days,
		.all = request->all,
	};
	g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(g_free);
	bool has_days = request->days != G_MININT;

	if (has_days && request->days < 0)
		return sr_error_new(SR_ERR_INPUT, "--days cannot be negative");
	if ((request->words[0] != NULL) + has_days + request->all > 1)
		return sr_error_new(SR_ERR_INPUT, "give only one of ids, --days and --all");
	SR_TRY(kernel_prune(&opts, removed));

	json_t *ids = json_array();
	g_autoptr(json_t) json = json_pack("{s:o}", "removed", ids);

	ptr_array_each(char, id, removed)
		json_array_append_new(ids, json_text(id));
	if (request->args->json)
		json_print(json);
	else
		term_print("Removed %u kernel%s%s.\n", removed->len, plural(removed->len),
			   request->all ? ", the build trees and the unpacked sources" : "");
	return NULL;
}

static struct sr_error *export_kernel(const struct request *request)
{
	g_autoptr(kernel) exported = NULL;

	SR_TRY(kernel_open(request->words[0], &exported));

	g_autofree char *path = g_strdup(request->output);

	if (!path)
		SR_TRY(file_create_numbered(exported->id, ".tar.zst", &path));

	struct sr_error *err = kernel_export(exported, path);

	if (err && !request->output)
		sr_error_free(file_remove_tree(path));
	SR_TRY(err);

	g_autoptr(json_t) json =
		json_pack("{s:s, s:o}", "id", exported->id, "file", json_text(path));

	if (request->args->json)
		json_print(json);
	else
		term_print("%s\n", path);
	return NULL;
}

static struct sr_error *import_kernel(const struct request *request)
{
	g_autoptr(kernel) imported = NULL;

	SR_TRY(kernel_import(request->words[0], &imported));
	print_id(request, imported);
	return NULL;
}

static const struct action {
	const char *name, *usage;
	unsigned min_words, max_words;
	struct sr_error *(*run)(const struct request *request);
} actions[] = {
	{ "build", "[--source PATH | --kernel ID] [--config FILE] [--patch FILE]...", 0, 0, build },
	{ "list", "", 0, 0, list },
	{ "show", "ID", 1, 1, show },
	{ "prune", "[ID... | --days N | --all]", 0, G_MAXUINT, prune },
	{ "export", "ID [-o FILE]", 1, 1, export_kernel },
	{ "import", "FILE", 1, 1, import_kernel },
};

// An option that is ignored would make `prune --kernel ID` remove what the user did not name.
static bool fits(const struct action *action, const struct request *request)
{
	unsigned n_words = g_strv_length(request->words);

	return n_words >= action->min_words && n_words <= action->max_words &&
	       (action->run == build || !kernel_opts_given(request->kernel)) &&
	       (action->run == export_kernel || !request->output) &&
	       (action->run == prune || (!request->all && request->days == G_MININT));
}

static struct sr_error *dispatch(const struct request *request)
{
	const char *name = request->args->words[0];

	for (const struct action *action = actions; action < actions + G_N_ELEMENTS(actions);
	     action++) {
		if (!streq(action->name, name))
			continue;
		if (fits(action, request))
			return action->run(request);
		return sr_error_new(SR_ERR_INPUT, "usage: sect-replay kernel %s %s", name,
				    action->usage);
	}
	return sr_error_new(SR_ERR_INPUT, "'%s' is not an action; see 'sect-replay kernel --help'",
			    name);
}

static struct sr_error *run_kernel(char **argv, enum exit_status *status)
{
	g_auto(kernel_opts) opts = { 0 };
	g_auto(args) line = { 0 };
	struct request request = { .args = &line, .kernel = &opts, .days = G_MININT };
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
		  "export: write the archive here (default: ID.tar.zst)", "FILE" },
		{ "days", 0, 0, G_OPTION_ARG_INT, &request.days,
		  "prune: remove kernels unused for N days (default: 30)", "N" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &request.all,
		  "prune: remove everything, the build trees too", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		.command = &cmd_kernel,
		.options = { kernel_opts_entries(&opts), options },
		.min_words = 1,
		.max_words = G_MAXUINT,
	};
	struct sr_error *err = args_parse(&spec, argv, &line);

	if (!err) {
		request.words = line.words + 1;
		err = dispatch(&request);
	}
	g_free(request.output);
	return err;
}

const struct command cmd_kernel = {
	.name = "kernel",
	.usage = "build|list|show|prune|export|import [ARGUMENT...]",
	.summary = "Build and manage cached guest kernels",
	.description =
		"Actions:\n"
		"  build          Build a kernel unless it is cached, and print its id\n"
		"  list           List the cached kernels\n"
		"  show ID        Print what one was built from, and where its files are\n"
		"  prune [ID...]  Remove those kernels, or else the old and the unusable ones\n"
		"  export ID      Write one to a file, to spare a colleague the build\n"
		"  import FILE    Add such a file to the cache. gdb runs the Python scripts in it,\n"
		"                 so import only from someone whom you trust.\n\n"
		"The default source is the distribution's linux-source package. Your own tree is only\n"
		"read. The cache is $XDG_CACHE_HOME/sect-replay, or ~/.cache/sect-replay.\n",
	.run = run_kernel,
};
