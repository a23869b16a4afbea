// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/aim.h"

#include "analysis/reversal.h"
#include "report/report.h"
#include "symbols/symtab.h"

// A frame further down the report, or a call further from the aimed-at function, tells less.
#define RANK_COST 12
#define DEPTH_COST 25
#define MAX_REPORT_FRAMES 8

struct sights {
	struct symtab *symtab;
	const GArray *aims;
	bool *reached;
	GHashTable *scores; // a site, to its struct aim_score
};

static void aim_clear(void *data)
{
	struct aim *aim = data;

	g_free(aim->function);
	g_free(aim->file);
}

GArray *aims_new(void)
{
	GArray *aims = g_array_new(FALSE, FALSE, sizeof(struct aim));

	g_array_set_clear_func(aims, aim_clear);
	return aims;
}

// Where every stack ends, and so no clue.
static bool is_entry_code(const char *function)
{
	static const char *const prefixes[] = {
		"do_syscall_",   "entry_",           "x64_sys_call",
		"ret_from_fork", "process_one_work", "process_scheduled_works",
		"worker_thread", "kthread",          "asm_",
		"exc_",          "sysvec_",          "handle_softirqs",
		"__do_softirq",  "syscall_exit",     "exit_to_user",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(function, prefixes[i]))
			return true;
	return false;
}

void aims_add_report(GArray *aims, const struct report *report)
{
	array_each(struct report_stack, stack, report->stacks) {
		// Who allocated the object matters less than who used it and who freed it.
		unsigned rank =
			stack->role == STACK_ALLOCATED || stack->role == STACK_OTHER ? 3 : 0;
		bool required = stack->role == STACK_RACE_FIRST || stack->role == STACK_RACE_SECOND;

		array_each(struct report_frame, frame, stack->frames) {
			if (rank >= MAX_REPORT_FRAMES || report_is_helper(frame->function) ||
			    is_entry_code(frame->function))
				continue;

			// A crash may be in code that only the race leads to, so only KCSAN's must
			// run.
			struct aim aim = { .function = g_strdup(frame->function), .rank = rank };

			aim.required = !frame->inlined && required;
			required &= frame->inlined;
			rank += !frame->inlined;
			g_array_append_val(aims, aim);
		}
	}
}

struct sr_error *aims_add_pause(GArray *aims, const char *place)
{
	const char *colon = strrchr(place, ':');
	struct aim aim = { .required = true, .pause = true };
	guint64 line;

	if (!colon && *place && !strpbrk(place, "/. ")) {
		aim.function = g_strdup(place);
	} else if (colon && colon > place &&
		   g_ascii_string_to_unsigned(colon + 1, 10, 1, INT32_MAX, &line, NULL)) {
		aim.file = g_strndup(place, colon - place);
		aim.first_line = aim.last_line = line;
	} else {
		return sr_error_new(SR_ERR_INPUT, "'%s' is neither FUNCTION nor FILE:LINE", place);
	}
	g_array_append_val(aims, aim);
	return NULL;
}

struct sights *sights_create(struct symtab *st, const GArray *aims)
{
	if (!aims || !aims->len)
		return NULL;

	struct sights *new = g_new(struct sights, 1);

	*new = (struct sights){ st, aims, g_new0(bool, aims->len),
				g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	return new;
}

void sights_destroy(struct sights *sights)
{
	if (!sights)
		return;
	g_free(sights->reached);
	g_hash_table_unref(sights->scores);
	g_free(sights);
}

// Either may have more folders in front than the other.
static bool same_file(const char *a, const char *b)
{
	const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
	const char *tail = longer + strlen(longer) - strlen(shorter);

	return streq(tail, shorter) && (tail == longer || tail[-1] == '/');
}

static bool aim_is_at(const struct aim *aim, const struct source_frame *frame)
{
	if (aim->function)
		return streq(aim->function, frame->function);
	return frame->file && frame->line >= aim->first_line && frame->line <= aim->last_line &&
	       same_file(aim->file, frame->file);
}

static void score_frame(struct sights *sights, const struct source_frame *frame, unsigned depth,
			struct aim_score *score)
{
	for (unsigned i = 0; i < sights->aims->len; i++) {
		const struct aim *aim = &g_array_index(sights->aims, struct aim, i);
		unsigned cost = aim->rank * RANK_COST + depth * DEPTH_COST;

		if (!aim_is_at(aim, frame))
			continue;
		sights->reached[i] = true;
		score->nearness =
			MAX(score->nearness, cost < AIM_BULLSEYE ? AIM_BULLSEYE - cost : 1);
		score->inside |= depth == 0;
		score->pause |= aim->pause && depth <= 1;
	}
}

static struct aim_score score_site(struct sights *sights, const struct sect_event *event,
				   const struct sect_stack *stack)
{
	struct aim_score score = { 0 };
	unsigned depth = 0;

	for (unsigned i = 0; i <= stack->depth; i++) {
		uint64_t address = text_address(i ? stack->frames[i - 1] : event->pc);
		const struct inline_chain *chain = symtab_locate_call(sights->symtab, address);

		for (size_t j = 0; j < chain->n_frames; j++)
			score_frame(sights, &chain->frames[j], depth, &score);
		depth += !report_is_helper(chain->frames[chain->n_frames - 1].function);
	}
	return score;
}

struct aim_score sights_score(struct sights *sights, const struct run *run,
			      const struct sect_event *event)
{
	if (!sights || !event->pc)
		return (struct aim_score){ 0 };

	void *site = GSIZE_TO_POINTER(event_site(run, event));
	struct aim_score *score = g_hash_table_lookup(sights->scores, site);

	if (!score) {
		score = g_new(struct aim_score, 1);
		*score = score_site(sights, event, &run->stacks[event->stack]);
		g_hash_table_insert(sights->scores, site, score);
	}
	return *score;
}

static const struct aim *first_unreached(const struct sights *sights)
{
	const struct aim *closest = NULL;
	bool any_reached = false;

	for (unsigned i = 0; sights && i < sights->aims->len; i++) {
		const struct aim *aim = &g_array_index(sights->aims, struct aim, i);

		if (aim->required && !sights->reached[i])
			return aim;
		if (aim->rank <= 2 && aim->function && (!closest || aim->rank < closest->rank))
			closest = aim;
		any_reached |= sights->reached[i] && aim->rank <= 2;
	}
	return any_reached ? NULL : closest;
}

void sights_watch(struct sights *sights, const struct run *run)
{
	for (size_t i = 0; i < run->n_events && first_unreached(sights); i++)
		sights_score(sights, run, &run->events[i]);
}

char *sights_unreached(const struct sights *sights)
{
	const struct aim *aim = first_unreached(sights);

	if (!aim)
		return NULL;
	return aim->function ? g_strdup(aim->function)
			     : g_strdup_printf("%s:%u", aim->file, aim->first_line);
}
