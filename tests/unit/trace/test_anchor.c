// SPDX-License-Identifier: GPL-2.0-or-later
// Each test is one way in which a kernel changes, as the places of one call after the change.
#include "trace/anchor.h"
#include "unit.h"

#define CHECK "if (dev->ready)"
#define READY "struct dev.ready"

static struct trace_anchor read_in(const char *function, const char *text, const char *field,
				   uint32_t line)
{
	return (struct trace_anchor){
		.thread = "thread 1",
		.call = "ioctl",
		.point = TRACE_READ,
		.size = 4,
		.function = function,
		.text = text,
		.field = field,
		.file = "dev.c",
		.line = line,
		.callers = { "dev_ioctl", "vfs_ioctl", "sys_ioctl" },
	};
}

static struct trace_anchor visit(struct trace_anchor anchor, uint32_t nth)
{
	anchor.nth = nth;
	return anchor;
}

static struct trace_anchor from(struct trace_anchor anchor, const char *a, const char *b,
				const char *c)
{
	anchor.callers[0] = a;
	anchor.callers[1] = b;
	anchor.callers[2] = c;
	return anchor;
}

static struct trace_anchor as(struct trace_anchor anchor, enum trace_point point,
			      const char *helper)
{
	anchor.point = point;
	anchor.helper = helper;
	return anchor;
}

#define WANTED read_in("dev_start", CHECK, READY, 100)
#define OTHER read_in("dev_start", "n = dev->count;", "struct dev.count", 100)

#define assert_picks(want, grade, index, ...)                                                    \
	do {                                                                                     \
		const struct trace_anchor anchor_ = (want), places_[] = { __VA_ARGS__ };         \
		size_t at_ = 0;                                                                  \
                                                                                                 \
		assert_string_equal(anchor_grade_name(anchor_pick(&anchor_, places_,             \
								  G_N_ELEMENTS(places_), &at_)), \
				    grade);                                                      \
		assert_int_equal(at_, index);                                                    \
	} while (0)

static void nothing_changed(void **state)
{
	assert_picks(WANTED, "identical", 1, OTHER, WANTED, visit(WANTED, 1));
	assert_picks(visit(WANTED, 1), "identical", 2, OTHER, WANTED, visit(WANTED, 1));
}

static void lines_moved(void **state)
{
	assert_picks(WANTED, "moved", 1, OTHER, read_in("dev_start", CHECK, READY, 140));
}

static void the_count_outranks_the_line(void **state)
{
	assert_picks(visit(WANTED, 1), "moved", 1, WANTED,
		     visit(read_in("dev_start", CHECK, READY, 130), 1));
	assert_picks(visit(WANTED, 5), "moved", 1, WANTED, visit(WANTED, 1));
}

static void the_line_breaks_ties(void **state)
{
	assert_picks(read_in("dev_start", NULL, NULL, 100), "rewritten", 1,
		     read_in("dev_start", "a", NULL, 50), read_in("dev_start", "b", NULL, 103));
}

static void function_renamed(void **state)
{
	assert_picks(WANTED, "renamed", 1, read_in("dev_begin", "x = 1;", NULL, 100),
		     read_in("dev_begin", CHECK, READY, 101));
	assert_picks(WANTED, "moved", 0, from(WANTED, "dev_do_ioctl", "vfs_ioctl", "sys_ioctl"));
}

static void code_split_off_or_merged(void **state)
{
	assert_picks(WANTED, "renamed", 1, OTHER,
		     from(read_in("dev_is_ready", CHECK, READY, 20), "dev_start", "dev_ioctl",
			  "vfs_ioctl"));
	assert_picks(WANTED, "renamed", 0,
		     from(read_in("dev_ioctl", CHECK, READY, 200), "vfs_ioctl", "sys_ioctl", NULL));
}

static void statement_rewritten(void **state)
{
	assert_picks(WANTED, "rewritten", 1, OTHER,
		     read_in("dev_start", "ready = READ_ONCE(dev->ready);", READY, 90));
	assert_picks(as(read_in("dev_start", "kfree(p);", NULL, 9), TRACE_FREE, "kfree"),
		     "rewritten", 0,
		     as(read_in("dev_start", "kfree(buf);", NULL, 9), TRACE_FREE, "kfree"));
}

static void a_build_knows_less(void **state)
{
	assert_picks(WANTED, "moved", 1, OTHER, read_in("dev_start", CHECK, NULL, 101));
	assert_picks(WANTED, "moved", 1, read_in("dev_start", NULL, "struct dev.count", 100),
		     read_in("dev_start", NULL, READY, 101));
}

static void two_accesses_on_one_line(void **state)
{
	assert_picks(WANTED, "moved", 2, read_in("dev_start", CHECK, "struct file.dev", 101),
		     as(read_in("dev_start", CHECK, READY, 101), TRACE_WRITE, NULL),
		     read_in("dev_start", CHECK, READY, 101));
}

static void the_same_function_by_another_path(void **state)
{
	struct trace_anchor elsewhere = from(WANTED, "dev_lookup", "dev_find", "dev_get");

	assert_picks(WANTED, "moved", 1, elsewhere, read_in("dev_start", CHECK, READY, 140));
	assert_picks(WANTED, "nearby", 0, elsewhere);
}

static void the_same_text_in_a_sibling(void **state)
{
	assert_picks(WANTED, "nearby", 1, read_in("dev_stop", CHECK, READY, 300), OTHER);
}

static void access_gone(void **state)
{
	struct trace_anchor caller =
		from(read_in("dev_ioctl", "x = 1;", NULL, 200), "vfs_ioctl", "sys_ioctl", NULL);

	assert_picks(WANTED, "nearby", 2, caller, read_in("dev_start", "a = 1;", NULL, 60),
		     read_in("dev_start", "b = 1;", NULL, 98));
	assert_picks(WANTED, "nearby", 0, caller);
	assert_picks(WANTED, "lost", 0, from(read_in("f", "x = 1;", NULL, 1), "g", "h", NULL));
}

static void a_wait_is_only_a_wait(void **state)
{
	assert_picks(as(WANTED, TRACE_BLOCK, NULL), "lost", 0, WANTED);
	assert_picks(WANTED, "lost", 0, as(WANTED, TRACE_BLOCK, NULL));
}

static void the_edges_of_a_call(void **state)
{
	struct trace_anchor enter = { "thread 1", "ioctl", .point = TRACE_ENTER };
	struct trace_anchor leave = { "thread 1", "ioctl", .point = TRACE_LEAVE };

	assert_picks(leave, "identical", 2, enter, WANTED, leave);
	assert_picks(leave, "lost", 0, enter, WANTED);
}

static void formatting(void **state)
{
	struct trace_anchor anchor = visit(WANTED, 2);

	anchor.occurrence = 1;

	g_autofree char *text = anchor_format(&anchor);

	assert_string_equal(text, "thread 1 in ioctl #2, read of struct dev.ready in dev_start "
				  "(dev.c:100), visit 3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_changed),
		cmocka_unit_test(lines_moved),
		cmocka_unit_test(the_count_outranks_the_line),
		cmocka_unit_test(the_line_breaks_ties),
		cmocka_unit_test(function_renamed),
		cmocka_unit_test(code_split_off_or_merged),
		cmocka_unit_test(statement_rewritten),
		cmocka_unit_test(a_build_knows_less),
		cmocka_unit_test(two_accesses_on_one_line),
		cmocka_unit_test(the_same_function_by_another_path),
		cmocka_unit_test(the_same_text_in_a_sibling),
		cmocka_unit_test(access_gone),
		cmocka_unit_test(a_wait_is_only_a_wait),
		cmocka_unit_test(the_edges_of_a_call),
		cmocka_unit_test(formatting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
