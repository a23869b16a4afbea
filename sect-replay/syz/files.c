// SPDX-License-Identifier: GPL-2.0-or-later
#include "syz/files.h"
#include "util/text.h"

struct sr_error *syz_read_program(const char *name, GBytes *bytes, struct syz_prog **ret)
{
	g_autoptr(text_reader) reader = NULL;
	g_autofree char *text = NULL;

	SR_TRY(text_open_bytes(name, bytes, 0, &reader));
	SR_TRY(text_read_all(reader, SYZ_MAX_TEXT_BYTES, &text));
	return sr_error_wrap(syz_prog_parse(text, strlen(text), ret), "%s", name);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct sr_error *syz_list_files(const char *dir, const char *suffix, GPtrArray **ret)
{
	GError *gerr = NULL;
	g_autoptr(GDir) listing = g_dir_open(dir, 0, &gerr);

	if (!listing)
		return sr_error_from_glib(SR_ERR_INPUT, gerr);
	*ret = g_ptr_array_new_with_free_func(g_free);
	for (const char *name; (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(dir, name, NULL);

		if (*name != '.' && g_str_has_suffix(name, suffix) &&
		    g_file_test(path, G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(*ret, g_steal_pointer(&path));
	}
	g_ptr_array_sort(*ret, compare_paths);
	return NULL;
}
