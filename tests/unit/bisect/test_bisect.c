// SPDX-License-Identifier: GPL-2.0-or-later
// Bisection over generated git histories, with a judge that knows the truth.
#include "unit.h"

#include "kbuild/git.h"
#include "bisect/bisect.h"
#include "util/file.h"

#define MAX_COMMITS 64
#define BIT(n) ((uint64_t)1 << (n))

struct history {
	struct temp_dir *dir;
	unsigned n;
	char *ids[MAX_COMMITS];
	uint64_t ancestors[MAX_COMMITS]; // each commit is among its own

	unsigned culprit; // its descendants are in the new state
	bool fix;
	uint64_t broken, judged;
	unsigned calls, fail_at_call;
};

// Commits below @first_supported are Linux 5.9. With @rand, there are branches and merges.
static void generate(struct history *h, unsigned n, unsigned first_supported, GRand *rand)
{
	g_autoptr(GString) stream = g_string_new(NULL);
	g_autofree char *ids = NULL;

	*h = (struct history){ .n = n };
	for (unsigned i = 0; i < n; i++) {
		g_string_append_printf(
			stream,
			"commit refs/heads/c%u\nmark :%u\n"
			"committer T <t@example.org> %u +0000\ndata <<E\nchange %u\nE\n",
			i, i + 1, 1000 + i, i);
		h->ancestors[i] = BIT(i);
		for (unsigned p = 0; i && p < (rand && g_rand_boolean(rand) ? 2U : 1U); p++) {
			unsigned parent = i - 1 - (rand ? g_rand_int(rand) % MIN(i, 4) : 0);

			g_string_append_printf(stream, "%s :%u\n", p ? "merge" : "from",
					       parent + 1);
			h->ancestors[i] |= h->ancestors[parent];
		}
		g_string_append_printf(
			stream,
			"M 644 inline Makefile\ndata <<E\nVERSION = 5\nPATCHLEVEL = %u\nE\n"
			"\nget-mark :%u\n",
			i < first_supported ? 9 : 10, i + 1);
	}
	assert_ok(temp_dir_create(NULL, &h->dir));

	const struct proc_opts init = { .argv = STRV("git", "init", "-q"), .cwd = h->dir->path };
	const struct proc_opts import = {
		.argv = STRV("git", "fast-import", "--quiet"),
		.cwd = h->dir->path,
		.input = stream->str,
		.input_len = stream->len,
	};

	assert_ok(proc_output(&init, NULL));
	assert_ok(proc_output(&import, &ids));
	for (unsigned i = 0; i < n; i++)
		h->ids[i] = g_strndup(ids + (size_t)i * 41, 40);
}

static void history_clear(struct history *h)
{
	for (unsigned i = 0; i < h->n; i++)
		g_free(h->ids[i]);
	temp_dir_destroy(h->dir);
}

static struct sr_error *judge(void *context, struct bisect_step *step)
{
	struct history *h = context;
	unsigned i = 0;

	if (++h->calls == h->fail_at_call)
		return sr_error_new(SR_ERR_INTERRUPTED, "interrupted");
	while (!streq(h->ids[i], step->commit))
		i++;
	assert_false(h->judged & BIT(i));
	h->judged |= BIT(i);

	bool is_new = h->ancestors[i] & BIT(h->culprit);

	step->state = is_new != h->fix ? BISECT_SHOWS : BISECT_ABSENT;
	if (h->broken & BIT(i))
		step->state = BISECT_SKIPPED;
	step->reason = g_strdup("by the table");
	return NULL;
}

static struct sr_error *run(struct history *h, unsigned old, unsigned new,
			    struct bisect_result **ret)
{
	g_autofree char *journal = g_build_filename(h->dir->path, "journal", NULL);
	const struct bisect_opts opts = {
		.repository = h->dir->path,
		.good = h->ids[h->fix ? new : old],
		.bad = h->ids[h->fix ? old : new],
		.fix = h->fix,
		.journal = journal,
		.quiet = true,
		.judge = judge,
		.context = h,
	};

	h->calls = 0;
	h->judged = 0;
	return bisect_run(&opts, ret);
}

static void assert_finds(struct history *h, unsigned old, unsigned new)
{
	g_autoptr(bisect_result) result = NULL;

	assert_ok(run(h, old, new, &result));
	assert_non_null(result->commit);
	assert_string_equal(result->commit, h->ids[h->culprit]);
}

static void assert_gives_up(struct history *h, unsigned old, unsigned new, const char *why)
{
	g_autoptr(bisect_result) result = NULL;

	assert_ok(run(h, old, new, &result));
	assert_null(result->commit);
	assert_contains(result->reason, why);
}

static void finds_every_commit_in_few_steps(void **state)
{
	struct history h;

	generate(&h, 17, 0, NULL);
	for (h.culprit = 1; h.culprit < h.n; h.culprit++) {
		h.fix = h.culprit % 2;
		assert_finds(&h, 0, 16);
		assert_int_equal(h.calls, 2 + 4);
	}
	history_clear(&h);
}

// A single commit is named only if it is the culprit, and a range always holds the culprit.
static void is_right_with_merges_and_broken_commits(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	unsigned exact = 0, ranges = 0;

	for (unsigned round = 0; round < 20; round++) {
		g_autoptr(bisect_result) result = NULL;
		struct history h;

		generate(&h, 48, 0, rand);
		do
			h.culprit = g_rand_int_range(rand, 1, 48);
		while (!(h.ancestors[47] & BIT(h.culprit)));
		h.fix = round % 2;
		for (unsigned i = 1; i < 47; i++)
			h.broken |= g_rand_int(rand) % 5 ? 0 : BIT(i);
		assert_ok(run(&h, 0, 47, &result));
		assert_true(g_ptr_array_find_with_equal_func(result->candidates, h.ids[h.culprit],
							     g_str_equal, NULL));
		if (result->commit)
			assert_string_equal(result->commit, h.ids[h.culprit]);
		exact += result->commit != NULL;
		ranges += result->commit == NULL;
		history_clear(&h);
	}
	assert_true(exact && ranges);
}

static void steps_out_of_a_broken_stretch(void **state)
{
	struct history h;

	generate(&h, 64, 0, NULL);
	h.broken = BIT(44) - BIT(20);
	h.culprit = 55;
	assert_finds(&h, 0, 63);
	assert_in_range(h.calls, 1, 14);
	h.culprit = 44;
	assert_gives_up(&h, 0, 63, "one of 25 commits");
	history_clear(&h);
}

static void checks_both_ends(void **state)
{
	struct history h;

	generate(&h, 16, 0, NULL);
	h.culprit = 8;
	assert_gives_up(&h, 0, 7, "does not show at the newer end");
	assert_gives_up(&h, 9, 15, "older than the range");
	h.fix = true;
	assert_gives_up(&h, 0, 7, "nothing in the range fixes it");
	assert_gives_up(&h, 9, 15, "does not show at the older end");
	h.broken = BIT(15);
	assert_gives_up(&h, 0, 15, "cannot be judged");
	assert_finds(&h, 14, 0); // with --fix, either may be named first

	struct bisect_result *none = NULL;

	h.fix = false;
	assert_fails(run(&h, 14, 0, &none), "--fix");
	assert_fails(run(&h, 3, 3, &none), "same commit");
	history_clear(&h);
}

static void starts_at_6_12(void **state)
{
	struct history h;
	struct bisect_result *none = NULL;

	generate(&h, 32, 10, NULL);
	h.culprit = 20;
	assert_finds(&h, 0, 31);
	assert_false(h.judged & (BIT(10) - 1));
	h.culprit = 5;
	assert_gives_up(&h, 0, 31, "older than Linux 5.10");
	assert_fails(run(&h, 0, 9, &none), "older than Linux 5.10");
	history_clear(&h);
}

// The good end is on a branch with a fix of its own, so what it shares with the bad end is bad.
static void does_not_trust_another_branch(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);
	struct history h;
	unsigned side = 30;

	generate(&h, 32, 0, rand);
	while (h.ancestors[31] & BIT(side))
		side--;
	h.culprit = 0;
	h.ancestors[side] = 0;
	assert_gives_up(&h, side, 31, "two branches");
	history_clear(&h);
}

static void goes_on_after_an_interruption(void **state)
{
	struct history h;
	struct bisect_result *none = NULL;

	generate(&h, 33, 0, NULL);
	h.culprit = 11;
	h.fail_at_call = 6;
	assert_fails(run(&h, 0, 32, &none), "interrupted");
	h.fail_at_call = 0;
	assert_finds(&h, 0, 32);
	assert_int_equal(h.calls, 1 + 2); // the control run, and the steps that were left
	assert_finds(&h, 0, 32);
	assert_int_equal(h.calls, 7); // a finished bisection leaves no journal
	history_clear(&h);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_every_commit_in_few_steps),
		cmocka_unit_test(is_right_with_merges_and_broken_commits),
		cmocka_unit_test(steps_out_of_a_broken_stretch),
		cmocka_unit_test(checks_both_ends),
		cmocka_unit_test(starts_at_6_12),
		cmocka_unit_test(does_not_trust_another_branch),
		cmocka_unit_test(goes_on_after_an_interruption),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
