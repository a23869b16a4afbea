// SPDX-License-Identifier: GPL-2.0-or-later
// Each word of a script is tried as a command of the host's and as a file near the script, and
// what is found is read in the same way. To bring too much costs only time, and too little shows
// as the shell's "not found".
#include "run/userland.h"

#include <sys/stat.h>

#include "abi/shm.h"
#include "abi/test.h"
#include "run/binary.h"
#include "run/inputs.h"
#include "run/libraries.h"
#include "run/overlay_private.h"
#include "util/file.h"
#include "util/proc.h"
#include "util/term.h"

#define WORD "[\\w.+/-]+"
#define SHOWN_FILES 8

struct search {
	struct overlay *files;
	char *home; // the program's folder
	char *root; // of its test suite, or else @home: no file outside it is taken
	bool in_suite;
	GPtrArray *taken; // the files from under @root, relative to it
};

static const char *const command_folders[] = { "/usr/sbin", "/usr/bin", "/sbin", "/bin", NULL };
static const char *const shells[] = { "sh", "bash", "dash", NULL };
// Commands that a shell has built in, and those that cannot work without folders of their own.
static const char left_out[] =
	"^(echo|printf|test|true|false|kill|pwd|python.*|perl.*|make|cc|gcc|clang|git|man|sudo)$";

static struct sr_error *add_needs(struct search *search, GBytes *bytes, const char *host);

static bool holds(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

// The top of the kernel's selftests or of LTP, as source or as installed, if @dir is under one.
static char *suite_root(const char *dir)
{
	if (holds(dir, "kselftest_harness.h") || holds(dir, "kselftest-list.txt") ||
	    (holds(dir, "runtest") && holds(dir, "testcases")))
		return g_strdup(dir);

	g_autofree char *parent = g_path_get_dirname(dir);

	return streq(parent, dir) ? NULL : suite_root(parent);
}

// A file is read only if it is not in the guest yet, which also ends every cycle.
static struct sr_error *add_file(struct search *search, const char *host, const char *guest)
{
	g_autoptr(GBytes) bytes = NULL;
	struct stat st;

	if (overlay_find(search->files, guest) || stat(host, &st))
		return NULL;
	SR_TRY(file_read(host, PROGRAM_MAX_BYTES, &bytes));
	SR_TRY(overlay_put(search->files, guest,
			   &(struct overlay_entry){ GUEST_FILE, st.st_mode & 0777, bytes, host }));
	return sr_error_wrap(add_needs(search, bytes, host), "%s", host);
}

// @word is a command's name, or its path in one of the usual folders.
static struct sr_error *add_command(struct search *search, const char *word)
{
	g_autofree char *name = g_path_get_basename(word), *dir = g_path_get_dirname(word);
	bool by_path = g_strv_contains(command_folders, dir);

	if (!by_path && (strchr(word, '/') || g_regex_match_simple(left_out, name, 0, 0)))
		return NULL;
	for (const char *const *folder = command_folders; *folder; folder++) {
		g_autofree char *host = g_build_filename(*folder, name, NULL);

		if (!g_file_test(host, G_FILE_TEST_IS_REGULAR) ||
		    !g_file_test(host, G_FILE_TEST_IS_EXECUTABLE))
			continue;
		SR_TRY(add_file(search, host, host));
		return by_path && !overlay_find(search->files, word)
			       ? overlay_put_link(search->files, word, host, NULL)
			       : NULL;
	}
	return NULL;
}

static const char *under_root(const struct search *search, const char *path)
{
	size_t len = strlen(search->root);

	return path && !strncmp(path, search->root, len) && path[len] == '/' ? path + len + 1
									     : NULL;
}

// Neither a link nor ".." leads out of the root, and hidden files stay where they are.
static struct sr_error *add_neighbour(struct search *search, const char *dir, const char *name,
				      const char *guest_dir)
{
	g_autofree char *host = g_canonicalize_filename(name, dir);
	g_autofree char *real = realpath(host, NULL);
	const char *relative = under_root(search, host), *target = under_root(search, real);

	if (!relative || !target || *target == '.' || strstr(target, "/.") ||
	    !g_file_test(real, G_FILE_TEST_IS_REGULAR))
		return NULL;

	g_autofree char *guest = guest_dir ? g_build_filename(guest_dir, name, NULL)
					   : g_build_filename(SECT_TEST_FOLDER, relative, NULL);

	if (!overlay_find(search->files, guest))
		g_ptr_array_add(search->taken, g_strdup(relative));
	return add_file(search, host, guest);
}

// In "$(dirname $0)/../lib.sh" the word is "/../lib.sh", and in "$top/lib.sh" it is "top/lib.sh".
static struct sr_error *add_named_file(struct search *search, const char *dir, const char *word)
{
	const char *slash = strchr(word, '/');

	if (*word != '/')
		SR_TRY(add_neighbour(search, dir, word, NULL));
	if (slash && slash[1] && slash[1] != '/')
		SR_TRY(add_neighbour(search, dir, slash + 1, NULL));
	if (slash || !search->in_suite)
		return NULL;

	// LTP's shell library and its helpers are expected in PATH.
	g_autofree char *library = g_build_filename(search->root, "testcases", "lib", NULL);

	return add_neighbour(search, library, word, "/usr/bin");
}

// The first group of each match of @pattern, once.
static GPtrArray *find_words(GBytes *bytes, const char *pattern)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GMatchInfo) match = NULL;

	g_regex_match_full(regex, g_bytes_get_data(bytes, NULL) ?: "",
			   (gssize)g_bytes_get_size(bytes), 0, 0, &match, NULL);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *word = g_match_info_fetch(match, 1);

		if (word && *word && !g_hash_table_contains(seen, word)) {
			g_hash_table_add(seen, word);
			g_ptr_array_add(words, g_steal_pointer(&word));
		}
	}
	return words;
}

static struct sr_error *add_script_needs(struct search *search, GBytes *bytes, const char *dir)
{
	g_autoptr(GPtrArray) words = find_words(bytes, "(?:^|[ \\t])#(?!!).*|(" WORD ")");
	bool is_ours = streq(dir, search->root) || under_root(search, dir);

	ptr_array_each(char, word, words) {
		SR_TRY(add_command(search, word));
		if (is_ours)
			SR_TRY(add_named_file(search, dir, word));
		if (is_ours && !streq(dir, search->home))
			SR_TRY(add_named_file(search, search->home, word));
	}
	return NULL;
}

// The interpreter that a script's first line names, by itself or through env.
static char *interpreter_name(GBytes *bytes)
{
	g_autoptr(GPtrArray) words = find_words(
		bytes, "\\A#![ \\t]*(?:\\S*/env[ \\t]+(?:-S[ \\t]+)?|\\S*/)([^\\s/]+)(?:\\s|\\z)");

	return words->len ? g_strdup(words->pdata[0]) : NULL;
}

static struct sr_error *add_needs(struct search *search, GBytes *bytes, const char *host)
{
	g_autofree char *dir = g_path_get_dirname(host), *interpreter = interpreter_name(bytes);

	if (binary_is_elf(bytes))
		return libraries_add(search->files, bytes, dir, NULL);
	if (interpreter ? g_strv_contains(shells, interpreter) : g_str_has_suffix(host, ".sh"))
		return add_script_needs(search, bytes, dir);
	return NULL;
}

// In C, a command is the first word of a string, or follows a shell's operator inside one.
static struct sr_error *add_shell_commands(struct search *search, GBytes *source)
{
	g_autoptr(GPtrArray) calls = find_words(source, "(\\b(system|popen) ?\\(|\"/bin/sh\")");
	g_autoptr(GPtrArray) strings = find_words(source, "\"((?:[^\"\\\\\\n]++|\\\\.)*+)\"");

	if (!calls->len)
		return NULL;
	SR_TRY(add_command(search, "/bin/sh"));
	ptr_array_each(char, string, strings) {
		g_autoptr(GBytes) text = g_bytes_new(string, strlen(string));
		g_autoptr(GPtrArray) words = find_words(text, "(?:^|[;|&(] *)(" WORD ")");

		ptr_array_each(char, word, words)
			SR_TRY(add_command(search, word));
	}
	return NULL;
}

// A suite's binary names its helpers and data files in its strings.
static struct sr_error *add_binary_neighbours(struct search *search, GBytes *binary)
{
	g_autoptr(GPtrArray) words = find_words(binary, "\\x00(" WORD ")(?=\\x00)");

	ptr_array_each(char, word, words)
		if (!g_str_has_suffix(word, ".c") && !g_str_has_suffix(word, ".h"))
			SR_TRY(add_neighbour(search, search->home, word, NULL));
	return NULL;
}

// The program runs under its own name in its own folder, and not as SECT_PROGRAM_PATH.
static struct sr_error *move_into_folder(struct search *search, struct program *program,
					 const char *guest)
{
	g_autoptr(GBytes) target = g_bytes_new(guest, strlen(guest));

	program_add_file(program, SECT_TEST_LINK, GUEST_SYMLINK, 0777, target);
	if (program->kind != PROGRAM_SCRIPT)
		return overlay_put_link(search->files, guest, SECT_PROGRAM_PATH, NULL);
	return overlay_put(search->files, guest,
			   &(struct overlay_entry){ GUEST_FILE, 0755, program->binary });
}

static void note_taken(const struct search *search)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(search->taken->len, SHOWN_FILES); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       (char *)search->taken->pdata[i]);
	if (search->taken->len > SHOWN_FILES)
		g_string_append_printf(list, " and %u more", search->taken->len - SHOWN_FILES);
	if (list->len)
		term_note("copying what the program names in %s: %s", search->root, list->str);
}

static struct sr_error *add_program_needs(struct search *search, const struct program *program,
					  const char *const *library_folders)
{
	g_autofree char *interpreter = interpreter_name(program->binary);

	if (program->kind == PROGRAM_SCRIPT) {
		if (interpreter && g_strv_contains(shells, interpreter))
			return add_script_needs(search, program->binary, search->home);
		return NULL;
	}
	SR_TRY(libraries_add(search->files, program->binary, search->home, library_folders));
	if (program->kind == PROGRAM_C)
		SR_TRY(add_shell_commands(search, program->source));
	return search->in_suite ? add_binary_neighbours(search, program->binary) : NULL;
}

struct sr_error *userland_add(struct program *program, const char *path,
			      const char *const *library_folders)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *home = realpath(dir, NULL) ?: g_strdup(dir);
	g_autofree char *suite = suite_root(home);
	g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(overlay) files = overlay_new(program);
	struct search search = { files, home, suite ?: home, suite, taken };
	g_autofree char *guest =
		g_build_filename(SECT_TEST_FOLDER, home + strlen(search.root), program->name, NULL);

	if (suite || program->kind == PROGRAM_SCRIPT)
		SR_TRY(move_into_folder(&search, program, guest));
	SR_TRY(add_program_needs(&search, program, library_folders));
	note_taken(&search);
	program_fit_memory(program);
	return NULL;
}

bool userland_is_test(const struct program *program)
{
	ptr_array_each(const struct guest_file, file, program->files)
		if (streq(file->path, SECT_TEST_LINK))
			return true;
	return program->kind == PROGRAM_SCRIPT;
}
