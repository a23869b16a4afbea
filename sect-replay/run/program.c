// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/program.h"

#include "kbuild/manifest.h"
#include "util/term.h"

// What the kernel and the program need beside the files, and the files that fit in that anyway.
#define BASE_MEMORY_MIB 256
#define SPARE_MEMORY_MIB 16

static void guest_file_free(void *data)
{
	struct guest_file *file = data;

	g_free(file->path);
	g_bytes_unref(file->data);
	g_free(file->origin);
	g_free(file);
}

struct program *program_new(enum program_kind kind, const char *name)
{
	struct program *new = g_rc_box_new0(struct program);

	new->kind = kind;
	new->name = g_strdup(name);
	new->args = g_new0(char *, 1);
	new->files = g_ptr_array_new_with_free_func(guest_file_free);
	return new;
}

struct program *program_ref(struct program *program)
{
	return g_rc_box_acquire(program);
}

static void program_clear(void *data)
{
	struct program *program = data;

	g_free(program->name);
	g_bytes_unref(program->source);
	g_bytes_unref(program->binary);
	g_strfreev(program->args);
	g_ptr_array_unref(program->files);
	g_free(program->cmdline);
}

void program_unref(struct program *program)
{
	if (program)
		g_rc_box_release_full(program, program_clear);
}

struct guest_file *program_add_file(struct program *program, const char *path,
				    enum guest_file_type type, uint32_t mode, GBytes *data)
{
	struct guest_file *file = g_new0(struct guest_file, 1);

	file->path = g_strdup(path);
	file->type = type;
	file->mode = mode;
	file->data = data ? g_bytes_ref(data) : g_bytes_new(NULL, 0);
	g_ptr_array_add(program->files, file);
	return file;
}

void program_fit_memory(struct program *program)
{
	size_t bytes = program->binary ? g_bytes_get_size(program->binary) : 0;

	// Each file takes whole pages, an inode and a dentry.
	ptr_array_each(struct guest_file, file, program->files)
		bytes += g_bytes_get_size(file->data) + 6 * 1024;
	if (bytes >> 20 < SPARE_MEMORY_MIB)
		return;

	// KASAN takes an eighth of the memory, and the page structures a little more.
	unsigned needed = BASE_MEMORY_MIB + (bytes >> 20) * 5 / 4;

	needed = (needed + 63) / 64 * 64;
	if (program->memory_mib && program->memory_mib < needed)
		term_note("raising the guest's memory to %u MiB, to hold the files", needed);
	program->memory_mib = MAX(program->memory_mib, needed);
}

static void digest_bytes(GChecksum *sum, GBytes *bytes)
{
	digest_add(sum, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

void program_digest(const struct program *program, GChecksum *sum)
{
	digest_add_text(sum, program->cmdline ?: "");
	digest_bytes(sum, program->binary);
	for (char **arg = program->args; *arg; arg++)
		digest_add_text(sum, *arg);
	ptr_array_each(const struct guest_file, file, program->files) {
		digest_add_text(sum, file->path);
		digest_add(sum, (uint32_t[]){ file->type, file->mode }, sizeof(uint32_t[2]));
		digest_bytes(sum, file->data);
	}
}
