// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/libraries.h"

#include <gelf.h>

#include "run/binary.h"
#include "run/inputs.h"
#include "run/overlay_private.h"
#include "util/file.h"
#include "util/proc.h"

// The C library opens this one by itself, to unwind a thread that exits or is cancelled.
#define UNWINDER "libgcc_s.so.1"

typedef struct needs {
	bool is_library; // of x86-64
	char *loader; // or NULL
	GPtrArray *names, *folders; // from DT_NEEDED, and from DT_RUNPATH or DT_RPATH
} needs;

static void needs_clear(struct needs *needs)
{
	g_free(needs->loader);
	g_clear_pointer(&needs->names, g_ptr_array_unref);
	g_clear_pointer(&needs->folders, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(needs, needs_clear)

static void add_folders(GPtrArray *folders, const char *list, const char *origin)
{
	g_auto(GStrv) words = g_strsplit(list ?: "", ":", -1);

	for (char **word = words; *word; word++) {
		GString *folder = g_string_new(*word);

		g_string_replace(folder, "${ORIGIN}", origin, 0);
		g_string_replace(folder, "$ORIGIN", origin, 0);
		g_ptr_array_add(folders, g_string_free(folder, FALSE));
	}
}

static void read_dynamic(Elf *elf, Elf_Data *data, size_t strings, const char *origin,
			 struct needs *needs)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		const char *text = elf_strptr(elf, strings, entry.d_un.d_val);

		if (text && entry.d_tag == DT_NEEDED)
			g_ptr_array_add(needs->names, g_strdup(text));
		else if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
			add_folders(needs->folders, text, origin);
	}
}

static void read_needs(GBytes *bytes, const char *origin, struct needs *ret)
{
	size_t size;
	char *image = (char *)g_bytes_get_data(bytes, &size);
	GElf_Ehdr header;
	GElf_Shdr section;

	ret->names = g_ptr_array_new_with_free_func(g_free);
	ret->folders = g_ptr_array_new_with_free_func(g_free);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(image, size);

	if (elf && gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64 &&
	    gelf_getclass(elf) == ELFCLASS64) {
		ret->is_library = header.e_type == ET_DYN;
		for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
			if (gelf_getshdr(scn, &section) && section.sh_type == SHT_DYNAMIC)
				read_dynamic(elf, elf_getdata(scn, NULL), section.sh_link, origin,
					     ret);
		sr_error_free(binary_check(bytes, &ret->loader));
	}
	elf_end(elf);
}

// A line of ldconfig's is "\tlibc.so.6 (libc6,x86-64) => /lib/x86_64-linux-gnu/libc.so.6".
static void add_cached(void *table, const char *line)
{
	const char *name = line + strspn(line, "\t"), *arrow = strstr(line, " => ");
	g_autofree char *key = g_strndup(name, strcspn(name, " "));

	if (arrow && strstr(line, "x86-64") && !strstr(line, "hwcap") &&
	    !g_hash_table_contains(table, key))
		g_hash_table_insert(table, g_steal_pointer(&key), g_strdup(arrow + strlen(" => ")));
}

static const char *system_library(const char *name)
{
	static GHashTable *table;

	if (!table) {
		table = g_hash_table_new(g_str_hash, g_str_equal);
		sr_error_free(proc_output(&(struct proc_opts){ .argv = STRV("/sbin/ldconfig", "-p"),
							       .on_line = add_cached,
							       .context = table },
					  NULL));
	}
	return g_hash_table_lookup(table, name);
}

// Only a library is taken, so a binary cannot name some other file of the user's.
static bool try_library(const char *path, GBytes **ret)
{
	g_autoptr(GBytes) bytes = NULL;
	g_auto(needs) its = { 0 };

	if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;

	g_autoptr(sr_error) err = file_read(path, PROGRAM_MAX_BYTES, &bytes);

	if (err)
		return false;
	read_needs(bytes, "", &its);
	*ret = its.is_library ? g_steal_pointer(&bytes) : NULL;
	return *ret;
}

static char *find_library(const char *name, const GPtrArray *folders, GBytes **ret)
{
	if (strchr(name, '/'))
		return try_library(name, ret) ? g_strdup(name) : NULL;
	ptr_array_each(char, folder, folders) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (try_library(path, ret))
			return g_steal_pointer(&path);
	}
	return try_library(system_library(name), ret) ? g_strdup(system_library(name)) : NULL;
}

// Every library goes beside the C library, where the loader looks without being told to.
static struct sr_error *add_library(struct overlay *files, const char *name, GPtrArray *folders)
{
	g_autofree char *home = g_path_get_dirname(system_library("libc.so.6") ?: "/lib/libc.so.6");
	g_autofree char *guest = g_canonicalize_filename(name, home);
	g_autoptr(GBytes) bytes = NULL;

	if (overlay_find(files, guest))
		return NULL;

	g_autofree char *host = find_library(name, folders, &bytes);

	if (!host)
		return sr_error_new(SR_ERR_INPUT,
				    "it needs %s, which is not on this machine\n"
				    "hint: name its folder in LD_LIBRARY_PATH, or give --rootfs",
				    name);

	g_autofree char *origin = g_path_get_dirname(host);
	g_autoptr(GPtrArray) inherited = g_ptr_array_copy(folders, NULL, NULL);

	g_ptr_array_set_free_func(inherited, NULL);
	g_ptr_array_add(inherited, NULL);
	SR_TRY(overlay_put(files, guest, &(struct overlay_entry){ GUEST_FILE, 0755, bytes, host }));
	return libraries_add(files, bytes, origin, (const char *const *)inherited->pdata);
}

static bool mentions(GBytes *bytes, const char *word)
{
	return memmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), word, strlen(word));
}

struct sr_error *libraries_add(struct overlay *files, GBytes *bytes, const char *origin,
			       const char *const *folders)
{
	g_autoptr(GPtrArray) search = g_ptr_array_new_with_free_func(g_free);
	g_auto(needs) its = { 0 };

	read_needs(bytes, origin, &its);
	for (; folders && *folders; folders++)
		g_ptr_array_add(search, g_strdup(*folders));
	add_folders(search, g_getenv("LD_LIBRARY_PATH"), origin);
	g_ptr_array_extend_and_steal(search, g_steal_pointer(&its.folders));
	if (its.loader)
		SR_TRY(add_library(files, its.loader, search));
	// The loader answers to its own name too.
	ptr_array_each(char, name, its.names)
		if (!g_str_has_prefix(name, "ld-linux"))
			SR_TRY(add_library(files, name, search));
	if (its.loader && system_library(UNWINDER) && mentions(bytes, "pthread_create"))
		SR_TRY(add_library(files, UNWINDER, search));
	return NULL;
}
