// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/interrupt.h"

#define TEMP_PREFIX "sect-tmp-held-"

static struct sr_error *input_errno(const char *verb, const char *path)
{
	return sr_error_new(SR_ERR_INPUT, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

static struct sr_error *read_all(int fd, const char *path, size_t max_bytes, GString *data)
{
	for (;;) {
		char block[65536];
		ssize_t n = read(fd, block, sizeof(block));

		if (n == 0)
			return NULL;
		if (n < 0 && errno == EINTR)
			SR_TRY(interrupt_check());
		else if (n < 0)
			return input_errno("read", path);
		else if ((size_t)n > max_bytes - data->len)
			return sr_error_new(SR_ERR_INPUT,
					    "%s is larger than the limit of %zu bytes", path,
					    max_bytes);
		else
			g_string_append_len(data, block, n);
	}
}

static GHashTable *files_read; // by file_identity()
G_LOCK_DEFINE_STATIC(files_read);

// With its time of change, since the inode of a file that was removed may be used again.
static char *file_identity(const struct stat *st)
{
	return g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)st->st_dev, (uintmax_t)st->st_ino,
			       (intmax_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec);
}

static void note_read(int fd)
{
	struct stat st;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		return;
	G_LOCK(files_read);
	files_read = files_read ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_add(files_read, file_identity(&st));
	G_UNLOCK(files_read);
}

bool file_was_read(const char *path)
{
	struct stat st;
	g_autofree char *identity = stat(path, &st) ? NULL : file_identity(&st);

	G_LOCK(files_read);

	bool known = identity && files_read && g_hash_table_contains(files_read, identity);

	G_UNLOCK(files_read);
	return known;
}

struct sr_error *file_read(const char *path, size_t max_bytes, GBytes **ret)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return input_errno("read", path);

	g_autoptr(GString) data = g_string_new(NULL);
	struct sr_error *err = read_all(fd, path, max_bytes, data);

	note_read(fd);
	close(fd);
	if (!err)
		*ret = g_string_free_to_bytes(g_steal_pointer(&data));
	return err;
}

int file_in_memory(const void *data, size_t len)
{
	int fd = memfd_create("sect-replay", MFD_CLOEXEC);

	if (fd < 0 || !len || pwrite(fd, data, len, 0) == (ssize_t)len)
		return fd;
	close(fd);
	return -1;
}

static bool is_special(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode);
}

// A rename would replace /dev/null or a FIFO with a regular file.
static struct sr_error *write_special(const char *path, const void *data, size_t len)
{
	FILE *file = fopen(path, "we");
	if (!file)
		return sr_error_errno("cannot write %s", path);

	bool whole = fwrite(data, 1, len, file) == len;

	return fclose(file) == 0 && whole ? NULL : sr_error_errno("cannot write %s", path);
}

struct sr_error *file_write(const char *path, const void *data, size_t len)
{
	GError *gerr = NULL;

	if (is_special(path))
		return write_special(path, data, len);
	if (g_file_set_contents_full(path, data ? data : "", (gssize)len,
				     G_FILE_SET_CONTENTS_CONSISTENT, 0666, &gerr))
		return NULL;
	return sr_error_wrap(sr_error_from_glib(SR_ERR_SYSTEM, gerr), "cannot write %s", path);
}

struct sr_error *file_check_writable(const char *path)
{
	g_autofree char *dir = g_path_get_dirname(path);

	if (!*path)
		return sr_error_new(SR_ERR_INPUT, "the output file's name is empty");
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return sr_error_new(SR_ERR_INPUT, "cannot write %s: it is a folder", path);
	if (!is_special(path) && access(dir, W_OK | X_OK))
		return input_errno("write", path);
	return NULL;
}

struct sr_error *file_check_dir_writable(const char *dir)
{
	return access(dir, W_OK | X_OK) ? input_errno("write in the folder", dir) : NULL;
}

struct sr_error *file_create_numbered(const char *stem, const char *suffix, char **ret)
{
	for (unsigned n = 1;; n++) {
		g_autofree char *path = n == 1 ? g_strconcat(stem, suffix, NULL)
					       : g_strdup_printf("%s.%u%s", stem, n, suffix);
		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

		if (fd >= 0) {
			close(fd);
			*ret = g_steal_pointer(&path);
			return NULL;
		}
		if (errno != EEXIST)
			return sr_error_errno("cannot write %s", path);
	}
}

struct sr_error *file_make_numbered_dir(const char *stem, char **ret)
{
	for (unsigned n = 1;; n++) {
		g_autofree char *path = n == 1 ? g_strdup(stem) : g_strdup_printf("%s.%u", stem, n);

		if (mkdir(path, 0777) == 0) {
			*ret = g_steal_pointer(&path);
			return NULL;
		}
		if (errno != EEXIST)
			return sr_error_errno("cannot create %s", path);
	}
}

char *file_stem(const char *path)
{
	char *stem = g_path_get_basename(path);
	char *dot = strrchr(stem, '.');

	if (dot && dot != stem)
		*dot = '\0';
	return stem;
}

bool file_is_same(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

struct sr_error *file_make_dir(const char *path)
{
	return g_mkdir_with_parents(path, 0777) ? sr_error_errno("cannot create %s", path) : NULL;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	return remove(path) && errno != ENOENT;
}

struct sr_error *file_remove_tree(const char *path)
{
	if (nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
		return sr_error_errno("cannot remove %s", path);
	return NULL;
}

// A descriptor that holds the lock on the folder @path; or -1, with the cause in errno.
static int hold_dir(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

// A temporary folder that no one holds is one that a killed command left.
static void sweep_temp_dirs(const char *parent)
{
	g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		if (!g_pattern_match_simple(TEMP_PREFIX "??????", name))
			continue;

		g_autofree char *path = g_build_filename(parent, name, NULL);
		int fd = hold_dir(path);
		struct stat st;

		if (fd < 0)
			continue;
		if (fstat(fd, &st) == 0 && st.st_uid == geteuid())
			sr_error_free(file_remove_tree(path));
		close(fd);
	}
}

struct sr_error *temp_dir_create(const char *parent, struct temp_dir **ret)
{
	if (!parent)
		parent = g_get_tmp_dir();
	sweep_temp_dirs(parent);
	for (;;) {
		g_autofree char *path = g_build_filename(parent, TEMP_PREFIX "XXXXXX", NULL);
		if (!g_mkdtemp(path))
			return sr_error_errno("cannot create a folder in %s", parent);

		// Another command may sweep it away first. Where locks do not work, none sweeps.
		int fd = hold_dir(path);

		if ((fd >= 0 || errno != EWOULDBLOCK) && access(path, F_OK) == 0) {
			*ret = g_new(struct temp_dir, 1);
			**ret = (struct temp_dir){ g_steal_pointer(&path), fd };
			return NULL;
		}
		if (fd >= 0)
			close(fd);
	}
}

void temp_dir_destroy(struct temp_dir *dir)
{
	if (!dir)
		return;
	sr_error_free(file_remove_tree(dir->path));
	if (dir->lock_fd >= 0)
		close(dir->lock_fd);
	g_free(dir->path);
	g_free(dir);
}

char *file_cache_path(const char *name)
{
	g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "sect-replay", name, NULL);

	return g_canonicalize_filename(path, NULL);
}
