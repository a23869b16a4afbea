// SPDX-License-Identifier: GPL-2.0-or-later
// From a failed run to a finding: repeat it from the snapshot, drop the calls that it does not
// need, then minimise and explain it.
#include "analysis/data_race.h"
#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "run/syz_program.h"
#include "util/interrupt.h"
#include "util/term.h"

// One title can be several races. It is examined again only if other calls were racing, and only a
// few times, since a shallow bug is met over and over.
#define MAX_EXAMS_PER_TITLE 3
#define MAX_EXAMS_PER_CALLS 2 // while none has given a trace
#define MAX_KEPT_PER_TROUBLE 5
#define REPEAT_RUNS 30

static uint64_t racing_calls(const struct syz_prog *prog)
{
	uint64_t key = 0;

	for (unsigned i = 0; i < prog->calls->len; i++)
		if (syz_prog_call(prog, i)->async || (i && syz_prog_call(prog, i - 1)->async))
			key += key_of_text(syz_prog_call(prog, i)->name);
	return key;
}

static struct sr_error *use(struct campaign *c, const struct syz_prog *prog,
			    struct sect_scope scope)
{
	g_autoptr(program) lowered = NULL;

	SR_TRY(campaign_lower(c, prog, &lowered));
	session_set_program(c->session, lowered);
	c->session->scope = scope;
	return NULL;
}

// Rules name a place by its call and thread, so most outlive the removal of another call.
static struct sr_error *shrink(struct campaign *c, struct sought_race *sought,
			       struct syz_prog **prog, struct search_result *result)
{
	struct sect_scope scope = c->session->scope;

	for (unsigned i = (*prog)->calls->len; i-- && (*prog)->calls->len > 1;) {
		g_autoptr(syz_prog) smaller = syz_prog_copy(*prog);
		g_autoptr(run) tried = NULL;

		syz_prog_remove_call(smaller, i);
		SR_TRY(use(c, smaller, scope));
		SR_TRY(session_confirm(c->session, result->rules, &tried));
		data_race_observe_sought(sought, tried, &tried->title);
		if (!run_same_title(tried, result->run))
			continue;
		syz_prog_free(*prog);
		run_unref(result->run);
		*prog = g_steal_pointer(&smaller);
		result->run = g_steal_pointer(&tried);
	}
	return use(c, *prog, scope);
}

// Search around @schedule for the failure that @run showed.
static struct sr_error *explain(struct campaign *c, const struct fuzz_trial *trial,
				const GArray *schedule, const struct run *run,
				struct stored_crash *item)
{
	struct sought_race sought = { c->session->symtab, run->title ? NULL : item->title };
	const struct search_opts opts = { .seed = c->opts->seed,
					  .max_runs = REPEAT_RUNS,
					  .keep_scope = true,
					  .conflicts_only = true,
					  .quiet = true,
					  .skip_last_run = true,
					  .around = schedule,
					  .title = item->title,
					  .observe = data_race_observe_sought,
					  .context = &sought };
	g_autoptr(syz_prog) prog = syz_prog_copy(trial->prog);
	g_autoptr(search_result) result = NULL;
	g_autoptr(finding) found = NULL;
	g_autofree char *source = NULL;

	campaign_use(c, trial);
	SR_TRY(search_schedules(c->session, &opts, &result));
	SR_TRY(interrupt_check());
	if (result->verdict != VERDICT_FAILURE || !result->run->fresh)
		return sr_error_new(
			SR_ERR_INCONCLUSIVE,
			"it did not repeat from the snapshot in %u run%s; earlier programs "
			"may have prepared it",
			result->runs, plural(result->runs));
	SR_TRY(shrink(c, &sought, &prog, result));
	SR_TRY(finding_create(c->session, &opts, result, &found));
	prog->options.repeat = true;
	SR_TRY(program_write_c(c->table, prog, &source));
	SR_TRY(finding_save(found, prog, source, item->dir));
	g_free(item->title);
	item->title = g_strdup(found->title);
	item->finding = g_steal_pointer(&found);
	item->has_trace = true;
	return NULL;
}

// Returns @alone, which is taken, unless one earlier program prepares the failure.
static struct sr_error *explain_by_history(struct campaign *c, const struct fuzz_trial *trial,
					   const struct run *run, struct stored_crash *item,
					   struct sr_error *alone)
{
	g_autoptr(sr_error) err = alone;
	const struct past_run *cause;

	SR_TRY(campaign_find_cause(c, trial, run, &cause));
	if (!cause)
		return g_steal_pointer(&err);

	g_autoptr(syz_prog) both = history_join(cause->prog, trial->prog);
	g_autofree char *text = syz_prog_print(cause->prog);
	g_autoptr(program) lowered = NULL;
	g_autoptr(sr_error) refusal = campaign_lower(c, both, &lowered);

	SR_TRY(crash_store_write(item, "earlier.syz", text));
	if (refusal)
		return g_steal_pointer(&err);
	return explain(c, &(struct fuzz_trial){ both, lowered, NULL, trial->two_cpus },
		       cause->rules, run, item);
}

struct sr_error *examine_failure(struct campaign *c, const struct fuzz_trial *trial,
				 const struct run *run, const char *name)
{
	struct tally *learnt = c->tallies[TALLY_LEARNT];
	uint64_t title = KEY('f', key_of_text(name));
	uint64_t calls = KEY(title, racing_calls(trial->prog));
	struct stored_crash *item;

	if (tally_get(learnt, title) >= MAX_EXAMS_PER_TITLE ||
	    tally_get(learnt, calls) >= MAX_EXAMS_PER_CALLS)
		return NULL;
	term_progress("examining %s", name);
	SR_TRY(crash_store_add(c->crash_store, name, stats_runs(&c->stats), &item));

	g_autofree char *text = syz_prog_print(trial->prog);

	SR_TRY(crash_store_write(item, FINDING_SYZ, text));
	SR_TRY(crash_store_write(item, "console.log", run->console));

	g_autoptr(GArray) schedule = run_schedule(run);
	g_autoptr(sr_error) err = explain(c, trial, schedule, run, item);

	c->histories_are_stale = true;
	if (err && err->code == SR_ERR_INCONCLUSIVE && run->title)
		err = explain_by_history(c, trial, run, item, err);
	if (err && err->code != SR_ERR_INCONCLUSIVE)
		return g_steal_pointer(&err);
	item->reason = err ? g_strdup(err->message) : NULL;
	// A data race's title names both sides, so one trace of it is enough.
	tally_add(learnt, title, err ? 0.25 : run->title ? 1 : MAX_EXAMS_PER_TITLE);
	tally_add(learnt, calls, err ? 1 : MAX_EXAMS_PER_CALLS);
	return crash_store_settle(c->crash_store, item);
}

struct sr_error *examine_data_races(struct campaign *c, const struct fuzz_trial *trial,
				    const struct run *run)
{
	g_autoptr(GArray) races = data_races_find(c->session->symtab, run);

	array_each(struct race, race, races) {
		g_autofree char *title = data_race_title(c->session->symtab, run, race);

		if (!campaign_is_over(c))
			SR_TRY(examine_failure(c, trial, run, title));
	}
	return NULL;
}

struct sr_error *examine_trouble(struct campaign *c, const struct fuzz_trial *trial,
				 const char *reason)
{
	if (tally_add(c->tallies[TALLY_LEARNT], KEY('h', key_of_text(reason)), 1) >=
	    MAX_KEPT_PER_TROUBLE)
		return NULL;

	g_autofree char *dir = g_build_filename(c->opts->dir, "inconclusive", NULL);
	g_autofree char *path = g_strdup_printf("%s/%" PRIu64 ".syz", dir, stats_runs(&c->stats));
	g_autofree char *calls = syz_prog_print(trial->prog);
	g_autofree char *text =
		g_strdup_printf("# %.*s\n%s", (int)strcspn(reason, "\n"), reason, calls);

	SR_TRY(file_make_dir(dir));
	return file_write(path, text, strlen(text));
}
