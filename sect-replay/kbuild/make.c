// SPDX-License-Identifier: GPL-2.0-or-later
// Running the kernel's make in a build tree. There, .sect-config says what .config was made from,
// .sect-busy exists from the start of a build until one succeeds, and .sect-built dates that one.
#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/tree.h"
#include "util/assets.h"
#include "util/proc.h"
#include "util/term.h"

#define QUOTED_LINES 15

struct make_log {
	const char *what;
	GString *text;
	unsigned compiled;
	gint64 start_us;
};

static void on_make_line(void *context, const char *line)
{
	struct make_log *log = context;
	gint64 seconds = (g_get_monotonic_time() - log->start_us) / G_USEC_PER_SEC;

	g_string_append_printf(log->text, "%s\n", line);
	log->compiled += g_str_has_prefix(line, "  CC ");
	term_progress("building the %s: %d:%02d, %u file%s compiled;%.60s", log->what,
		      (int)seconds / 60, (int)seconds % 60, log->compiled, plural(log->compiled),
		      line[0] == ' ' ? line + 1 : "");
}

// The compiler's own words: from the first error on, or else the end, without make's "  CC" lines.
static char *quote_errors(const char *log)
{
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
	unsigned n = g_strv_length(lines), first = 0, quoted = 0;
	GString *out = g_string_new(NULL);

	while (first < n && !strcasestr(lines[first], "error:"))
		first++;
	if (first == n)
		first = n - MIN(n, QUOTED_LINES);
	for (unsigned i = first; i < n && quoted < QUOTED_LINES; i++) {
		if (!*lines[i] ||
		    (g_str_has_prefix(lines[i], "  ") && g_ascii_isupper(lines[i][2])))
			continue;
		g_string_append_printf(out, "%.200s\n", lines[i]);
		quoted++;
	}
	return g_string_free(out, FALSE);
}

static struct sr_error *make_failed(const char *dir, const char *what, const GString *log)
{
	if (strstr(log->str, "No space left on device") || strstr(log->str, "Disk quota exceeded"))
		return sr_error_new(SR_ERR_SYSTEM,
				    "the disk that holds %s is full\n" CACHE_SPACE_HINT, dir);

	g_autofree char *path = file_cache_path("failed-build.log");
	g_autofree char *errors = quote_errors(log->str);

	SR_TRY(file_write(path, log->str, log->len));
	return sr_error_new(SR_ERR_INCONCLUSIVE, "the %s does not build:\n%sthe whole log is %s",
			    what, errors, path);
}

// Kernels take turns in one tree, and with ccache a file that comes back is not compiled again. It
// stands in for the compiler through PATH: CC= would change each object's command line, and so
// rebuild a whole tree on the day that ccache is installed or removed.
static char *search_path(const struct toolchain *tools, const char *objects)
{
	g_autofree char *ccache = g_find_program_in_path("ccache");
	g_autofree char *clang = toolchain_program(tools, "clang");
	g_autofree char *bin = g_build_filename(objects, "bin", NULL);
	g_autofree char *link = g_build_filename(bin, clang, NULL);
	const char *path = g_getenv("PATH") ?: "/usr/bin:/bin";

	if (!ccache || strchr(bin, ':'))
		return g_strconcat("PATH=", path, NULL);

	g_autoptr(GBytes) target = g_bytes_new(ccache, strlen(ccache));

	sr_error_free(manifest_write(link, ENTRY_LINK, target)); // it only saves time
	return g_strconcat("PATH=", bin, ":", path, NULL);
}

// Before 5.18 the Makefiles know no suffix in LLVM=, and before 5.15 they want another assembler.
static void add_llvm(GStrvBuilder *builder, const struct toolchain *tools)
{
	static const char *const settings[] = {
		"CC=clang",
		"HOSTCC=clang",
		"LD=ld.lld",
		"HOSTLD=ld.lld",
		"AR=llvm-ar",
		"HOSTAR=llvm-ar",
		"NM=llvm-nm",
		"OBJCOPY=llvm-objcopy",
		"OBJDUMP=llvm-objdump",
		"READELF=llvm-readelf",
		"STRIP=llvm-strip",
	};
	g_autofree char *llvm = g_strconcat("LLVM=", *tools->suffix ? tools->suffix : "1", NULL);

	g_strv_builder_add_many(builder, llvm, "LLVM_IAS=1", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		g_autofree char *setting = toolchain_program(tools, settings[i]);

		g_strv_builder_add(builder, setting);
	}
}

struct sr_error *make_run(const struct toolchain *tools, const char *dir, const char *what,
			  const char *const *words)
{
	g_autofree char *jobs = g_strdup_printf("-j%u", g_get_num_processors());
	g_autofree char *home = g_strconcat("HOME=", g_get_home_dir(), NULL);
	g_autofree char *objects = file_cache_path(CACHE_OBJECTS);
	g_autofree char *ccache_dir = g_strconcat("CCACHE_DIR=", objects, NULL);
	g_autofree char *path = search_path(tools, objects);
	g_autoptr(GString) text = g_string_new(NULL);
	struct make_log log = { .what = what, .text = text, .start_us = g_get_monotonic_time() };
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "make", "KCFLAGS=" TOOLCHAIN_KCFLAGS, jobs, NULL);
	add_llvm(builder, tools);
	g_strv_builder_addv(builder, (const char **)words);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	const struct proc_opts opts = {
		.argv = (const char *const *)argv,
		.package = "make",
		.cwd = dir,
		// Who builds it, and when, must not show in the kernel.
		.env = STRV("KBUILD_BUILD_TIMESTAMP=Thu Jan  1 00:00:00 UTC 2026",
			    "KBUILD_BUILD_USER=sect", "KBUILD_BUILD_HOST=sect",
			    "KBUILD_BUILD_VERSION=1", home, path, ccache_dir, "CCACHE_DEPEND=1",
			    // Headers are new because they were just written, and not half written.
			    "CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime"),
		.clear_env = true,
		.tree = true,
		.merge_stderr = true,
		.on_line = on_make_line,
		.context = &log,
	};
	g_auto(proc_result) result = { 0 };

	SR_TRY(proc_run(&opts, &result));
	return result.status ? make_failed(dir, what, text) : NULL;
}

static struct sr_error *run_make(const struct tree *tree, const char *const *targets)
{
	return make_run(tree->tools, tree->dir, "kernel", targets);
}

static struct sr_error *merge_asset(struct config *config, const char *name)
{
	const struct asset *asset = asset_get(name);

	return sr_error_wrap(config_merge(config, asset->data, asset->size), "%s", name);
}

struct sr_error *config_merge_required(struct config *config, const struct source *source)
{
	SR_TRY(merge_asset(config, "kernel/required.config"));
	return source_has_sched_ext(source) ? merge_asset(config, "kernel/sched_ext.config") : NULL;
}

static struct sr_error *merge_file(struct config *config, const char *path)
{
	g_autoptr(GBytes) text = NULL;

	SR_TRY(manifest_read(path, ENTRY_FILE, &text));
	return sr_error_wrap(
		config_merge(config, g_bytes_get_data(text, NULL), g_bytes_get_size(text)), "%s",
		path);
}

static struct sr_error *write_config(const struct tree *tree, const struct source *source,
				     const char *path, const char *user)
{
	g_autoptr(config) merged = config_new();

	SR_TRY(run_make(tree, STRV("tinyconfig")));
	SR_TRY(merge_file(merged, path));
	SR_TRY(merge_asset(merged, "kernel/default.config"));
	SR_TRY(config_merge(merged, user, strlen(user)));
	SR_TRY(config_merge_required(merged, source));

	g_autofree char *text = config_format(merged);

	SR_TRY(file_write(path, text, strlen(text)));
	return run_make(tree, STRV("olddefconfig"));
}

static bool is_kconfig(const char *path)
{
	return strstr(path, "Kconfig");
}

static bool shapes_config(const char *path)
{
	return is_kconfig(path) || streq(path, "Makefile") || strstr(path, "configs/tiny") ||
	       g_str_has_prefix(path, "scripts/");
}

// Covers .config itself, so that one which is half written or damaged is made again.
static char *config_stamp(const struct tree *tree, struct source *source, const char *user,
			  const char *path)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *rules = manifest_digest(source->files, shapes_config), *result = NULL;

	g_file_get_contents(path, &result, NULL, NULL);
	digest_add_text(sum, result ?: "");
	digest_add_text(sum, rules);
	digest_add_text(sum, user);
	digest_add_text(sum, tree->tools->compiler);
	digest_add_text(sum, asset_get("kernel/default.config")->data);
	digest_add_text(sum, asset_get("kernel/required.config")->data);
	digest_add_text(sum, asset_get("kernel/sched_ext.config")->data);
	return g_strdup(g_checksum_get_string(sum));
}

static struct sr_error *option_exists(struct source *source, const char *name, bool *ret)
{
	g_autoptr(GPtrArray) paths = manifest_paths(source->files);
	g_autofree char *definition = g_strdup_printf("config %s\n", name);

	*ret = false;
	ptr_array_each(char, path, paths) {
		g_autofree char *text = NULL;

		if (*ret || !is_kconfig(path) ||
		    (g_str_has_prefix(path, "arch/") && strchr(path + strlen("arch/"), '/') &&
		     !g_str_has_prefix(path, "arch/x86/")))
			continue;
		SR_TRY(source_read_text(source, path, &text));
		*ret = strstr(text, definition);
	}
	return NULL;
}

// An option that this release does not have is not missed: releases drop those that are always on.
static struct sr_error *check_required(struct source *source, const struct config *required,
				       const struct config *final)
{
	ptr_array_each(char, name, required->names) {
		bool exists;

		if (!streq(config_get(required, name), "y") || streq(config_get(final, name), "y"))
			continue;
		SR_TRY(option_exists(source, name, &exists));
		if (exists)
			return sr_error_new(
				SR_ERR_INCONCLUSIVE,
				"this kernel cannot have CONFIG_%s, which sect-replay needs\nhint: %s",
				name,
				strstr(name, "BTF")
					? "Linux 7.x needs pahole 1.26 or later; see 'sect-replay doctor'"
					: "an option in your config may rule it out; see its 'depends on'");
	}
	return NULL;
}

struct sr_error *tree_configure(struct tree *tree, struct source *source, const struct config *user,
				char ***changes)
{
	g_autofree char *path = g_build_filename(tree->dir, ".config", NULL);
	g_autofree char *stamp_path = g_build_filename(tree->dir, ".sect-config", NULL);
	g_autofree char *user_text = config_format(user), *old_stamp = NULL;
	g_autofree char *stamp = config_stamp(tree, source, user_text, path);
	g_autoptr(config) required = config_new();
	g_autoptr(config) final = config_new();

	if (!g_file_get_contents(stamp_path, &old_stamp, NULL, NULL) || !streq(stamp, old_stamp)) {
		SR_TRY(write_config(tree, source, path, user_text));
		g_free(stamp);
		stamp = config_stamp(tree, source, user_text, path);
	}
	SR_TRY(config_merge_required(required, source));
	SR_TRY(merge_file(final, path));
	SR_TRY(check_required(source, required, final));
	*changes = config_changes(user, required, final);
	return file_write(stamp_path, stamp, strlen(stamp));
}

static bool is_newer(const struct stat *a, const struct stat *b)
{
	return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
						      : a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}

static bool is_cut_short(const char *cmd_path)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(cmd_path, &text, NULL, NULL) || !g_str_has_suffix(text, "\n"))
		return true;
	return strstr(text, "\nsource_") && !strstr(text, "\n$(deps_");
}

// Kbuild writes X, and then .X.cmd. If it was killed between the two, make would take a half-made
// X for a good one, as it would an X that was damaged later. It makes any X again whose .X.cmd is
// gone. What is older than @since is known to be good.
static void repair(const struct tree *tree, const struct stat *since)
{
	g_autoptr(GPtrArray) paths = manifest_walk(tree->dir);

	ptr_array_each(char, path, paths) {
		if (!g_str_has_suffix(path, ".cmd"))
			continue;

		g_autofree char *cmd = g_build_filename(tree->dir, path, NULL);
		const char *name = strrchr(cmd, '/') + 1;
		struct stat cmd_st, target_st;

		if (*name != '.' || streq(name, ".cmd") || stat(cmd, &cmd_st))
			continue;

		g_autofree char *target =
			g_strdup_printf("%.*s%.*s", (int)(name - cmd), cmd,
					(int)(strlen(name) - strlen("..cmd")), name + 1);

		if (stat(target, &target_st) || is_newer(since, &target_st))
			continue;
		if (is_newer(&target_st, &cmd_st) || is_cut_short(cmd))
			unlink(cmd);
	}
}

struct sr_error *tree_build(struct tree *tree, const char *const *targets)
{
	g_autofree char *busy = g_build_filename(tree->dir, ".sect-busy", NULL);
	g_autofree char *built = g_build_filename(tree->dir, ".sect-built", NULL);
	struct stat since;

	if (stat(busy, &since) == 0 || stat(built, &since) == 0)
		repair(tree, &since);
	SR_TRY(file_write(busy, "", 0));
	SR_TRY(run_make(tree, targets));
	SR_TRY(file_write(built, "", 0));
	return file_remove_tree(busy);
}
