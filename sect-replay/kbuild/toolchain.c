// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/toolchain.h"

#include "kbuild/cache.h"
#include "kbuild/manifest.h"
#include "util/proc.h"

const struct tool toolchain_tools[] = {
	{ "clang", "clang", true },
	{ "ld.lld", "lld", true },
	{ "llvm-objcopy", "llvm", true },
	{ "make", "make" },
	{ "pahole", "pahole" },
	{ "flex", "flex" },
	{ "bison", "bison" },
	{ "bc", "bc" },
	{ "perl", "perl" },
	{ "python3", "python3" }, // the kernel's copy of libbpf makes a header with it
	{ "git", "git" },
	{ "patch", "patch" },
	{ "xz", "xz-utils" },
	{ NULL },
};

void toolchain_clear(struct toolchain *tools)
{
	g_free(tools->suffix);
	g_free(tools->compiler);
}

char *toolchain_program(const struct toolchain *tools, const char *name)
{
	return g_strconcat(name, tools->suffix, NULL);
}

static const char *choose_suffix(void)
{
	static const char *const suffixes[] = { "-19", "-20", "-21", "-22", "" };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *name = g_strconcat("clang", suffixes[i], NULL);
		g_autofree char *path = g_find_program_in_path(name);

		if (path)
			return suffixes[i];
	}
	return suffixes[0];
}

// Starting clang costs more than all the rest of finding a cached kernel, so its answer is kept.
// The linker is in the key because a wrapper such as ccache hides a new clang.
static char *version_key(const struct toolchain *tools)
{
	GString *key = g_string_new("version ");

	for (const struct tool *tool = toolchain_tools; tool->llvm; tool++) {
		g_autofree char *name = toolchain_program(tools, tool->program);
		g_autofree char *path = g_find_program_in_path(name);
		struct stat st;

		if (path && stat(path, &st) == 0)
			g_string_append_printf(key, "%s %" PRIx64 " ", path, manifest_stamp(&st));
	}
	return g_string_free(key, FALSE);
}

struct sr_error *toolchain_find(struct toolchain *ret)
{
	ret->suffix = g_strdup(g_getenv("SECT_LLVM") ?: choose_suffix());

	g_autofree char *clang = toolchain_program(ret, "clang");
	g_autofree char *key = version_key(ret);

	SR_TRY(proc_require(clang, clang));
	if ((ret->compiler = cache_recall(key)))
		return NULL;
	SR_TRY(proc_output(&(struct proc_opts){ .argv = STRV(clang, "--version") },
			   &ret->compiler));
	ret->compiler[strcspn(ret->compiler, "\n")] = '\0';
	cache_remember(key, ret->compiler);
	return NULL;
}

char *toolchain_package(const struct toolchain *tools, const struct tool *tool)
{
	return g_strconcat(tool->package, tool->llvm ? tools->suffix : "", NULL);
}

struct sr_error *toolchain_require(const struct toolchain *tools, const struct tool *tool)
{
	g_autofree char *program =
		g_strconcat(tool->program, tool->llvm ? tools->suffix : "", NULL);
	g_autofree char *package = toolchain_package(tools, tool);

	return proc_require(program, package);
}
