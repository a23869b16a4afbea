// SPDX-License-Identifier: GPL-2.0-or-later
// Build trees. Each stays in the cache and serves many kernels in turn: only the files whose
// contents differ are written, so make compiles only what a patch or a commit changed.
// All of this needs the cache's lock.
#pragma once

#include "kbuild/config.h"
#include "kbuild/source.h"
#include "kbuild/toolchain.h"

typedef struct tree {
	char *dir;
	const struct toolchain *tools;
} tree;

/** The folder that holds the trees. It may not exist yet. */
struct sr_error *tree_home(char **ret);

/** The tree that is closest to such a kernel, or a new one. @tools must outlive it. */
struct sr_error *tree_open(struct linux_version version, const struct config *user,
			   const struct toolchain *tools, struct tree **ret);
void tree_close(struct tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree, tree_close)

/** Make the tree's source files those of @source. */
struct sr_error *tree_sync(struct tree *tree, struct source *source);

/** Add the options that sect-replay needs of a kernel from @source to @config. */
struct sr_error *config_merge_required(struct config *config, const struct source *source);
/** Write .config: tinyconfig, our defaults, @user, then what we need. See config_changes(). */
struct sr_error *tree_configure(struct tree *tree, struct source *source, const struct config *user,
				char ***changes);
/** Make @targets, which end with NULL. Repairs what a killed build left. */
struct sr_error *tree_build(struct tree *tree, const char *const *targets);

/** Run the kernel's make in @dir with our flags and @words, showing the progress of the @what. */
struct sr_error *make_run(const struct toolchain *tools, const char *dir, const char *what,
			  const char *const *words);
