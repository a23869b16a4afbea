// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/candidate.h"

/** So many of the likeliest suspects are varied, and paired with so many others each. */
#define MAX_VARIED 8
#define MAX_PARTNERS 4
/** Each doubled call costs a thread, and multiplies the conflicts. */
#define MAX_DOUBLED 4
/** How far down the list each less likely suspect starts. */
#define PLACES_PER_SUSPECT 5

struct maker {
	const struct ranking *ranking;
	GHashTable *sightings;
	GPtrArray *candidates;
	GHashTable *texts; // of the candidates, and labels of pairs: nothing is searched twice
	GHashTable *popularity; // a function's name, to the number of suspects that ran it
};

static void candidate_free(void *data)
{
	struct candidate *candidate = data;

	g_free(candidate->label);
	g_clear_pointer(&candidate->prog, syz_prog_free);
	g_free(candidate);
}

/** Takes @prog. @how follows the suspect's label. */
static void add(struct maker *maker, const struct ranked_program *suspect, struct syz_prog *prog,
		const char *how, unsigned place)
{
	if (prog && (prog->calls->len > SYZ_MAX_CALLS ||
		     !g_hash_table_add(maker->texts, syz_prog_print(prog)))) {
		syz_prog_free(prog);
		return;
	}

	struct candidate *candidate = g_new(struct candidate, 1);

	*candidate = (struct candidate){
		.label = g_strconcat(suspect->label, how, NULL),
		.prog = prog,
		.path = suspect->path,
		.given = suspect->given,
		.changed = *how,
		.place = place,
	};
	g_ptr_array_add(maker->candidates, candidate);
}

static void mark_use(struct syz_value *value, void *used)
{
	if (value->kind == SYZ_USE)
		g_hash_table_add(used, GUINT_TO_POINTER(value->uses));
}

struct definitions {
	GHashTable *used;
	bool any_used;
};

static void check_definition(struct syz_value *value, void *context)
{
	struct definitions *definitions = context;

	if (value->defines &&
	    g_hash_table_contains(definitions->used, GUINT_TO_POINTER(value->defines)))
		definitions->any_used = true;
}

/** Whether another call needs a result of call @index, and so must wait for it. */
static bool is_needed(const struct syz_prog *prog, unsigned index)
{
	g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
	const struct syz_call *call = syz_prog_call(prog, index);
	struct definitions definitions = { used };

	for (unsigned i = index + 1; i < prog->calls->len; i++)
		syz_call_each_value(syz_prog_call(prog, i), mark_use, used);
	syz_call_each_value(call, check_definition, &definitions);
	return definitions.any_used ||
	       (call->defines && g_hash_table_contains(used, GUINT_TO_POINTER(call->defines)));
}

/** Whether the report points at @call, by its stacks or by what it was seen to run. */
static bool is_implicated(const struct maker *maker, const struct ranked_program *suspect,
			  const struct syz_call *call)
{
	const struct sighting *sighting = g_hash_table_lookup(maker->sightings, suspect);
	g_autofree char *base = syz_call_base(call->name);

	return (sighting && g_hash_table_contains(sighting->calls, base)) ||
	       report_names_call(maker->ranking->report, call);
}

/** No call waits for an earlier one, unless it needs its result. */
static struct syz_prog *make_async(const struct syz_prog *from)
{
	struct syz_prog *prog = syz_prog_copy(from);

	prog->options.threaded = true;
	prog->options.collide = false;
	for (unsigned i = 0; i + 1 < prog->calls->len; i++)
		syz_prog_call(prog, i)->async |= !is_needed(prog, i);
	return prog;
}

/** Each implicated call races with itself. If none is known, the last calls do. */
static struct syz_prog *make_doubled(const struct maker *maker,
				     const struct ranked_program *suspect)
{
	struct syz_prog *prog = syz_prog_copy(suspect->prog);
	bool any = false;
	unsigned n = 0;

	prog->options.threaded = true;
	prog->options.collide = false;
	for (unsigned i = 0; i < prog->calls->len; i++)
		any = any || (!is_needed(prog, i) &&
			      is_implicated(maker, suspect, syz_prog_call(prog, i)));
	for (unsigned i = prog->calls->len; i-- && n < MAX_DOUBLED;) {
		if (is_needed(prog, i) ||
		    (any && !is_implicated(maker, suspect, syz_prog_call(prog, i))))
			continue;
		syz_prog_duplicate_async(prog, i, i);
		n++;
	}
	return prog;
}

/** Programs that run the same rare functions are in the same subsystem, and may share objects. */
static double affinity(const struct maker *maker, const struct ranked_program *a,
		       const struct ranked_program *b)
{
	const struct sighting *first = g_hash_table_lookup(maker->sightings, a);
	const struct sighting *second = g_hash_table_lookup(maker->sightings, b);
	GHashTableIter iter;
	void *function;
	double sum = 0;

	if (!first || !second)
		return 0;
	g_hash_table_iter_init(&iter, first->functions);
	while (g_hash_table_iter_next(&iter, &function, NULL)) {
		double n = GPOINTER_TO_UINT(g_hash_table_lookup(maker->popularity, function));

		if (g_hash_table_contains(second->functions, function))
			sum += 1 / (n * n);
	}
	return sum;
}

struct partner {
	const struct ranked_program *suspect;
	double merit;
};

static int compare_partners(const void *a, const void *b)
{
	double x = ((const struct partner *)a)->merit, y = ((const struct partner *)b)->merit;

	return (x < y) - (x > y);
}

static void add_pair(struct maker *maker, const struct ranked_program *a,
		     const struct ranked_program *b, unsigned place)
{
	g_autofree char *how = g_strconcat(" beside ", a == b ? "itself" : b->label, NULL);
	g_autofree char *mirror = g_strconcat(b->label, " beside ", a->label, NULL);

	if (syz_prog_processes(a->prog) + syz_prog_processes(b->prog) > SYZ_MAX_PROCESSES ||
	    g_hash_table_contains(maker->texts, mirror))
		return;
	g_hash_table_add(maker->texts, g_strconcat(a->label, how, NULL));
	add(maker, a, syz_prog_join(a->prog, b->prog), how, place);
}

static void add_pairs(struct maker *maker, const struct ranked_program *suspect, unsigned place)
{
	g_autoptr(GArray) partners = g_array_new(false, false, sizeof(struct partner));
	unsigned rank = 0;

	ptr_array_each(const struct ranked_program, other, maker->ranking->suspects) {
		if (other == suspect || !other->prog || other->given)
			continue;

		// A program that the report points at is a likely partner in any subsystem.
		struct partner partner = { other, affinity(maker, suspect, other) + 1.0 / ++rank };

		g_array_append_val(partners, partner);
	}
	g_array_sort(partners, compare_partners);
	for (unsigned i = 0; i < partners->len && i < MAX_PARTNERS; i++)
		add_pair(maker, suspect, g_array_index(partners, struct partner, i).suspect,
			 place + i * PLACES_PER_SUSPECT);
}

static void count_popularity(void *suspect, void *sighting, void *popularity)
{
	GHashTableIter iter;
	void *function;

	g_hash_table_iter_init(&iter, ((struct sighting *)sighting)->functions);
	while (g_hash_table_iter_next(&iter, &function, NULL)) {
		unsigned n = GPOINTER_TO_UINT(g_hash_table_lookup(popularity, function));

		g_hash_table_insert(popularity, function, GUINT_TO_POINTER(n + 1));
	}
}

static int compare_places(const void *a, const void *b)
{
	return (int)(*(struct candidate *const *)a)->place -
	       (int)(*(struct candidate *const *)b)->place;
}

GPtrArray *candidates_make(const struct ranking *ranking, GHashTable *sightings)
{
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) popularity = g_hash_table_new(g_str_hash, g_str_equal);
	struct maker maker = { ranking, sightings, g_ptr_array_new_with_free_func(candidate_free),
			       texts, popularity };
	unsigned rank = 0;

	g_hash_table_foreach(sightings, count_popularity, popularity);
	ptr_array_each(const struct ranked_program, suspect, ranking->suspects) {
		unsigned place = rank * PLACES_PER_SUSPECT;

		add(&maker, suspect, suspect->prog ? syz_prog_copy(suspect->prog) : NULL, "",
		    suspect->given ? 0 : place);
		if (!suspect->prog || rank++ >= MAX_VARIED)
			continue;
		add(&maker, suspect, make_async(suspect->prog), " with its calls async", place + 1);
		add(&maker, suspect, make_doubled(&maker, suspect), " with calls doubled",
		    place + 2);
		if (!suspect->given)
			add_pairs(&maker, suspect, place + 3);
		add_pair(&maker, suspect, suspect, place + 4);
	}
	g_ptr_array_sort(maker.candidates, compare_places);
	return maker.candidates;
}
