// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/git.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kbuild/manifest.h"
#include "util/file.h"
#include "util/interrupt.h"

// A hook or an alias that runs us sets these for its own repository.
static const char *const git_env[] = {
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C", NULL,
};

struct git_reader {
	struct proc *proc;
	FILE *stream;
};

bool git_is_repository(const char *dir)
{
	g_autofree char *dot_git = g_build_filename(dir, ".git", NULL);
	g_autofree char *objects = g_build_filename(dir, "objects", "pack", NULL);

	return g_file_test(dot_git, G_FILE_TEST_EXISTS) || g_file_test(objects, G_FILE_TEST_IS_DIR);
}

struct sr_error *git_run(const char *dir, const char *const *args, GString **ret)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "git", "-C", dir, "-c", "core.fsmonitor=false", NULL);
	g_strv_builder_addv(builder, (const char **)args);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	const struct proc_opts opts = {
		.argv = (const char *const *)argv,
		.package = "git",
		.env = git_env,
	};
	g_auto(proc_result) result = { 0 };

	SR_TRY(proc_run(&opts, &result));
	if (result.status)
		return sr_error_new(SR_ERR_INPUT, "git failed in %s: %s", dir,
				    g_strchomp(result.err->str));
	*ret = g_steal_pointer(&result.out);
	return NULL;
}

struct sr_error *git_line(const char *dir, const char *const *args, char **ret)
{
	g_autoptr(GString) out = NULL;

	SR_TRY(git_run(dir, args, &out));
	*ret = g_strndup(out->str, strcspn(out->str, "\n"));
	return NULL;
}

struct sr_error *git_resolve(const char *dir, const char *rev, char **ret)
{
	g_autofree char *commit = g_strconcat(rev, "^{commit}", NULL);

	return sr_error_wrap(
		git_line(dir, STRV("rev-parse", "--verify", "--end-of-options", commit), ret),
		"cannot find the commit '%s'", rev);
}

struct sr_error *git_list_commit(const char *dir, const char *commit, GHashTable **ret)
{
	g_autoptr(GString) out = NULL;
	g_autoptr(GHashTable) files = manifest_new();

	SR_TRY(git_run(dir, STRV("ls-tree", "-r", "-z", "--full-tree", commit), &out));
	for (char *line = out->str; line < out->str + out->len; line += strlen(line) + 1) {
		// "100644 blob HASH\tPATH"; a submodule is a "commit".
		const char *blob = strchr(line, ' '), *tab = strchr(line, '\t');
		struct manifest_entry entry = { .kind = ENTRY_FILE };

		if (!blob || !tab || !g_str_has_prefix(blob, " blob "))
			continue;
		blob += strlen(" blob ");
		if (tab - blob != BLOB_HASH_LEN)
			return sr_error_new(SR_ERR_INPUT, "%s is not a SHA-1 repository", dir);
		memcpy(entry.hash, blob, BLOB_HASH_LEN);
		if (g_str_has_prefix(line, "120000"))
			entry.kind = ENTRY_LINK;
		else if (g_str_has_prefix(line, "100755"))
			entry.kind = ENTRY_PROGRAM;
		manifest_put(files, tab + 1, &entry);
	}
	*ret = g_steal_pointer(&files);
	return NULL;
}

// The kernel's .gitignore files know what a build leaves. At the top we overrule them: Debian's
// ignores everything there, and a trace or a patch that lies there is no part of the source.
#define LIST_FILES                                                                        \
	"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=/*",   \
		"--exclude=!/[A-Za-z]*/", "--exclude=!/Makefile", "--exclude=!/Kbuild",   \
		"--exclude=!/Kconfig", "--exclude=!/MAINTAINERS", "--exclude=!/CREDITS",  \
		"--exclude=!/COPYING", "--exclude=!/README", "--exclude=!/localversion*", \
		"--exclude=!.gitignore", "--exclude=!/.mailmap", "--exclude=*.sect",      \
		"--exclude=*.orig", "--exclude=*.rej"

struct sr_error *git_list_files(const char *dir, GString **ret)
{
	if (git_is_repository(dir))
		return git_run(dir, STRV(LIST_FILES), ret);

	g_autoptr(temp_dir) empty = NULL;
	g_autoptr(GString) said = NULL;

	SR_TRY(temp_dir_create(NULL, &empty));
	SR_TRY(git_run(empty->path, STRV("init", "-q", "--bare", "--template="), &said));
	return git_run(dir,
		       STRV("-c", "core.excludesFile=/dev/null", "--git-dir", empty->path,
			    "--work-tree=.", LIST_FILES),
		       ret);
}

struct sr_error *git_reader_create(const char *dir, struct git_reader **ret)
{
	g_autoptr(git_reader) reader = g_new0(struct git_reader, 1);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sr_error_errno("cannot connect to git");
	reader->stream = fdopen(ends[0], "r");

	const struct proc_fd fds[] = { { ends[1], STDIN_FILENO }, { ends[1], STDOUT_FILENO } };
	const struct proc_opts opts = {
		.argv = STRV("git", "-C", dir, "cat-file", "--batch"),
		.package = "git",
		.env = git_env,
		.fds = fds,
		.n_fds = G_N_ELEMENTS(fds),
	};
	struct sr_error *err = proc_spawn(&opts, &reader->proc);

	close(ends[1]);
	if (!err)
		*ret = g_steal_pointer(&reader);
	return err;
}

void git_reader_destroy(struct git_reader *reader)
{
	if (!reader)
		return;
	proc_destroy(reader->proc);
	if (reader->stream)
		fclose(reader->stream);
	g_free(reader);
}

struct sr_error *git_reader_read(struct git_reader *reader, const char *hash, GBytes **ret)
{
	g_autofree char *request = g_strconcat(hash, "\n", NULL);
	char header[128];
	const char *size;

	// The answer is "HASH blob SIZE\n", the contents and a newline.
	if (send(fileno(reader->stream), request, strlen(request), MSG_NOSIGNAL) > 0 &&
	    fgets(header, sizeof(header), reader->stream) && (size = strstr(header, " blob "))) {
		size_t len = g_ascii_strtoull(size + strlen(" blob "), NULL, 10);
		g_autofree char *data = g_malloc(len + 1);

		if (fread(data, 1, len + 1, reader->stream) == len + 1) {
			data[len] = '\0';
			*ret = g_bytes_new_take(g_steal_pointer(&data), len);
			return NULL;
		}
	}
	SR_TRY(interrupt_check());
	return sr_error_new(SR_ERR_INPUT, "git cannot read the object %s", hash);
}
