// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"
#include "vm/identity.h"

#define TYPE(version, note) "pc-i440fx-" version "   Standard PC (i440FX + PIIX, 1996)" note "\n"
#define OTHERS "pc   Standard PC (alias of pc-i440fx-11.1)\npc-q35-12.0   Standard PC (Q35)\n"

static void assert_chooses(const char *help, const char *expected)
{
	g_autofree char *type = vm_choose_machine_type(help);

	assert_string_equal(type ?: "none", expected);
}

static void our_machine_type_is_kept_while_it_is_supported(void **state)
{
	assert_chooses(TYPE("9.2", "") TYPE("7.2", "") TYPE("10.0", " (default)"), "pc-i440fx-7.2");
}

static void then_the_newest_takes_its_place(void **state)
{
	assert_chooses(TYPE("9.2", "") TYPE("7.2", " (deprecated)")
			       OTHERS TYPE("11.1", " (default)") TYPE("11.0", ""),
		       "pc-i440fx-11.1");
	assert_chooses(TYPE("9.2", "") TYPE("10.0", ""), "pc-i440fx-10.0");
	assert_chooses(OTHERS TYPE("9.2", " (deprecated)"), "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(our_machine_type_is_kept_while_it_is_supported),
		cmocka_unit_test(then_the_newest_takes_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
