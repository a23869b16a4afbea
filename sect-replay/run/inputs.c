// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/inputs.h"

#include "run/binary.h"
#include "run/compile.h"
#include "run/generated.h"
#include "run/headers.h"
#include "run/overlay.h"
#include "run/syz_program.h"
#include "run/userland.h"
#include "util/file.h"
#include "util/term.h"
#include "util/text.h"

#define MAX_SOURCE_BYTES (256 << 20)

struct sr_error *program_add_inputs(struct program *program, const struct program_inputs *inputs)
{
	g_autoptr(overlay) files = overlay_new(program);

	if (inputs->rootfs)
		SR_TRY(overlay_add_rootfs(files, inputs->rootfs));
	for (char **spec = inputs->files; spec && *spec; spec++)
		SR_TRY(overlay_add_file(files, *spec));
	for (char **disk = inputs->disks; disk && *disk; disk++)
		SR_TRY(overlay_add_disk(files, *disk));
	if (inputs->args && *inputs->args) {
		if (program->kind == PROGRAM_SYZ)
			return sr_error_new(SR_ERR_INPUT, "a syzkaller program takes no arguments");
		g_strfreev(program->args);
		program->args = g_strdupv(inputs->args);
	}
	if (inputs->cflags && program->kind != PROGRAM_C)
		return sr_error_new(SR_ERR_INPUT, "--cflags is for a program that is C source");
	if (inputs->cmdline) {
		g_free(program->cmdline);
		program->cmdline = g_strdup(inputs->cmdline);
	}
	if (inputs->memory_mib)
		program->memory_mib = inputs->memory_mib;
	program_fit_memory(program);
	return NULL;
}

static struct sr_error *check_interpreter(struct program *program, const char *interpreter,
					  const struct program_inputs *inputs)
{
	g_autoptr(overlay) files = overlay_new(program);
	const struct guest_file *file = overlay_find(files, interpreter);
	bool script = program->kind == PROGRAM_SCRIPT;
	const char *what = script ? "a script" : "dynamically linked";

	if (file && file->type == GUEST_FILE && file->mode & 0111)
		return NULL;
	if (inputs->rootfs)
		return sr_error_new(SR_ERR_INPUT, "it is %s, and %s holds no executable %s", what,
				    inputs->rootfs, interpreter);
	return sr_error_new(SR_ERR_INPUT,
			    "it is %s, and the guest has no %s\n"
			    "hint: give --rootfs with a folder or an archive that holds it",
			    what, interpreter);
}

static struct sr_error *load_executable(const char *path, GBytes *bytes,
					const struct program_inputs *inputs, struct program **ret)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *interpreter = NULL;
	bool script = binary_is_script(bytes);
	g_autoptr(program) new = program_new(script ? PROGRAM_SCRIPT : PROGRAM_BINARY, name);

	SR_TRY(sr_error_wrap(binary_check(bytes, &interpreter), "%s", path));
	new->binary = g_bytes_ref(bytes);
	new->source = script ? g_bytes_ref(bytes) : NULL;
	SR_TRY(program_add_inputs(new, inputs));
	if (!inputs->rootfs)
		SR_TRY(sr_error_wrap(userland_add(new, path, NULL), "%s", path));
	if (interpreter)
		SR_TRY(sr_error_wrap(check_interpreter(new, interpreter, inputs), "%s", path));
	*ret = g_steal_pointer(&new);
	return NULL;
}

static struct sr_error *compile_source(const char *path, char **flags, struct program *program)
{
	g_autoptr(text_reader) reader = NULL;
	g_autofree char *text = NULL;

	SR_TRY(text_open_bytes(path, program->source, 0, &reader));
	SR_TRY(text_read_all(reader, MAX_SOURCE_BYTES, &text));
	SR_TRY(sr_error_wrap(flags ? compile_with_flags(path, text, flags, &program->binary)
				   : compile_program(path, text, &program->binary),
			     "%s", path));
	generated_equip(program, text);

	// gdb shows the source and a finding offers it as repro.c, so keep what was compiled.
	char *whole = NULL;

	SR_TRY(sr_error_wrap(headers_embed(path, text, flags, &whole), "%s", path));
	g_bytes_unref(program->source);
	program->source = g_bytes_new_take(whole, strlen(whole));
	return NULL;
}

// Downloads lose their names (syzbot's links are called "text"), so the contents decide.
static struct sr_error *is_c_source(const char *path, GBytes *bytes, bool *ret)
{
	static const char pattern[] = "^\\s*(#\\s*include\\s*[<\"]|(int|void)\\s+main\\s*\\()";
	g_autoptr(GRegex) mark = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(text_reader) reader = NULL;
	const char *line = "";

	*ret = g_str_has_suffix(path, ".c");
	SR_TRY(text_open_bytes(path, bytes, TEXT_CUT_LONG_LINES, &reader));
	while (line && !*ret) {
		SR_TRY(text_next(reader, &line, NULL));
		*ret = line && g_regex_match(mark, line, 0, NULL);
	}
	return NULL;
}

static struct sr_error *load_text(const char *path, GBytes *bytes,
				  const struct program_inputs *inputs, struct program **ret)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(program) new = NULL;
	g_auto(GStrv) flags = NULL;
	GError *gerr = NULL;
	bool c_source;

	if (inputs->cflags && *inputs->cflags &&
	    !g_shell_parse_argv(inputs->cflags, NULL, &flags, &gerr))
		return sr_error_wrap(sr_error_from_glib(SR_ERR_INPUT, gerr), "--cflags");
	SR_TRY(is_c_source(path, bytes, &c_source));
	if (c_source) {
		new = program_new(PROGRAM_C, name);
		new->source = g_bytes_ref(bytes);
	} else {
		SR_TRY(program_load_syz(path, bytes, inputs->descriptions, &new));
	}
	if (!new->binary)
		SR_TRY(compile_source(path, flags, new));
	SR_TRY(program_add_inputs(new, inputs));

	g_auto(GStrv) folders = compile_library_folders(flags);

	if (c_source && !inputs->rootfs)
		SR_TRY(sr_error_wrap(userland_add(new, path, (const char *const *)folders), "%s",
				     path));
	*ret = g_steal_pointer(&new);
	return NULL;
}

struct sr_error *program_load_with(const char *path, const struct program_inputs *inputs,
				   struct program **ret)
{
	static const struct program_inputs none;
	g_autoptr(GBytes) bytes = NULL;

	SR_TRY(file_read(path, PROGRAM_MAX_BYTES, &bytes));
	if (!g_bytes_get_size(bytes))
		return sr_error_new(SR_ERR_INPUT, "%s is empty", path);
	if (binary_is_elf(bytes) || binary_is_script(bytes))
		return load_executable(path, bytes, inputs ?: &none, ret);
	return load_text(path, bytes, inputs ?: &none, ret);
}
