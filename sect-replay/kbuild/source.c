// SPDX-License-Identifier: GPL-2.0-or-later
// A tarball is unpacked once, into sources/DIGEST/linux. Under memo/ we remember each tarball's
// digest, and the hashes of the files in each of the user's folders.
#include "kbuild/source.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/git.h"
#include "util/interrupt.h"
#include "util/term.h"

#define DEFAULT_TARBALL "/usr/src/linux-source-6.12.tar.xz"
#define UNPACKED_GIB 2

struct sr_error *source_find_default(char **ret)
{
	const char *best = access(DEFAULT_TARBALL, F_OK) == 0 ? DEFAULT_TARBALL : NULL;
	glob_t found = { 0 };

	if (!best && glob("/usr/src/linux-source-*.tar.xz", 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (strverscmp(found.gl_pathv[i], best ?: DEFAULT_TARBALL) > 0)
				best = found.gl_pathv[i];
	*ret = g_strdup(best);
	globfree(&found);
	if (*ret)
		return NULL;
	return sr_error_new(SR_ERR_SYSTEM,
			    "no kernel source: " DEFAULT_TARBALL " is missing\n"
			    "hint: install the package linux-source-6.12, or give --source");
}

static struct sr_error *find_path(const struct kernel_spec *spec, char **ret)
{
	if (!spec->source)
		return source_find_default(ret);
	*ret = g_strdup(spec->source);
	return NULL;
}

bool source_is_tarball(const struct kernel_spec *spec)
{
	return !spec->source || !g_file_test(spec->source, G_FILE_TEST_IS_DIR);
}

// Not by inode or ctime: installing the same package again must not cost another unpacking.
static char *tarball_memo(const char *path)
{
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return NULL;

	g_autofree char *key = g_strdup_printf("%s %jd %jd.%ld", path, (intmax_t)st.st_size,
					       (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);

	return cache_memo_path(key);
}

char *source_known_digest(const struct kernel_spec *spec)
{
	if (spec->source_digest)
		return digest_is_hex(spec->source_digest) ? g_strdup(spec->source_digest) : NULL;

	g_autofree char *path = NULL, *digest = NULL;
	g_autoptr(sr_error) err = find_path(spec, &path);
	g_autofree char *memo = err ? NULL : tarball_memo(path);

	if (memo && g_file_get_contents(memo, &digest, NULL, NULL) && digest_is_hex(digest))
		return g_steal_pointer(&digest);
	return NULL;
}

bool source_parse_version(const char *makefile, struct linux_version *ret)
{
	g_autoptr(GRegex) regex =
		g_regex_new("^VERSION *= *(\\d{1,4})\\s+^PATCHLEVEL *= *(\\d{1,4})",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, makefile, 0, &match))
		return false;

	g_auto(GStrv) parts = g_match_info_fetch_all(match);

	ret->major = g_ascii_strtoull(parts[1], NULL, 10);
	ret->minor = g_ascii_strtoull(parts[2], NULL, 10);
	return true;
}

bool source_version_is_supported(struct linux_version version)
{
	return version.major > 5 || (version.major == 5 && version.minor >= 10);
}

bool source_has_sched_ext(const struct source *source)
{
	return g_hash_table_contains(source->files, "include/linux/sched/ext.h");
}

// What is wrong with a tree may be wrong at one commit only, and `git bisect run` must skip that.
static struct sr_error *check_makefile(const char *makefile, bool is_linux,
				       struct linux_version *ret)
{
	if (!makefile || !source_parse_version(makefile, ret))
		return sr_error_new(
			makefile && is_linux ? SR_ERR_INCONCLUSIVE : SR_ERR_INPUT,
			"not a Linux source tree: no Makefile at its top states a version");
	if (!source_version_is_supported(*ret))
		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "Linux %u.%u is too old: sect-replay needs " SOURCE_OLDEST
				    " or later",
				    ret->major, ret->minor);
	return NULL;
}

struct sr_error *source_version(struct source *source, struct linux_version *ret)
{
	g_autofree char *makefile = NULL;

	if (g_hash_table_contains(source->files, "Makefile"))
		SR_TRY(source_read_text(source, "Makefile", &makefile));
	return check_makefile(makefile, g_hash_table_contains(source->files, "Kconfig"), ret);
}

// Before the scan, which would take long over a wrong folder such as $HOME.
static struct sr_error *check_folder(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, "Makefile", NULL), *makefile = NULL;
	g_autofree char *kconfig = g_build_filename(dir, "Kconfig", NULL);
	struct linux_version version;

	g_file_get_contents(path, &makefile, NULL, NULL);
	return check_makefile(makefile,
			      git_is_repository(dir) && g_file_test(kconfig, G_FILE_TEST_EXISTS),
			      &version);
}

static bool changed_just_now(const char *path)
{
	struct stat st;

	return lstat(path, &st) || st.st_ctime + 2 > time(NULL);
}

// @live says that someone may be editing there. A second edit within one tick of the file
// system's clock leaves the stamp as it was, so a fresh stamp is then not kept.
static struct sr_error *scan(struct source *source, const char *dir, const char *memo, bool live)
{
	g_autoptr(GHashTable) known = manifest_load(memo);
	g_autoptr(GString) paths = NULL;
	bool learnt = false;

	SR_TRY(check_folder(dir));
	SR_TRY(git_list_files(dir, &paths));
	g_hash_table_remove_all(source->files);
	for (char *path = paths->str; path < paths->str + paths->len; path += strlen(path) + 1) {
		g_autofree char *full = g_build_filename(dir, path, NULL);
		const struct manifest_entry *old = g_hash_table_lookup(known, path);
		struct manifest_entry entry;

		SR_TRY(interrupt_check());
		SR_TRY(manifest_examine(full, old, &entry));
		if (!entry.kind)
			continue;
		if (!old || old->stamp != entry.stamp) {
			term_progress("reading the kernel's source: %u files",
				      g_hash_table_size(source->files));
			learnt = true;
			if (live && changed_just_now(full))
				entry.stamp = 0;
		}
		manifest_put(source->files, path, &entry);
	}
	g_free(source->dir);
	g_free(source->digest);
	source->dir = g_strdup(dir);
	source->digest = manifest_digest(source->files, NULL);
	return learnt ? manifest_save(source->files, memo) : NULL;
}

static struct sr_error *open_folder(struct source *source, const char *dir)
{
	g_autofree char *memo = cache_memo_path(dir);

	SR_TRY(cache_make_dirs());
	SR_TRY(scan(source, dir, memo, true));
	if (!git_is_repository(dir))
		return NULL;

	// A repository may have no commit yet.
	g_autoptr(GHashTable) committed = NULL;
	g_autoptr(sr_error) err = git_resolve(dir, "HEAD", &source->head)
					  ?: git_list_commit(dir, source->head, &committed);
	g_autofree char *digest = err ? NULL : manifest_digest(committed, NULL);

	source->pristine = streq(digest, source->digest);
	return interrupt_check();
}

static struct sr_error *open_commit(struct source *source, const char *dir, const char *rev)
{
	SR_TRY(git_resolve(dir, rev, &source->head));
	g_clear_pointer(&source->files, g_hash_table_unref);
	SR_TRY(git_list_commit(dir, source->head, &source->files));
	source->digest = manifest_digest(source->files, NULL);
	source->pristine = true;
	return git_reader_create(dir, &source->reader);
}

static char *unpacked_path(const char *digest)
{
	g_autofree char *name = g_build_filename(CACHE_SOURCES, digest, NULL);

	return file_cache_path(name);
}

bool source_is_unpacked(const struct kernel_spec *spec)
{
	g_autofree char *digest = source_known_digest(spec);
	g_autofree char *home = digest ? unpacked_path(digest) : NULL;

	return home && g_file_test(home, G_FILE_TEST_IS_DIR);
}

static struct sr_error *scan_unpacked(struct source *source, const char *home)
{
	g_autofree char *dir = g_build_filename(home, "linux", NULL);
	g_autofree char *memo = g_build_filename(home, "files", NULL);

	return scan(source, dir, memo, false);
}

// Most tarballs hold one folder, and some hold the tree itself.
static char *find_top(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	g_autofree char *first = listing ? g_strdup(g_dir_read_name(listing)) : NULL;

	return first && !g_dir_read_name(listing) ? g_build_filename(dir, first, NULL)
						  : g_strdup(dir);
}

static struct sr_error *extract(const char *tarball, const char *home)
{
	g_autofree char *raw = g_build_filename(home, "raw", NULL);
	g_autofree char *dir = g_build_filename(home, "linux", NULL);
	const struct proc_opts tar = {
		.argv = STRV("tar", "--no-same-owner", "-xf", tarball),
		.package = "tar",
		.cwd = raw,
		.env = STRV("XZ_OPT=-T0", "TAR_OPTIONS"),
		.tree = true,
	};

	term_note("unpacking %s", tarball);
	SR_TRY(file_make_dir(raw));
	SR_TRY(sr_error_wrap(proc_output(&tar, NULL), "cannot unpack it"));

	g_autofree char *top = find_top(raw);

	return rename(top, dir) ? sr_error_errno("cannot create %s", dir) : NULL;
}

// The top Makefile comes early in a tarball. If it is not found, unpacking will say what is wrong.
static struct sr_error *check_tarball(const char *tarball)
{
	const struct proc_opts tar = {
		.argv = STRV("tar", "-xOf", tarball, "--occurrence", "--wildcards",
			     "--no-wildcards-match-slash", "*/Makefile"),
		.package = "tar",
		.env = STRV("XZ_OPT=-T0", "TAR_OPTIONS"),
		.tree = true,
	};
	g_auto(proc_result) result = { 0 };
	struct linux_version version;

	SR_TRY(proc_run(&tar, &result));
	return source_parse_version(result.out->str, &version)
		       ? check_makefile(result.out->str, true, &version)
		       : NULL;
}

static struct sr_error *unpack(struct source *source, const char *tarball)
{
	g_autofree char *memo = tarball_memo(tarball);
	g_autoptr(temp_dir) work = NULL;

	if (access(tarball, R_OK))
		return sr_error_new(SR_ERR_INPUT,
				    "%s\nhint: --source names a tree or tarball on this machine",
				    g_strerror(errno));
	if (!memo)
		return sr_error_new(SR_ERR_INPUT, "it is neither a folder nor a tarball");
	SR_TRY(check_tarball(tarball));
	SR_TRY(cache_temp_dir(&work));
	SR_TRY(cache_require_space(work->path, UNPACKED_GIB));
	SR_TRY(extract(tarball, work->path));
	SR_TRY(scan_unpacked(source, work->path));

	g_autofree char *home = unpacked_path(source->digest);

	SR_TRY(file_remove_tree(home));
	if (rename(work->path, home))
		return sr_error_errno("cannot create %s", home);
	g_free(source->dir);
	source->dir = g_build_filename(home, "linux", NULL);
	return file_write(memo, source->digest, strlen(source->digest));
}

static bool reopen_unpacked(struct source *source, const struct kernel_spec *spec)
{
	g_autofree char *digest = source_known_digest(spec);
	if (!digest)
		return false;

	g_autofree char *home = unpacked_path(digest);
	g_autoptr(sr_error) err = scan_unpacked(source, home);

	return !err && streq(digest, source->digest);
}

static struct sr_error *open_tarball(struct source *source, const struct kernel_spec *spec)
{
	const struct kernel_spec as_it_is = { .source = spec->source };
	g_autofree char *path = NULL;

	if (reopen_unpacked(source, spec) ||
	    (spec->source_digest && reopen_unpacked(source, &as_it_is)))
		return NULL;
	SR_TRY(interrupt_check());
	SR_TRY(find_path(spec, &path));
	return unpack(source, path);
}

struct source *source_new(void)
{
	struct source *source = g_new0(struct source, 1);

	source->files = manifest_new();
	source->edits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					      (GDestroyNotify)g_bytes_unref);
	return source;
}

struct sr_error *source_open(const struct kernel_spec *spec, struct source **ret)
{
	g_autoptr(source) opened = source_new();
	struct linux_version version;
	struct sr_error *err;

	if (source_is_tarball(spec))
		err = open_tarball(opened, spec);
	else if (spec->commit)
		err = open_commit(opened, spec->source, spec->commit);
	else
		err = open_folder(opened, spec->source);
	err = err ?: source_version(opened, &version);
	if (err && err->code == SR_ERR_INCONCLUSIVE && source_is_tarball(spec))
		err->code = SR_ERR_INPUT; // it has no other commit
	if (err && spec->source && err->code != SR_ERR_INTERRUPTED)
		return sr_error_wrap(err, "kernel source %s", spec->source);
	if (!err)
		*ret = g_steal_pointer(&opened);
	return err;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	g_clear_pointer(&source->files, g_hash_table_unref);
	g_hash_table_unref(source->edits);
	git_reader_destroy(source->reader);
	g_free(source->digest);
	g_free(source->head);
	g_free(source->dir);
	g_free(source);
}

struct sr_error *source_read(struct source *source, const char *path, GBytes **ret)
{
	const struct manifest_entry *entry = g_hash_table_lookup(source->files, path);
	GBytes *edited = g_hash_table_lookup(source->edits, path);

	if (!entry)
		return sr_error_new(SR_ERR_INPUT, "the kernel's source has no file %s", path);
	if (edited) {
		*ret = g_bytes_ref(edited);
		return NULL;
	}
	if (source->reader)
		return git_reader_read(source->reader, entry->hash, ret);

	g_autofree char *full = g_build_filename(source->dir, path, NULL);
	g_autoptr(GBytes) contents = NULL;
	struct manifest_entry now;

	SR_TRY(manifest_read(full, entry->kind, &contents));
	manifest_hash(contents, &now);
	if (!streq(now.hash, entry->hash))
		return sr_error_new(SR_ERR_INPUT, "%s changed while it was being copied; try again",
				    full);
	*ret = g_steal_pointer(&contents);
	return NULL;
}

struct sr_error *source_read_text(struct source *source, const char *path, char **ret)
{
	g_autoptr(GBytes) contents = NULL;

	SR_TRY(source_read(source, path, &contents));
	*ret = g_strndup(g_bytes_get_data(contents, NULL) ?: "", g_bytes_get_size(contents));
	return NULL;
}

void source_put(struct source *source, const char *path, enum entry_kind kind, GBytes *contents)
{
	struct manifest_entry entry = { .kind = kind };

	manifest_hash(contents, &entry);
	manifest_put(source->files, path, &entry);
	g_hash_table_insert(source->edits, g_strdup(path), g_bytes_ref(contents));
}
