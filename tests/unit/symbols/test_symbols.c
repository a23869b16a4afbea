// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "analysis/marking.h"
#include "symbols/distance.h"
#include "toy.h"
#include "unit.h"
#include "util/file.h"

// Offsets in the toy's struct toy.
enum {
	STATE = 8,
	LOCK = 16,
	LIST = 24
};

#define assert_text(call, expected)                               \
	do {                                                      \
		g_autofree char *text_ = (call);                  \
		assert_string_equal(text_ ?: "(null)", expected); \
	} while (0)

static void test_fields(void **state)
{
	static const struct {
		const char *function, *tag;
		uint32_t size;
		bool is_write;
		const char *name;
	} cases[] = {
		{ "toy_read", "read", 4, false, "struct toy.state" },
		{ "toy_write", "write", 4, true, "struct toy.state" },
		{ "toy_write", "lock", 0, false, "struct toy.lock" },
		{ "toy_weigh", "chased", 8, false, "struct part.weight" },
		{ "toy_slot", "indexed", 8, false, "struct toy.slots[].weight" },
		{ "toy_extra", "base", 8, true, "struct toy.flags" },
		{ "toy_extra", "derived", 8, false, "struct big_toy.extra" },
		{ "toy_of_list", "container", 8, false, "struct toy.flags" },
		{ "toy_unlink", "inlined", 8, true, "struct toy.list.prev" },
		{ "toy_label", "union", 8, false, "struct toy.label" },
		{ "toy_serial", "in-macro", 8, false, "struct toy.serial" },
		{ "toy_either", "ambiguous", 8, false, "struct toy.{label|serial}" },
		{ "toy_broken", "bitfield", 1, false, "struct toy.broken" },
		{ "toy_copy", "copy", 16, true, "struct toy.slots[2]" },
		{ "toy_copy", "copy", 16, false, "struct part" },
		{ "toy_untyped", "untyped", 8, false, "(null)" },
		{ "toy_cast", "other-branch", 8, false, "(null)" },
		{ "toy_punned", "punned", 4, false, "(null)" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct access_site site = { toy_pc(*state, cases[i].function, cases[i].tag),
					    cases[i].size, cases[i].is_write };
		const struct field *field = symtab_field(*state, &site);

		assert_string_equal(field ? field->name : "(null)", cases[i].name);
	}
}

static void test_globals(void **state)
{
	g_autoptr(GPtrArray) found = symtab_lookup(*state, "the_toy");
	uint64_t address = ((struct symbol *)found->pdata[0])->address;

	assert_string_equal(symtab_global(*state, address + STATE, 4)->name, "the_toy.state");
	assert_string_equal(symtab_global(*state, address + LOCK, 0)->name, "the_toy.lock");
	assert_null(symtab_global(*state, address + STATE, 0));
	assert_null(symtab_global(*state, TOY_OBJECT, 4));
	assert_text(symtab_format(*state, address + STATE), "the_toy+0x8");
	assert_int_equal(symtab_member_offset(*state, "the_toy", "list.prev"), LIST + 8);
	assert_int_equal(symtab_member_offset(*state, "the_toy", "flags.nothing"), -1);
}

static void test_inline_chain(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t pc = toy_pc(*state, "toy_unlink", "inlined");
	const struct sect_event *event = toy_event(log, 1, SECT_WRITE, pc, TOY_OBJECT, 8);
	const struct inline_chain *chain = symtab_locate_call(*state, pc);

	assert_int_equal(chain->n_frames, 2);
	assert_string_equal(chain->frames[0].function, "list_clear");
	assert_string_equal(chain->frames[0].file, "include/linux/list.h");
	assert_true(chain->frames[0].inlined && !chain->frames[1].inlined);
	assert_text(describe_source(*state, chain->frames), "list->prev = list;");
	assert_ptr_equal(describe_frame(*state, log, event), &chain->frames[1]);
	assert_contains(describe_instruction(*state, event)->text, "movq");
	assert_null(symtab_source_line(*state, "../toy.c", 1));
	assert_null(symtab_source_line(*state, "drivers/toy.c", 100000));
}

static void test_a_helper_is_named_by_its_caller_or_a_neighbour(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t helper = toy_pc(*state, "list_check", NULL);

	toy_event(log, 1, SECT_READ, helper, TOY_OBJECT + LIST, 8);
	assert_text(describe_object(*state, log, log->events), "struct list_head.next");

	log->stacks[log->n_stacks++] =
		(struct sect_stack){ 1, 1, { toy_pc(*state, "toy_is_linked", "caller") } };
	log->events[0].stack = 1;
	assert_text(describe_object(*state, log, log->events), "struct toy.list.next");

	log->events[0].stack = 0;
	toy_event(log, 2, SECT_READ, toy_pc(*state, "toy_read", "read"), TOY_OBJECT + STATE, 4);
	toy_event(log, 2, SECT_FREE, helper, TOY_OBJECT, 512);
	assert_text(describe_object(*state, log, log->events), "struct toy.list.next");
	assert_text(describe_object(*state, log, &log->events[2]), "struct toy");

	// What the memory was before it was allocated again says nothing.
	toy_event(log, 2, SECT_ALLOC, helper, TOY_OBJECT, 512);
	toy_event(log, 1, SECT_READ, helper, TOY_OBJECT + LIST, 8);
	assert_text(describe_object(*state, log, &log->events[4]), "struct list_head.next");
}

static void test_markings(void **state)
{
	static const struct {
		const char *function, *tag;
		enum marking marking;
	} cases[] = {
		{ "toy_read", "read", MARKING_PLAIN },
		{ "toy_marks", "unlikely", MARKING_PLAIN },
		{ "toy_marks", "once", MARKING_MARKED_OR_UNKNOWN },
		{ "toy_marks", "macro", MARKING_MARKED_OR_UNKNOWN },
		{ "toy_marks", "volatile", MARKING_MARKED_OR_UNKNOWN },
		{ "toy_copy", "copy", MARKING_PLAIN },
		{ "toy_copy_once", "copy-once", MARKING_MARKED_OR_UNKNOWN },
		{ "toy_marks", "data-race", MARKING_EXEMPT },
		{ "toy_low_bits", "exclusive-bits", MARKING_EXEMPT },
		{ "toy_sequenced", "begin", MARKING_EXEMPT },
		{ "toy_sequenced", "sequenced", MARKING_EXEMPT },
	};
	g_autoptr(run) log = toy_run();
	g_autoptr(symtab) sourceless = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		toy_event(log, 1, SECT_READ, toy_pc(*state, cases[i].function, cases[i].tag),
			  TOY_OBJECT, 4);
		assert_int_equal(access_marking(*state, log, i), cases[i].marking);
	}
	assert_ok(symtab_create(TOY_VMLINUX, NULL, &sourceless));
	assert_int_equal(access_marking(sourceless, log, 0), MARKING_MARKED_OR_UNKNOWN);
}

static void test_labels_without_a_symtab(void **state)
{
	g_autoptr(run) log = toy_run();
	const struct sect_event *event = toy_event(log, 2, SECT_LOCK, 0x81000011, 0x40, 0);

	assert_text(describe_thread(NULL, log, 0), "main");
	assert_text(describe_thread(NULL, log, 2), "thread 2");
	assert_text(describe_thread(NULL, log, SECT_NO_THREAD), "nobody");
	assert_text(describe_call(NULL, log, 1), "ioctl");
	assert_text(describe_place(NULL, log, event), "0xffffffff81000010");
	assert_text(describe_lock(NULL, log, event), "spinlock at 0x40");
	assert_text(describe_object(NULL, log, event), "(null)");
	log->threads[2].parent = 1;
	assert_text(describe_thread(NULL, log, 2), "thread 1.2");

	g_autoptr(GPtrArray) found = symtab_lookup(*state, "toy_read");

	log->threads[2].kind = SECT_THREAD_WORK;
	log->threads[2].function = ((struct symbol *)found->pdata[0])->address;
	assert_text(describe_thread(*state, log, 2), "kworker:toy_read#2");
}

static double distance_at(struct symtab *st, struct distance_map *map, const char *function,
			  const char *tag)
{
	return distance_from(map, toy_pc(st, function, tag) - 1);
}

static void test_the_way_to_an_inlined_function(void **state)
{
	g_autoptr(GArray) calls = symtab_calls_around(*state, "toy_reset", NULL);
	g_autoptr(GArray) goals = g_array_new(false, false, sizeof(uint64_t));

	array_each(uint64_t, call, calls)
		if (streq(symtab_locate_call(*state, *call)->frames[0].function, "toy_reset"))
			g_array_append_vals(goals, &(uint64_t){ *call - 1 }, 1);
	assert_int_equal(goals->len, 2);

	g_autoptr(distance_map) map = distance_map_create(*state, goals);
	double accepted = distance_at(*state, map, "toy_ioctl", "accepted");
	double entered = distance_at(*state, map, "toy_ioctl", "ioctl");

	assert_true(0 < accepted && accepted < entered && entered < 1);
	assert_true(distance_at(*state, map, "toy_ioctl", "refused") == 1);
	assert_true(distance_from_call(map, "open") == 2);
	assert_true(isinf(distance_at(*state, map, "toy_read", "read")));
	assert_int_equal(distance_values(map)->len, 2);
	assert_memory_equal(distance_values(map)->data, ((uint64_t[]){ 0x40, 0x5412 }), 16);
}

static void test_bad_files(void **state)
{
	g_autoptr(temp_dir) dir = NULL;
	g_autoptr(GBytes) whole = NULL;
	struct symtab *st = NULL;

	assert_ok(temp_dir_create(NULL, &dir));
	assert_ok(file_read(TOY_VMLINUX, 1 << 24, &whole));

	g_autofree char *cut = g_build_filename(dir->path, "vmlinux", NULL);

	assert_fails(symtab_create(cut, NULL, &st), "No such file");
	assert_fails(symtab_create("Makefile", NULL, &st), "not an x86-64 ELF file");
	assert_ok(file_write(cut, g_bytes_get_data(whole, NULL), g_bytes_get_size(whole) / 2));
	assert_fails(symtab_create(cut, NULL, &st), cut);
	assert_null(st);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_fields),
		cmocka_unit_test(test_globals),
		cmocka_unit_test(test_inline_chain),
		cmocka_unit_test(test_a_helper_is_named_by_its_caller_or_a_neighbour),
		cmocka_unit_test(test_markings),
		cmocka_unit_test(test_labels_without_a_symtab),
		cmocka_unit_test(test_the_way_to_an_inlined_function),
		cmocka_unit_test(test_bad_files),
	};

	return cmocka_run_group_tests(tests, toy_open, toy_close);
}
