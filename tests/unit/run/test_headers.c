// SPDX-License-Identifier: GPL-2.0-or-later
// A program's source, as a trace keeps it, compiles without the folder that it came from.
#include "run/compile.h"
#include "run/headers.h"
#include "run/inputs.h"
#include "unit.h"
#include "util/file.h"

#define MAIN                                                      \
	"#include \"once.h\"\n"                                   \
	"  # include \"sub dir/guarded.h\" // again, by once.h\n" \
	"#include \"once.h\"\n"                                   \
	"#include \"stdio.h\"\n"                                  \
	"#if 0\n#include \"secret.h\"\n#endif\n"                  \
	"_Static_assert(__LINE__ == 8, \"\");\n"                  \
	"int main(void) { return once + guarded + top + beside; }\n"

static void put(const struct temp_dir *dir, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(dir->path, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	assert_ok(file_make_dir(parent));
	assert_ok(file_write(path, text, strlen(text)));
}

static void the_kept_source_compiles_alone(void **state)
{
	g_autoptr(temp_dir) dir = NULL, elsewhere = NULL;
	g_autoptr(program) loaded = NULL;
	g_autoptr(GBytes) binary = NULL;

	assert_ok(temp_dir_create(NULL, &dir));
	assert_ok(temp_dir_create(NULL, &elsewhere));
	g_setenv("XDG_CACHE_HOME", elsewhere->path, true);
	put(dir, "main.c", MAIN);
	put(dir, "once.h", "#pragma once\r\n#include \"sub dir/guarded.h\"\r\nint once = 1;");
	put(dir, "sub dir/guarded.h",
	    "#ifndef GUARD\n#define GUARD\n#include \"../once.h\"\n#include \"top.h\"\n#include \"beside.h\"\n"
	    "_Static_assert(__LINE__ == 6, \"\");\nint guarded = 2;\n#endif\n");
	put(dir, "top.h", "int top = 3;\n");
	put(dir, "sub dir/beside.h", "int beside = 4;\n");
	put(dir, "beside.h", "#error the wrong one\n");
	put(dir, "secret.h", "never read\n");

	g_autofree char *path = g_build_filename(dir->path, "main.c", NULL);
	g_autofree char *copy = g_build_filename(elsewhere->path, "repro.c", NULL);

	assert_ok(program_load_with(path, NULL, &loaded));

	const char *source = g_bytes_get_data(loaded->source, NULL);
	g_autofree char *listed = headers_remove(source);

	assert_ok(compile_program(copy, source, &binary));
	assert_null(strstr(source, "never read"));
	assert_null(strstr(source, dir->path));
	assert_string_equal(listed, MAIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_kept_source_compiles_alone) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
