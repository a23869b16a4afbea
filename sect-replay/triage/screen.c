// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/screen.h"

#include "run/syz_program.h"
#include "symbols/symtab.h"
#include "util/interrupt.h"

/** For running the top frame of a stack. It outweighs all that a log says, except the Comm. */
#define SCORE_TOP_FRAME 100
/** For failing as the crash did. */
#define SCORE_FAILS 5000
/** A system call is implicated if it runs a frame of at least this weight. */
#define IMPLICATING_WEIGHT (SCORE_TOP_FRAME / 3)

static void sighting_free(void *data)
{
	struct sighting *sighting = data;

	g_hash_table_unref(sighting->functions);
	g_hash_table_unref(sighting->calls);
	g_free(sighting);
}

/** Each function of the report, with a weight that falls with its depth in its stack. */
static GHashTable *weigh_functions(const struct ranking *ranking)
{
	GHashTable *weights = g_hash_table_new(g_str_hash, g_str_equal);
	const char *named = ranking_function(ranking);

	if (named)
		g_hash_table_insert(weights, (void *)named, GUINT_TO_POINTER(SCORE_TOP_FRAME));
	if (!ranking->report)
		return weights;
	array_each(const struct report_stack, stack, ranking->report->stacks) {
		unsigned depth = 0;

		array_each(const struct report_frame, frame, stack->frames) {
			if (report_is_helper(frame->function))
				continue;

			unsigned weight = SCORE_TOP_FRAME / ++depth;

			if (weight >
			    GPOINTER_TO_UINT(g_hash_table_lookup(weights, frame->function)))
				g_hash_table_insert(weights, frame->function,
						    GUINT_TO_POINTER(weight));
		}
	}
	return weights;
}

struct screen {
	struct symtab *symtab;
	GHashTable *weights;
};

static void sight_address(const struct screen *screen, struct sighting *sighting, uint32_t pc,
			  const char *call)
{
	const struct inline_chain *chain = symtab_locate_call(screen->symtab, text_address(pc));

	for (size_t i = 0; i < chain->n_frames; i++) {
		const char *function = chain->frames[i].function;

		g_hash_table_add(sighting->functions, (void *)function);
		if (GPOINTER_TO_UINT(g_hash_table_lookup(screen->weights, function)) >=
		    IMPLICATING_WEIGHT)
			g_hash_table_add(sighting->calls, (void *)call);
	}
}

static struct sighting *sight(const struct screen *screen, const struct run *run)
{
	struct sighting *sighting = g_new(struct sighting, 1);

	sighting->functions = g_hash_table_new(g_str_hash, g_str_equal);
	sighting->calls = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; screen->symtab && i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (!event->pc || event->nth || event->call == SECT_NO_CALL)
			continue;

		const struct sect_stack *stack = &run->stacks[event->stack];
		const char *call = call_name(run->calls[event->call].nr);

		sight_address(screen, sighting, event->pc, call);
		for (unsigned depth = 0; depth < stack->depth; depth++)
			sight_address(screen, sighting, stack->frames[depth], call);
	}
	return sighting;
}

static double score_sighting(const struct screen *screen, const struct sighting *sighting)
{
	GHashTableIter iter;
	void *function, *weight;
	double score = 0;

	g_hash_table_iter_init(&iter, screen->weights);
	while (g_hash_table_iter_next(&iter, &function, &weight))
		if (g_hash_table_contains(sighting->functions, function))
			score += GPOINTER_TO_UINT(weight);
	return score;
}

struct sr_error *screen_suspects(struct session *session, const struct syz_table *table,
				 struct ranking *ranking, int64_t deadline, GHashTable **ret)
{
	g_autoptr(GHashTable) sightings = g_hash_table_new_full(NULL, NULL, NULL, sighting_free);
	g_autoptr(GHashTable) weights = weigh_functions(ranking);
	const struct screen screen = { session->symtab, weights };

	ptr_array_each(struct ranked_program, suspect, ranking->suspects) {
		g_autoptr(program) lowered = NULL;
		g_autoptr(run) once = NULL;

		if (suspect->given || g_get_monotonic_time() >= deadline)
			continue;

		// The search of a program that does not lower says so.
		g_autoptr(sr_error) refusal =
			program_from_syz(table, suspect->prog, "log.syz", &lowered);

		if (refusal)
			continue;
		SR_TRY(interrupt_check());
		session_set_program(session, lowered);
		session->scope.flags = SECT_SCOPE_FROM_THREAD;
		SR_TRY(session_try(session, NULL, &once));

		struct sighting *sighting = sight(&screen, once);

		g_hash_table_insert(sightings, suspect, sighting);
		suspect->score += score_sighting(&screen, sighting);
		if (once->title && ranking_compare(ranking, session->symtab, once))
			suspect->score += SCORE_FAILS;
	}
	ranking_sort(ranking);
	*ret = g_steal_pointer(&sightings);
	return NULL;
}
