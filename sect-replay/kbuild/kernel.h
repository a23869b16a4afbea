// SPDX-License-Identifier: GPL-2.0-or-later
// Guest kernels, built once and cached. An id never changes its contents.
#pragma once

#include "kbuild/spec.h"

/** Added to a module's path, it names the copy without DWARF that the guest loads. */
#define KERNEL_MODULE_STRIPPED ".stripped"

struct kernel_module {
	char *name; // as the kernel knows it
	char *path; // of its .ko file, with DWARF
};

/** Read-only. Paths are absolute. Strings are not NULL unless that is stated. */
typedef struct kernel {
	char *id; // 16 hex digits, from the source, config, patches, modules, compiler and hook
	char *dir; // its cache folder; others may keep things in subfolders, such as snapshots/
	char *image; // a stripped vmlinux, which QEMU boots through PVH
	char *vmlinux; // with DWARF, whose paths are relative to @source_dir
	char *source_dir; // every file that was compiled or included, patches and hook in place
	char *config; // the whole .config
	char *gdb_script; // the kernel's vmlinux-gdb.py, which defines the lx- commands
	char *version; // such as "6.12.57"
	char *commit; // HEAD of a git tree, which may have had uncommitted changes; or NULL
	char *compiler; // the first line of its --version
	char *build_id; // in hex
	char *hook; // the digest of the hook, flags and config that sect-replay added
	char **config_changes; // a line for each option of the user's that did not survive
	GPtrArray *modules; // struct kernel_module, in the order to load them
	char *base_id; // of the kernel that they were built against; NULL without modules
	struct kernel *base; // that kernel, whose snapshots serve this one, if it is cached
	struct kernel_spec *spec; // builds this kernel again; its source_digest is set
	bool has_sched_ext; // without it, it has one CPU, and takes no modules and no marked
			    // threads
	bool fresh; // the call that returned it had to build it
	bool imported; // someone else built it, so @spec is no more trusted than a trace's
} kernel;

struct kernel *kernel_ref(struct kernel *kernel);
/** Accepts NULL. */
void kernel_unref(struct kernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel, kernel_unref)

/**
 * The kernel that @spec describes, built if it is not cached or is damaged. Building runs code
 * from @spec: for one that came from a trace, go through cli/kernel_opts.h. A bad source or a
 * patch that does not apply is SR_ERR_INPUT; code that does not build is SR_ERR_INCONCLUSIVE.
 */
struct sr_error *kernel_get(const struct kernel_spec *spec, struct kernel **ret);
/**
 * The cached kernel for @spec if it is known without reading the source, or NULL. Nothing of @spec
 * is run or stored.
 */
struct kernel *kernel_find(const struct kernel_spec *spec);
/** A cached kernel that this sect-replay can run. @id is any text; a unique prefix will do. */
struct sr_error *kernel_open(const char *id, struct kernel **ret);
/** As kernel_open(), but it may have been built for another version of sect-replay. */
struct sr_error *kernel_open_any(const char *id, struct kernel **ret);
/** Whether this sect-replay can run it. */
bool kernel_is_current(const struct kernel *kernel);

/** The one id in the cache that starts with @prefix. That kernel may be damaged. */
struct sr_error *kernel_expand_id(const char *prefix, char **ret);
/** The id of what @spec, which has its source_digest, builds with @compiler and @hook. */
char *kernel_compute_id(const struct kernel_spec *spec, const char *compiler, const char *hook);
