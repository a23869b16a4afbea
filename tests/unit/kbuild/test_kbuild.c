// SPDX-License-Identifier: GPL-2.0-or-later
// The pure parts of building a kernel: configs, the hook's insertions, recipes and manifests.
#include "unit.h"

#include "kbuild/cmdline.h"
#include "kbuild/insertion.h"
#include "kbuild/kernel.h"
#include "kbuild/source.h"
#include "util/assets.h"

static struct config *parse(const char *text)
{
	struct config *config = config_new();

	assert_ok(config_merge(config, text, strlen(text)));
	return config;
}

static void later_settings_win_and_move_last(void **state)
{
	g_autoptr(config) merged = parse("\xef\xbb\xbf"
					 "CONFIG_A=y\r\n# a comment\n\nCONFIG_B=m\n"
					 "CONFIG_C=\"x=1 y\"\n # CONFIG_A\xc2\xa0is not set");
	g_autofree char *text = config_format(merged);

	assert_string_equal(text, "CONFIG_B=y\nCONFIG_C=\"x=1 y\"\n# CONFIG_A is not set\n");
	assert_fails(config_merge(merged, "\nKASAN=y", 8), "line 2");
	assert_fails(config_merge(merged, "CONFIG_A = y", 12), "line 1");
	assert_fails(config_merge(merged, "\x1f\x8b\0", 3), "not plain text");
}

static void changes_name_ours_first(void **state)
{
	g_autoptr(config) user = parse("CONFIG_GONE=y\nCONFIG_CC_IS_GCC=y\nCONFIG_MOD=m\n"
				       "CONFIG_KEPT=y\nCONFIG_KCOV=y\nCONFIG_HIDDEN=n\n");
	g_autoptr(config) required = parse("# CONFIG_KCOV is not set\n");
	g_autoptr(config) final = parse("CONFIG_MOD=y\nCONFIG_KEPT=y\n");
	g_auto(GStrv) changes = config_changes(user, required, final);

	assert_int_equal(g_strv_length(changes), 3);
	assert_contains(changes[0], "CONFIG_KCOV: y became n (sect-replay");
	assert_contains(changes[1], "set to m");
	assert_contains(changes[2], "CONFIG_GONE: y became n");
}

static void a_command_line_is_kept_but_for_conflicts(void **state)
{
	g_autoptr(config) user = parse("CONFIG_CMDLINE_BOOL=y\nCONFIG_CMDLINE=\"root=/dev/sda "
				       "dummy_hcd.num=32  a=\\\"b root=c\\\" panic_on_warn=0\"\n");
	g_autoptr(config) required = parse("# CONFIG_CMDLINE_BOOL is not set\n");
	g_auto(GStrv) changes = config_changes(user, required, required);
	g_autofree char *kept = cmdline_of_config(user, NULL);

	assert_string_equal(kept, "dummy_hcd.num=32 a=\"b root=c\" ");
	assert_int_equal(g_strv_length(changes), 1);
	assert_contains(changes[0], "ours: root=/dev/sda panic_on_warn=0");
}

// @expected is NULL if the row must find no place.
static void assert_inserts(const char *table, const char *before, const char *expected)
{
	g_autoptr(GPtrArray) rows = NULL;
	g_autoptr(GString) file = g_string_new(before);

	assert_ok(insertion_parse(table, &rows));
	ptr_array_each(struct insertion, row, rows)
		assert_int_equal(insertion_apply(row, file), expected != NULL);
	assert_string_equal(file->str, expected ?: before);
}

static void insertions_find_their_place(void **state)
{
	assert_inserts("append\tM\tb", "a", "a\nb\n");
	assert_inserts("before\tf\tx();\ty();", "\tax();\n\t\tx();\n", "\tax();\n\t\ty(); x();\n");
	assert_inserts("before\tf\tx();\ty();", "x();\nx();\n", NULL);
	assert_inserts(
		"body\tf\tup,down\tsect_a();\nbody\tf\tup\tsect_b();",
		"void up(int);\n{\nvoid wake_up(void)\n{\n\tup(1)\n{\nvoid\nup(int a,\n   int b)\n{\n",
		"void up(int);\n{\nvoid wake_up(void)\n{\n\tup(1)\n{\nvoid\nup(int a,\n   int b)\n"
		"{ sect_a(); sect_b();\n");
	assert_inserts("body\tf\tup\tsect_a();", "EXPORT(up);\nvoid up(void);\n{\n", NULL);
	assert_inserts("body\tf\tup(bool\tsect_a();", "void up(int a)\n{\n", NULL);
	assert_inserts("or body\tf\tup(bool\tsect_a();", "void up(bool a)\n{\n",
		       "void up(bool a)\n{ sect_a();\n");
}

static void the_include_adds_no_line(void **state)
{
	g_autoptr(GString) file = g_string_new("\n#include <a.h>\n#include <b.h>\n\nint x;\n");
	g_autoptr(GString) full = g_string_new("#include <a.h>\n");
	g_autoptr(GPtrArray) rows = NULL;

	assert_true(insertion_add_include(file));
	assert_string_equal(file->str,
			    "\n#include <a.h>\n#include <b.h>\n#include <linux/sect.h>\nint x;\n");
	assert_false(insertion_add_include(full));
	assert_fails(insertion_parse("# x\nbody\tf\n", &rows), "line 2");
	assert_ok(insertion_parse(asset_get("kernel/insertions")->data, &rows));
}

static void a_recipe_survives_json_and_decides_the_id(void **state)
{
	g_autoptr(kernel_spec) spec = kernel_spec_new();
	g_autoptr(kernel_spec) back = NULL;
	g_autoptr(GBytes) text = g_bytes_new("\xff\0x", 3);

	spec->source_digest = g_strdup("ab");
	kernel_spec_add_patch(spec, "fix", text);

	g_autoptr(json_t) json = kernel_spec_to_json(spec);

	assert_ok(kernel_spec_from_json(json, &back));

	g_autofree char *id = kernel_compute_id(spec, "cc", "hook");
	g_autofree char *same = kernel_compute_id(back, "cc", "hook");
	g_autofree char *other_hook = kernel_compute_id(spec, "cch", "ook");

	g_ptr_array_set_size(back->patches, 0);
	back->config = g_bytes_ref(text);

	g_autofree char *as_config = kernel_compute_id(back, "cc", "hook");

	assert_string_equal(id, same);
	assert_string_not_equal(id, other_hook);
	assert_string_not_equal(id, as_config);
}

static void files_hash_as_git_does(void **state)
{
	g_autoptr(GBytes) text = g_bytes_new("hello\n", 6);
	struct manifest_entry entry;

	manifest_hash(text, &entry);
	assert_string_equal(entry.hash, "ce013625030ba8dba906f756967f9e9ca394464a");
}

static void a_digest_from_a_trace_is_no_path(void **state)
{
	assert_null(source_known_digest(&(struct kernel_spec){ .source_digest = "../../x" }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_settings_win_and_move_last),
		cmocka_unit_test(changes_name_ours_first),
		cmocka_unit_test(a_command_line_is_kept_but_for_conflicts),
		cmocka_unit_test(insertions_find_their_place),
		cmocka_unit_test(the_include_adds_no_line),
		cmocka_unit_test(a_recipe_survives_json_and_decides_the_id),
		cmocka_unit_test(files_hash_as_git_does),
		cmocka_unit_test(a_digest_from_a_trace_is_no_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
