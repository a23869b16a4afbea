// SPDX-License-Identifier: GPL-2.0-or-later
// A program and its scope, into a trace and out again.
#include "trace/capture.h"

// Files beyond these are kept by their hash, so that a trace stays fit to send.
#define MAX_FILE_BYTES (16u << 20)
#define MAX_TOTAL_BYTES (64u << 20)
#define SMALL_FILE_BYTES 256 // no larger than its hash and origin

G_STATIC_ASSERT((int)TRACE_PROGRAM_SCRIPT == (int)PROGRAM_SCRIPT);
G_STATIC_ASSERT((int)TRACE_DISK == (int)GUEST_DISK);

static GBytes *share(GBytes *bytes)
{
	return bytes ? g_bytes_ref(bytes) : NULL;
}

static char *digest(GBytes *bytes)
{
	return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
}

static void set_files(struct trace *trace, const GPtrArray *files)
{
	size_t room = MAX_TOTAL_BYTES;

	ptr_array_each(struct guest_file, file, files) {
		struct trace_file kept = {
			.path = trace_intern(trace, file->path),
			.type = (enum trace_file_type)file->type,
			.mode = file->mode & 07777,
		};
		size_t size = g_bytes_get_size(file->data);

		if (size <= SMALL_FILE_BYTES || size <= MIN(room, MAX_FILE_BYTES)) {
			kept.data = share(file->data);
			room -= MIN(room, size);
		} else {
			g_autofree char *sha256 = digest(file->data);

			kept.size = size;
			kept.sha256 = trace_intern(trace, sha256);
			kept.origin = trace_intern_base_name(trace, file->origin);
		}
		g_array_append_val(trace->program.files, kept);
	}
}

// The two structs are apart so that the file format does not move with the guest's interface.
#define COPY_SCOPE(from)                                         \
	{                                                        \
		.loops = { (from)->loops[0], (from)->loops[1] }, \
		.spawner = (from)->spawner,                      \
		.copies = (from)->copies,                        \
		.first_iteration = (from)->first_iteration,      \
		.flags = (from)->flags,                          \
		.max_calls = (from)->max_calls,                  \
		.max_ms = (from)->max_ms,                        \
		.linger_ms = (from)->linger_ms,                  \
	}
_Static_assert(sizeof(struct sect_scope) == sizeof(struct trace_scope),
	       "a trace must hold the whole scope");

void trace_set_program(struct trace *trace, const struct program *program,
		       const struct sect_scope *scope)
{
	struct trace_program *to = &trace->program;

	to->kind = (enum trace_program_kind)program->kind;
	to->name = trace_intern_base_name(trace, program->name ?: "program");
	to->source = share(program->source);
	to->binary = share(program->binary) ?: g_bytes_new(NULL, 0);
	for (char **arg = program->args; *arg; arg++)
		g_ptr_array_add(to->args, (void *)trace_intern(trace, *arg));
	set_files(trace, program->files);
	to->cmdline = trace_intern(trace, program->cmdline);
	to->memory_mib = program->memory_mib;
	trace->scope = (struct trace_scope)COPY_SCOPE(scope);
}

struct sect_scope trace_get_scope(const struct trace *trace)
{
	return (struct sect_scope)COPY_SCOPE(&trace->scope);
}

static GHashTable *files_by_digest(const struct program *supplied)
{
	GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (supplied)
		ptr_array_each(struct guest_file, file, supplied->files)
			g_hash_table_insert(table, digest(file->data), file->data);
	return table;
}

static struct sr_error *missing_file(const struct trace_file *file, bool some_given)
{
	return sr_error_new(SR_ERR_INPUT,
			    "the guest's %s (%" PRIu64 " bytes) was too large for the trace%s\n"
			    "  recorded from: %s\n  SHA-256: %s\n"
			    "hint: name your copy with %s, as it was given to 'record'",
			    file->path, file->size,
			    some_given ? ", and no file that you named has its contents" : "",
			    file->origin ?: "an unknown place", file->sha256,
			    file->type == TRACE_DISK ? "--disk" : "--file or --rootfs");
}

struct sr_error *trace_get_program(const struct trace *trace, const struct program *supplied,
				   struct program **ret)
{
	const struct trace_program *from = &trace->program;
	g_autoptr(program) made = program_new((enum program_kind)from->kind, from->name);
	g_autoptr(GHashTable) named = files_by_digest(supplied);
	g_autoptr(GStrvBuilder) args = g_strv_builder_new();

	made->source = share(from->source);
	made->binary = share(from->binary);
	ptr_array_each(const char, arg, from->args)
		g_strv_builder_add(args, arg);
	g_strfreev(made->args);
	made->args = g_strv_builder_end(args);
	made->cmdline = g_strdup(from->cmdline);
	made->memory_mib = from->memory_mib;
	array_each(const struct trace_file, file, from->files) {
		GBytes *data = file->data ?: g_hash_table_lookup(named, file->sha256);

		if (!data)
			return missing_file(file, g_hash_table_size(named));
		program_add_file(made, file->path, (enum guest_file_type)file->type, file->mode,
				 data)
			->origin = g_strdup(file->origin);
	}
	*ret = g_steal_pointer(&made);
	return NULL;
}
