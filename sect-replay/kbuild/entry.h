// SPDX-License-Identifier: GPL-2.0-or-later
// One finished kernel in the cache: a folder that appears by a rename, and is checked when opened.
#pragma once

#include "kbuild/kernel.h"
#include "kbuild/tree.h"

#define ENTRY_ID_LEN 16

/** Where the kernel @id is or would be. @id must be hex digits. */
char *entry_path(const char *id);
/**
 * Open the kernel in @dir, whichever hook it has. Damage is an error. While it is open, no
 * entry_remove() takes it away.
 */
struct sr_error *entry_load(const char *dir, struct kernel **ret);
/** Note that @kernel was found again from @spec, whose source may lie elsewhere than before. */
void entry_update_recipe(struct kernel *kernel, const struct kernel_spec *spec, const char *commit);
/** Note that the kernel in @dir was built by someone else. */
struct sr_error *entry_mark_imported(const char *dir);

// The rest need the cache's lock.

/** Write kernel.json for the files in @dir, which are final. @facts gets their checksums. */
struct sr_error *entry_seal(const char *dir, json_t *facts);
/** Move the sealed folder @dir into the cache as @id, in place of a damaged one. */
struct sr_error *entry_install(const char *dir, const char *id);
/** Remove the kernel in @dir, unless a command has it open; @removed says which. */
struct sr_error *entry_remove(const char *dir, bool *removed);
/** Add to @source_dir each file of @tree_dir that the objects under its @folder were made from. */
struct sr_error *entry_keep_source(const char *tree_dir, const char *folder,
				   const char *source_dir);
/** Copy what @tree has built into the cache, as @id. @facts gets the version and build id. */
struct sr_error *entry_publish(const struct tree *tree, const char *id, json_t *facts);
