// SPDX-License-Identifier: GPL-2.0-or-later
// A kernel's recipe: which source, whose config, which patches and modules.
#pragma once

#include "util/json.h"

struct kernel_patch {
	char *name; // for people: it does not count towards the kernel's id
	GBytes *text;
};

struct module_file {
	char *path; // "FOLDER/NAME", if module_source_check() passes
	GBytes *contents;
};

/** Every string is owned, and may be NULL. */
typedef struct kernel_spec {
	char *source; // an absolute path to a tree or tarball; NULL for the distribution's source
	char *commit; // with a git tree: this commit, and not the files that are checked out
	char *source_digest; // what the source must hash to; NULL takes it as it is today
	GBytes *config; // the user's config, or NULL
	GPtrArray *patches; // struct kernel_patch, in the order to apply; never NULL
	GPtrArray *module_files; // struct module_file: see module_source.h; never NULL
} kernel_spec;

/** The default kernel: the distribution's source, and nothing on top. */
struct kernel_spec *kernel_spec_new(void);
struct kernel_spec *kernel_spec_copy(const struct kernel_spec *spec);
void kernel_spec_free(struct kernel_spec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_spec, kernel_spec_free)

/** Use the tree or tarball at @path, at @commit if that is not NULL. Drops the patches. */
void kernel_spec_set_source(struct kernel_spec *spec, const char *path, const char *commit);
/** Put a patch on top. Takes its own reference to @text. */
void kernel_spec_add_patch(struct kernel_spec *spec, const char *name, GBytes *text);
struct sr_error *kernel_spec_add_patch_file(struct kernel_spec *spec, const char *path);
/** Takes its own reference to @contents. */
void kernel_spec_add_module_file(struct kernel_spec *spec, const char *path, GBytes *contents);
struct sr_error *kernel_spec_set_config_file(struct kernel_spec *spec, const char *path);

json_t *kernel_spec_to_json(const struct kernel_spec *spec);
struct sr_error *kernel_spec_from_json(const json_t *json, struct kernel_spec **ret);
