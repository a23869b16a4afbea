// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/statement.h"
#include "unit.h"

// Each line, and the line before which a statement goes to run just ahead of it.
static const struct {
	const char *text;
	unsigned start;
} lines[] = {
	{ "#include <a.h>", 0 },
	{ "#ifdef B", 0 },
	{ "#include <b.h>", 0 },
	{ "#endif", 0 },
	{ "static int f(int a,", 0 },
	{ "\t     int b)", 0 },
	{ "{", 0 },
	{ "\tstruct s s = {", 8 },
	{ "\t\t.a = g(a),", 8 },
	{ "\t};", 8 },
	{ "\t/* a comment;", 0 },
	{ "\t * of two lines ( */", 0 },
	{ "\tif (a &&", 13 },
	{ "\t    b) // then;", 13 },
	{ "\t\tg(a);", 13 },
	{ "\telse if (b) {", 0 },
	{ "\t\tprintk(\"(;\",", 17 },
	{ "\t\t       b);", 17 },
	{ "\t} else if (g(b)) {", 0 },
	{ "\t\tfor (a = 0;", 20 },
	{ "\t\t     a < g(b);", 20 },
	{ "\t\t     a++) {", 20 },
	{ "\t\t\tb = a ? g(a) :", 23 },
	{ "\t\t\t\tg(b);", 23 },
	{ "\t\t}", 0 },
	{ "\t}", 0 },
	{ "out:", 0 },
	{ "\tswitch (a) {", 28 },
	{ "\tcase ':':", 0 },
	{ "#ifdef B", 0 },
	{ "\t\treturn g(a);", 31 },
	{ "#endif", 0 },
	{ "\t}", 0 },
	{ "}", 0 },
	{ "#include <late.h>", 0 },
};

static char *source(void)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		g_string_append_printf(text, "%s\n", lines[i].text);
	return g_string_free(text, FALSE);
}

static void starts(void **state)
{
	g_autofree char *text = source();

	for (unsigned i = 0; i < G_N_ELEMENTS(lines); i++)
		if (statement_start(text, i + 1) != lines[i].start)
			fail_msg("line %u gave %u", i + 1, statement_start(text, i + 1));
	assert_int_equal(statement_start(text, 0), 0);
	assert_int_equal(statement_start(text, 1000), 0);
}

static void includes(void **state)
{
	g_autofree char *text = source();

	assert_int_equal(statement_last_include(text, 20), 1);
	assert_int_equal(statement_last_include("int a;\n", 1), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(starts), cmocka_unit_test(includes) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
