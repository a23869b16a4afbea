// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "run/inputs.h"
#include "run/overlay_private.h"
#include "util/interrupt.h"

#define MAX_LINK_HOPS 40 // as in the kernel
#define ENTRY_BYTES 64 // what an entry costs in the job area, beyond its path and contents

struct overlay *overlay_new(struct program *program)
{
	struct overlay *new = g_new0(struct overlay, 1);

	new->program = program;
	new->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	new->bytes = program->binary ? g_bytes_get_size(program->binary) : 0;
	ptr_array_each(struct guest_file, file, program->files) {
		g_hash_table_insert(new->by_path, file->path, file);
		new->bytes += g_bytes_get_size(file->data);
	}
	return new;
}

void overlay_free(struct overlay *overlay)
{
	if (overlay)
		g_hash_table_unref(overlay->by_path);
	g_free(overlay);
}

// @path with the overlay's own links followed, from the folder @base. NULL if the links loop.
static char *resolve(const struct overlay *overlay, const char *base, const char *path,
		     unsigned *hops)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);
	g_autofree char *at = g_strdup(*path == '/' ? "/" : base);

	for (char **part = parts; *part && at; part++) {
		char *next = g_canonicalize_filename(*part, at);
		const struct guest_file *file = g_hash_table_lookup(overlay->by_path, next);

		if (file && file->type == GUEST_SYMLINK) {
			g_autofree char *target = g_strndup(g_bytes_get_data(file->data, NULL),
							    g_bytes_get_size(file->data));

			g_free(next);
			next = target && ++*hops <= MAX_LINK_HOPS
				       ? resolve(overlay, at, target, hops)
				       : NULL;
		}
		g_free(at);
		at = next;
	}
	return g_steal_pointer(&at);
}

const struct guest_file *overlay_find(const struct overlay *overlay, const char *path)
{
	g_autofree char *real = resolve(overlay, "/", path, &(unsigned){ 0 });

	return real ? g_hash_table_lookup(overlay->by_path, real) : NULL;
}

// The guest's own: its mounts, its init, and the program's folder.
bool overlay_is_reserved(const char *path)
{
	static const char *const reserved[] = { "/dev", "/init", "/proc", "/sect", "/sys" };

	for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++) {
		size_t len = strlen(reserved[i]);

		if (strncmp(path, reserved[i], len) == 0 && (!path[len] || path[len] == '/'))
			return true;
	}
	return false;
}

struct sr_error *overlay_reserve(const struct overlay *overlay, uint64_t bytes)
{
	if (bytes <= PROGRAM_MAX_BYTES && overlay->bytes + bytes <= PROGRAM_MAX_BYTES)
		return NULL;
	return sr_error_new(SR_ERR_INPUT,
			    "the program, its files and its disks exceed the limit of %u MiB",
			    PROGRAM_MAX_BYTES >> 20);
}

struct sr_error *overlay_append(struct overlay *overlay, const char *path,
				const struct overlay_entry *entry)
{
	size_t bytes =
		ENTRY_BYTES + strlen(path) + (entry->data ? g_bytes_get_size(entry->data) : 0);

	SR_TRY(overlay_reserve(overlay, bytes));
	if (overlay->program->files->len >= OVERLAY_MAX_FILES)
		return sr_error_new(SR_ERR_INPUT, "there are more than %d files",
				    OVERLAY_MAX_FILES);
	overlay->bytes += bytes;

	struct guest_file *file = program_add_file(overlay->program, path, entry->type,
						   entry->mode & ALLPERMS, entry->data);

	file->origin = g_strdup(entry->origin);
	g_hash_table_insert(overlay->by_path, file->path, file);
	return NULL;
}

static struct sr_error *add_folders(struct overlay *overlay, const char *path)
{
	const struct guest_file *old = g_hash_table_lookup(overlay->by_path, path);

	if (old && old->type != GUEST_DIRECTORY)
		return sr_error_new(SR_ERR_INPUT, "%s is not a folder in the guest", path);
	if (old || streq(path, "/"))
		return NULL;

	g_autofree char *parent = g_path_get_dirname(path);

	SR_TRY(add_folders(overlay, parent));
	return overlay_append(
		overlay, path,
		&(struct overlay_entry){ GUEST_DIRECTORY, streq(path, "/tmp") ? 01777 : 0755 });
}

static struct sr_error *replace(struct overlay *overlay, struct guest_file *old,
				const struct overlay_entry *entry)
{
	if (entry->type == GUEST_DIRECTORY && old->type != GUEST_FILE)
		return NULL;
	if (entry->type == GUEST_DIRECTORY || old->type == GUEST_DIRECTORY)
		return sr_error_new(SR_ERR_INPUT,
				    "%s would be both a file and a folder in the guest", old->path);
	overlay->bytes -= g_bytes_get_size(old->data);
	SR_TRY(overlay_reserve(overlay, g_bytes_get_size(entry->data)));
	overlay->bytes += g_bytes_get_size(entry->data);
	g_bytes_unref(old->data);
	g_free(old->origin);
	old->type = entry->type;
	old->mode = entry->mode & ALLPERMS;
	old->data = g_bytes_ref(entry->data);
	old->origin = g_strdup(entry->origin);
	return NULL;
}

// Where an entry called @name goes: links are followed on the way there, but not at the end.
char *overlay_destination(const struct overlay *overlay, const char *name)
{
	g_autofree char *rooted = g_build_filename("/", name, NULL);
	g_autofree char *path = g_canonicalize_filename(rooted + strspn(rooted, "/"), "/");
	g_autofree char *parent = g_path_get_dirname(path);
	g_autofree char *base = g_path_get_basename(path);
	g_autofree char *real = resolve(overlay, "/", parent, &(unsigned){ 0 });

	return real ? g_canonicalize_filename(base, real) : NULL;
}

struct sr_error *overlay_put(struct overlay *overlay, const char *name,
			     const struct overlay_entry *entry)
{
	g_autofree char *path = strlen(name) < PATH_MAX ? overlay_destination(overlay, name) : NULL;

	SR_TRY(interrupt_check());
	if (!path || strlen(path) >= PATH_MAX)
		return sr_error_new(SR_ERR_INPUT, "the path %.200s is too long, or its links loop",
				    name);
	if (streq(path, "/") || overlay_is_reserved(path))
		return NULL;

	g_autofree char *parent = g_path_get_dirname(path);
	struct guest_file *old = g_hash_table_lookup(overlay->by_path, path);

	SR_TRY(add_folders(overlay, parent));
	return old ? replace(overlay, old, entry) : overlay_append(overlay, path, entry);
}

struct sr_error *overlay_put_link(struct overlay *overlay, const char *guest, const char *target,
				  const char *origin)
{
	g_autoptr(GBytes) data = g_bytes_new(target, strlen(target));

	return overlay_put(overlay, guest,
			   &(struct overlay_entry){ GUEST_SYMLINK, 0777, data, origin });
}
