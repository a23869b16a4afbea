// SPDX-License-Identifier: GPL-2.0-or-later
// In here, "old" and "new" name the two states by their place in history. The race shows in the
// new one, unless we seek its fix.
#include "bisect/bisect.h"

#include "kbuild/git.h"
#include "kbuild/source.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

typedef struct bisection {
	const struct bisect_opts *opts;
	enum bisect_state old_state, new_state;
	char *new; // the oldest commit known to be in the new state
	GPtrArray *olds; // commits known to be in the old state
	GHashTable *skipped;
	bool clamped; // the old end was moved up to the first commit that we can run
	json_t *journal; // commit to [state, reason]
	struct bisect_result *result;
} bisection;

static void bisection_clear(struct bisection *b)
{
	g_free(b->new);
	g_ptr_array_unref(b->olds);
	g_hash_table_unref(b->skipped);
	json_decref(b->journal);
	bisect_result_free(b->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bisection, bisection_clear)

const char *bisect_state_name(enum bisect_state state)
{
	static const char *const names[] = {
		[BISECT_SHOWS] = "shows",
		[BISECT_ABSENT] = "absent",
		[BISECT_SKIPPED] = "skipped",
	};

	return names[state];
}

static void step_free(void *data)
{
	struct bisect_step *step = data;

	g_free(step->commit);
	g_free(step->reason);
	g_free(step);
}

void bisect_result_free(struct bisect_result *result)
{
	if (!result)
		return;
	g_free(result->commit);
	g_free(result->reason);
	g_ptr_array_unref(result->candidates);
	g_ptr_array_unref(result->steps);
	g_free(result);
}

char *bisect_cite(const char *repository, const char *commit)
{
	g_autofree char *subject = NULL;

	sr_error_free(git_line(
		repository, STRV("log", "-1", "--no-show-signature", "--format=%s", commit, "--"),
		&subject));
	return subject ? g_strdup_printf("%.12s (\"%s\")", commit, subject) : g_strndup(commit, 12);
}

// The first word of each line that git prints.
static struct sr_error *list_commits(const struct bisection *b, const char *const *args,
				     GPtrArray **ret)
{
	g_autoptr(GString) out = NULL;

	SR_TRY(git_run(b->opts->repository, args, &out));
	*ret = g_ptr_array_new_with_free_func(g_free);
	for (char *rest = out->str; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		g_ptr_array_add(*ret, g_strndup(line, strcspn(line, " ")));
	}
	return NULL;
}

// The commits that may still be the answer, in the order that the option @order of rev-list gives.
static struct sr_error *list_candidates(const struct bisection *b, const char *order,
					GPtrArray **ret)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "rev-list", order, b->new, "--not", NULL);
	ptr_array_each(char, old, b->olds)
		g_strv_builder_add(builder, old);
	g_strv_builder_add(builder, "--");

	g_auto(GStrv) args = g_strv_builder_end(builder);

	return list_commits(b, (const char *const *)args, ret);
}

static struct sr_error *is_ancestor(const struct bisection *b, const char *a, const char *of,
				    bool *ret)
{
	g_autoptr(GPtrArray) beyond = NULL;

	SR_TRY(list_commits(b, STRV("rev-list", "-1", a, "--not", of, "--"), &beyond));
	*ret = !beyond->len;
	return NULL;
}

static bool is_too_old(const struct bisection *b, const char *commit)
{
	g_autofree char *object = g_strconcat(commit, ":Makefile", NULL);
	g_autoptr(GString) makefile = NULL;
	g_autoptr(sr_error) err =
		git_run(b->opts->repository, STRV("cat-file", "blob", object), &makefile);
	struct linux_version version;

	return !err && source_parse_version(makefile->str, &version) &&
	       !source_version_is_supported(version);
}

static bool recall(const struct bisection *b, struct bisect_step *step)
{
	const char *state, *reason;

	if (json_unpack(json_object_get(b->journal, step->commit), "[ss]", &state, &reason))
		return false;
	for (step->state = BISECT_SHOWS; step->state < BISECT_SKIPPED; step->state++)
		if (streq(state, bisect_state_name(step->state)))
			break;
	step->reason = g_strdup(reason);
	return true;
}

static struct sr_error *judge(struct bisection *b, struct bisect_step *step)
{
	SR_TRY(b->opts->judge(b->opts->context, step));
	SR_TRY(interrupt_check()); // a search that was cut short has judged nothing
	json_object_set_new(
		b->journal, step->commit,
		json_pack("[s, o]", bisect_state_name(step->state), json_text(step->reason)));
	return b->opts->journal ? json_save(b->opts->journal, b->journal) : NULL;
}

static struct sr_error *test(struct bisection *b, const char *commit, const char *role,
			     const struct bisect_step **ret)
{
	static const char *const outcomes[] = {
		[BISECT_SHOWS] = "the race shows",
		[BISECT_ABSENT] = "no race",
		[BISECT_SKIPPED] = "skipped",
	};
	struct bisect_step *step = g_new0(struct bisect_step, 1);
	g_autofree char *cited = b->opts->quiet ? NULL : bisect_cite(b->opts->repository, commit);
	GPtrArray *steps = b->result->steps;

	step->commit = g_strdup(commit);
	g_ptr_array_add(steps, step);
	if (!b->opts->quiet)
		term_note("step %u, %s: %s", steps->len, role, cited);

	bool recalled = steps->len > 1 && recall(b, step);

	if (!recalled)
		SR_TRY(judge(b, step));
	if (!b->opts->quiet)
		term_note("  %s%s: %s", outcomes[step->state], recalled ? " (as found before)" : "",
			  step->reason);
	*ret = step;
	return NULL;
}

static struct sr_error *find_ends(struct bisection *b)
{
	const struct bisect_opts *opts = b->opts;
	g_autofree char *good = NULL, *bad = NULL;
	bool good_is_older, bad_is_older;

	if (!git_is_repository(opts->repository))
		return sr_error_new(SR_ERR_INPUT, "%s is not the top of a git tree",
				    opts->repository);
	SR_TRY(git_resolve(opts->repository, opts->good, &good));
	SR_TRY(git_resolve(opts->repository, opts->bad, &bad));
	if (streq(good, bad))
		return sr_error_new(SR_ERR_INPUT, "--good and --bad are the same commit");
	SR_TRY(is_ancestor(b, good, bad, &good_is_older));
	SR_TRY(is_ancestor(b, bad, good, &bad_is_older));
	if (bad_is_older && !opts->fix)
		return sr_error_new(SR_ERR_INPUT,
				    "--bad is older than --good\n"
				    "hint: --fix finds the commit that made the race go away");
	if (good_is_older && opts->fix)
		term_note("--good is the older end, so with --fix the race must show there");

	bool good_is_old = good_is_older || !opts->fix;

	g_ptr_array_add(b->olds, g_strdup(good_is_old ? good : bad));
	b->new = g_strdup(good_is_old ? bad : good);
	if (is_too_old(b, b->new))
		return sr_error_new(SR_ERR_INPUT, "the range is older than Linux " SOURCE_OLDEST
						  ", which is the first that sect-replay can run");
	return NULL;
}

// Move an old end that we cannot run up to the first commit of the main line that we can.
static struct sr_error *clamp_old_end(struct bisection *b)
{
	g_autoptr(GPtrArray) line = NULL;

	if (!is_too_old(b, b->olds->pdata[0]))
		return NULL;
	SR_TRY(list_candidates(b, "--first-parent", &line));

	unsigned supported = 0, too_old = line->len;

	while (too_old - supported > 1) {
		unsigned middle = (supported + too_old) / 2;

		if (is_too_old(b, line->pdata[middle]))
			too_old = middle;
		else
			supported = middle;
	}
	if (!supported)
		return sr_error_new(
			SR_ERR_INCONCLUSIVE,
			"all of the range but its last commit is older than Linux " SOURCE_OLDEST
			", which is the first that sect-replay can run");
	term_note("the older end precedes Linux " SOURCE_OLDEST
		  ", so the range starts at " SOURCE_OLDEST " instead");
	g_ptr_array_set_size(b->olds, 0);
	g_ptr_array_add(b->olds, g_strdup(line->pdata[supported]));
	b->clamped = true;
	return NULL;
}

static char *explain_bad_end(const struct bisection *b, const struct bisect_step *step, bool old)
{
	g_autofree char *cited = bisect_cite(b->opts->repository, step->commit);
	const char *end = old ? "older" : "newer";

	if (step->state == BISECT_SKIPPED)
		return g_strdup_printf("the %s end, %s, cannot be judged: %s", end, cited,
				       step->reason);
	if (step->state == BISECT_ABSENT)
		return g_strdup_printf("the race does not show at the %s end, %s: %s", end, cited,
				       step->reason);
	if (old && b->clamped)
		return g_strdup_printf(
			"the bug is older than Linux " SOURCE_OLDEST
			": the race already shows at %s, the oldest commit that sect-replay can run",
			cited);
	if (old)
		return g_strdup_printf(
			"the bug is older than the range: the race already shows at %s\n"
			"hint: give an older --good; sect-replay can run Linux " SOURCE_OLDEST
			" and later",
			cited);
	return g_strdup_printf("nothing in the range fixes it: the race still shows at %s", cited);
}

static struct sr_error *check_end(struct bisection *b, bool old)
{
	const struct bisect_step *step;

	SR_TRY(test(b, old ? b->olds->pdata[0] : b->new, old ? "the older end" : "the newer end",
		    &step));
	if (step->state != (old ? b->old_state : b->new_state))
		b->result->reason = explain_bad_end(b, step, old);
	return NULL;
}

// An old end on another branch vouches only for what the two have in common if that is old too.
static struct sr_error *check_merge_bases(struct bisection *b)
{
	g_autoptr(GPtrArray) bases = NULL;
	const char *old = b->olds->pdata[0];

	SR_TRY(sr_error_wrap(list_commits(b, STRV("merge-base", "--all", old, b->new), &bases),
			     "--good and --bad have no history in common"));
	ptr_array_each(char, base, bases) {
		const struct bisect_step *step;

		if (streq(base, old))
			continue;
		SR_TRY(test(b, base, "where the two branches part", &step));
		if (step->state == b->old_state)
			continue;

		g_autofree char *problem = explain_bad_end(b, step, true);

		b->result->reason = g_strconcat(
			"--good and --bad are on two branches, so the range starts where those part, and ",
			problem, NULL);
		break;
	}
	return NULL;
}

// @best_first is by how well each commit halves the rest. Commits that are broken come in runs, so
// each skip in a row doubles the distance from the middle.
static const char *choose(const struct bisection *b, const GPtrArray *best_first, unsigned skips)
{
	unsigned wanted = skips < 2 ? 1 : 1U << MIN(skips, 20);
	g_autoptr(GPtrArray) untested = g_ptr_array_new();

	ptr_array_each(char, commit, best_first)
		if (!streq(commit, b->new) && !g_hash_table_contains(b->skipped, commit))
			g_ptr_array_add(untested, commit);
	return untested->len ? untested->pdata[(wanted - 1) % untested->len] : NULL;
}

static struct sr_error *narrow(struct bisection *b)
{
	for (unsigned skips = 0;;) {
		g_autoptr(GPtrArray) left = NULL;
		const struct bisect_step *step = NULL;

		SR_TRY(list_candidates(b, "--bisect-all", &left));

		const char *commit = choose(b, left, skips);
		g_autofree char *role = g_strdup_printf("%u commits left", left->len);

		if (!commit)
			return NULL;
		if (!is_too_old(b, commit))
			SR_TRY(test(b, commit, role, &step));
		if (!step || step->state == BISECT_SKIPPED) {
			g_hash_table_add(b->skipped, g_strdup(commit));
			skips++;
			continue;
		}
		skips = 0;
		if (step->state == b->old_state) {
			g_ptr_array_add(b->olds, g_strdup(commit));
		} else {
			g_free(b->new);
			b->new = g_strdup(commit);
		}
	}
}

static struct sr_error *conclude(struct bisection *b)
{
	struct bisect_result *result = b->result;
	GPtrArray *left = NULL;

	SR_TRY(list_candidates(b, "--topo-order", &left));
	g_ptr_array_extend_and_steal(result->candidates, left);
	if (result->candidates->len == 1)
		result->commit = g_strdup(b->new);
	else
		result->reason = g_strdup_printf(
			"it is one of %u commits, and all but the newest of them had to be skipped",
			result->candidates->len);
	return NULL;
}

static struct sr_error *search(struct bisection *b)
{
	SR_TRY(find_ends(b));
	SR_TRY(clamp_old_end(b));
	SR_TRY(check_end(b, b->opts->fix));
	if (!b->result->reason)
		SR_TRY(check_end(b, !b->opts->fix));
	if (!b->result->reason)
		SR_TRY(check_merge_bases(b));
	if (b->result->reason)
		return NULL;
	SR_TRY(narrow(b));
	return conclude(b);
}

struct sr_error *bisect_run(const struct bisect_opts *opts, struct bisect_result **ret)
{
	g_auto(bisection) b = {
		.opts = opts,
		.old_state = opts->fix ? BISECT_SHOWS : BISECT_ABSENT,
		.new_state = opts->fix ? BISECT_ABSENT : BISECT_SHOWS,
		.olds = g_ptr_array_new_with_free_func(g_free),
		.skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.journal = opts->journal ? json_load_file(opts->journal, 0, NULL) : NULL,
		.result = g_new0(struct bisect_result, 1),
	};

	b.result->candidates = g_ptr_array_new_with_free_func(g_free);
	b.result->steps = g_ptr_array_new_with_free_func(step_free);
	if (!json_is_object(b.journal)) {
		json_decref(b.journal);
		b.journal = json_object();
	}
	SR_TRY(search(&b));
	if (opts->journal)
		SR_TRY(file_remove_tree(opts->journal));
	*ret = g_steal_pointer(&b.result);
	return NULL;
}
