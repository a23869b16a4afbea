// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/pairs.h"

// Memory that everything touches, such as a counter, would make clusters by the thousand.
#define MAX_SITES_PER_LOCATION 128
#define MAX_EXAMPLES 24
// Examples of one variety may differ in what no access shows, such as which thread may make the
// call.
#define MAX_ALIKE 3
#define USUAL_MISSES 2
#define SILENT_COST 4 // the rival has to be changed, which may not help
#define SERIAL_COST 8 // the calls have no second conflict, unless their state differs now

// One call that came to a site.
struct example {
	struct call_ref call;
	uint64_t value, flipped;
	uint32_t variety, event;
};

// A place that touches one location, under one set of guards.
struct pair_site {
	struct touch touch; // the first
	uint64_t location; // for a use of a whole object, its kind
	uint32_t pc;
	GArray *examples;
};

struct visit {
	const struct pair_site *site;
	uint64_t value;
	uint32_t event;
};

struct cluster {
	const struct pair_site *lead, *rival;
	unsigned tries, misses;
	double cost; // when it was last worked out; tests have only raised it since
	size_t number;
};

struct pairs {
	struct pairs_opts opts;
	GHashTable *locations; // a name -> a GPtrArray that owns its struct pair_site
	GHashTable *visits; // a call -> a GArray of struct visit, by location
	struct tally *clustered;
	GSequence *clusters; // the cheapest first
	struct tally *misses; // by code: the pairs whose suspect did not come to a test
	struct cluster *taken; // the last, or NULL
	struct suspect last; // of its pair
	double price, tests_of_last; // when it was taken
};

static void site_free(void *data)
{
	struct pair_site *site = data;

	g_array_unref(site->examples);
	g_free(site);
}

struct pairs *pairs_new(const struct pairs_opts *opts)
{
	struct pairs *new = g_new(struct pairs, 1);

	*new = (struct pairs){
		*opts,
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		tally_new(),
		g_sequence_new(g_free),
		tally_new(),
		.price = INFINITY,
	};
	return new;
}

void pairs_free(struct pairs *pairs)
{
	if (!pairs)
		return;
	g_hash_table_unref(pairs->locations);
	g_hash_table_unref(pairs->visits);
	tally_free(pairs->clustered);
	tally_free(pairs->misses);
	g_sequence_free(pairs->clusters);
	g_free(pairs);
}

size_t pairs_count(const struct pairs *pairs)
{
	return tally_size(pairs->clustered);
}

double pairs_price(const struct pairs *pairs)
{
	return pairs->price;
}

static int compare_clusters(const void *pa, const void *pb, void *unused)
{
	const struct cluster *a = pa, *b = pb;

	return (a->cost > b->cost) - (a->cost < b->cost)
		       ?: (a->number > b->number) - (a->number < b->number);
}

static bool is_whole(const struct pair_site *site)
{
	return site->location == site->touch.object_kind;
}

static bool writes(const struct pair_site *site)
{
	return site->touch.kind == (is_whole(site) ? TOUCH_FREE : TOUCH_WRITE);
}

static struct suspect suspect_between(const struct pairs *pairs, const struct pair_site *lead,
				      const struct pair_site *rival)
{
	struct suspect suspect = suspect_of(&lead->touch, &rival->touch);

	if (pairs->opts.globals_only)
		suspect.prior = lead->touch.kind == TOUCH_READ && writes(rival);
	return suspect;
}

static void add_cluster(struct pairs *pairs, const struct pair_site *lead,
			const struct pair_site *rival)
{
	struct cluster cluster = { lead, rival, .number = pairs_count(pairs) };

	if ((writes(lead) || writes(rival) || lead->touch.kind == TOUCH_NESTING) &&
	    suspect_between(pairs, lead, rival).prior &&
	    !tally_add(pairs->clustered, KEY(lead->touch.place, rival->touch.place), 1))
		g_sequence_insert_sorted(pairs->clusters, g_memdup2(&cluster, sizeof(cluster)),
					 compare_clusters, NULL);
}

static bool is_same_site(const struct touch *a, const struct touch *b)
{
	if (a->place != b->place || a->kind != b->kind || a->guards.n != b->guards.n)
		return false;
	for (unsigned i = 0; i < a->guards.n; i++)
		if (a->guards.held[i].name != b->guards.held[i].name)
			return false;
	return true;
}

static struct pair_site *find_site(struct pairs *pairs, uint64_t location,
				   const struct touch *touch, uint32_t pc)
{
	GPtrArray *sites = g_hash_table_lookup(pairs->locations, GSIZE_TO_POINTER(location));
	struct pair_site wanted = { *touch, location, pc };

	if (!sites) {
		sites = g_ptr_array_new_with_free_func(site_free);
		g_hash_table_insert(pairs->locations, GSIZE_TO_POINTER(location), sites);
	}
	ptr_array_each(struct pair_site, site, sites)
		if (is_same_site(&site->touch, touch))
			return site;
	if (sites->len >= MAX_SITES_PER_LOCATION * (writes(&wanted) ? 2 : 1))
		return NULL;

	struct pair_site *new = g_memdup2(&wanted, sizeof(wanted));

	new->examples = g_array_new(false, false, sizeof(struct example));
	g_ptr_array_add(sites, new);
	ptr_array_each(struct pair_site, site, sites) {
		add_cluster(pairs, site, new);
		add_cluster(pairs, new, site);
	}
	return new;
}

static GArray *visits_of(const struct pairs *pairs, struct call_ref call)
{
	void *key = syz_prog_call(call.prog, call.index);
	GArray *visits = g_hash_table_lookup(pairs->visits, key);

	if (!visits) {
		visits = g_array_new(false, false, sizeof(struct visit));
		g_hash_table_insert(pairs->visits, key, visits);
	}
	return visits;
}

static void add_visit(struct pairs *pairs, struct pair_site *site, struct call_ref call,
		      const struct touch *touch)
{
	GArray *visits = visits_of(pairs, call);
	struct example example = { call, touch->value, touch->flipped, touch->variety,
				   touch->event };
	unsigned alike = 0;

	example.call.owner = touch->owner;
	array_each(struct example, other, site->examples)
		if (other->variety == example.variety)
			alike += other->call.prog == call.prog ? MAX_ALIKE : 1;
	if (alike < MAX_ALIKE && site->examples->len < (alike ? MAX_EXAMPLES / 2 : MAX_EXAMPLES))
		g_array_append_val(site->examples, example);
	array_each(struct visit, visit, visits) {
		if (visit->site == site) {
			visit->event = touch->event;
			return;
		}
	}
	g_array_append_vals(visits, &(struct visit){ site, touch->value, touch->event }, 1);
}

static int compare_visits(const void *pa, const void *pb)
{
	uint64_t a = ((const struct visit *)pa)->site->location,
		 b = ((const struct visit *)pb)->site->location;

	return (a > b) - (a < b);
}

void pairs_add(struct pairs *pairs, struct call_ref call, const struct run *run,
	       const struct footprint *footprint)
{
	call.unneeded = ~footprint->needs;
	array_each(struct touch, touch, footprint->touches) {
		uint32_t pc = run->events[touch->event].pc;
		struct pair_site *site;

		if (!touch_is_named(touch) || (pairs->opts.globals_only && touch->object))
			continue;
		if (touch->kind != TOUCH_SYNC &&
		    (site = find_site(pairs, touch->location, touch, pc)))
			add_visit(pairs, site, call, touch);
		if (touch->object && touch->bounds_use &&
		    (site = find_site(pairs, touch->object_kind, touch, pc)))
			add_visit(pairs, site, call, touch);
	}
	g_array_sort(visits_of(pairs, call), compare_visits);
}

// A new array of two struct visit for each conflict, that of @first first.
static GArray *conflicts_of(const struct pairs *pairs, struct call_ref first,
			    struct call_ref second)
{
	const GArray *others = visits_of(pairs, second);
	const struct visit *other = (const void *)others->data;
	GArray *conflicts = g_array_new(false, false, 2 * sizeof(struct visit));
	unsigned from = 0;

	array_each(struct visit, visit, visits_of(pairs, first)) {
		while (from < others->len && other[from].site->location < visit->site->location)
			from++;
		for (unsigned i = from;
		     i < others->len && other[i].site->location == visit->site->location; i++)
			if (writes(visit->site) || writes(other[i].site))
				g_array_append_vals(conflicts, (struct visit[]){ *visit, other[i] },
						    1);
	}
	return conflicts;
}

GArray *pairs_orders(const struct pairs *pairs, struct call_ref first, struct call_ref second)
{
	g_autoptr(GArray) conflicts = conflicts_of(pairs, first, second);
	const struct visit *sides = (const void *)conflicts->data;
	GArray *orders = g_array_new(false, false, sizeof(uint64_t));

	for (unsigned i = 0; i < conflicts->len; i++, sides += 2) {
		uint64_t order =
			feedback_order(sides[0].site->touch.place, sides[1].site->touch.place, 0);

		if (!is_whole(sides[0].site))
			g_array_append_val(orders, order);
	}
	return orders;
}

GArray *pairs_writes(const struct pairs *pairs, struct call_ref call)
{
	GArray *touches = g_array_new(false, false, sizeof(struct touch));

	array_each(struct visit, visit, visits_of(pairs, call)) {
		struct touch touch = visit->site->touch;

		touch.value = visit->value;
		touch.flipped = 0;
		if (touch.kind == TOUCH_NESTING ||
		    (touch.kind == TOUCH_WRITE && writes(visit->site)))
			g_array_append_val(touches, touch);
	}
	return touches;
}

// What it costs more if a gap would only put the two calls in one order or the other. The gap lies
// after the lead's access, unless that is locked.
static double serial_cost(const struct pairs *pairs, const struct cluster *cluster,
			  const struct example *lead, const struct example *rival)
{
	const struct touch *access = &cluster->lead->touch, *other = &cluster->rival->touch;
	bool is_locked = suspect_is_locked(access, other);

	if (pairs->opts.globals_only || other->kind == TOUCH_FREE || other->kind == TOUCH_NESTING ||
	    (!is_locked && access->kind == TOUCH_READ && access->is_pointer))
		return 1;

	g_autoptr(GArray) conflicts = conflicts_of(pairs, lead->call, rival->call);
	const struct visit *sides = (const void *)conflicts->data;

	for (unsigned i = 0; i < conflicts->len; i++, sides += 2) {
		const struct touch *own = &sides[0].site->touch;

		if (is_locked ? sides[0].event < lead->event && own->kind == TOUCH_READ &&
					!is_whole(sides[0].site) &&
					!suspect_is_locked(own, &sides[1].site->touch)
			      : sides[0].event > lead->event)
			return 1;
	}
	return is_locked ? SERIAL_COST * SERIAL_COST : SERIAL_COST;
}

static const struct example *example_at(const struct pair_site *site, unsigned turn)
{
	return &g_array_index(site->examples, struct example, turn % site->examples->len);
}

// One that would change what @lead has read, or NULL.
static const struct example *find_rival(const struct cluster *cluster, const struct example *lead)
{
	struct touch read = cluster->lead->touch, write = cluster->rival->touch;
	const struct example *found = NULL;

	read.value = lead->value;
	array_each(struct example, example, cluster->rival->examples)
		write.flipped |= example->flipped;
	for (unsigned i = 0; !found && i < cluster->rival->examples->len; i++) {
		const struct example *rival = example_at(cluster->rival, cluster->tries + i);

		write.value = rival->value;
		found = read.is_pointer || !suspect_is_silent(&read, &write) ? rival : NULL;
	}
	return found;
}

struct offer {
	struct pair pair;
	struct suspect suspect;
	double cost; // of the suspect, with all that speaks against the pair
};

static double miss_cost(const struct pairs *pairs, uint32_t code)
{
	return 1 + tally_get(pairs->misses, code) / USUAL_MISSES;
}

// The lead's least tested variety, and a rival that changes its value. Equals take turns.
static struct offer best_offer(const struct pairs *pairs, const struct cluster *cluster)
{
	const struct pairs_opts *opts = &pairs->opts;
	struct suspect suspect = suspect_between(pairs, cluster->lead, cluster->rival);
	const struct example *lead = example_at(cluster->lead, 0);
	struct offer offer = { .cost = INFINITY };

	for (unsigned i = 0; i < cluster->lead->examples->len; i++) {
		const struct example *example = example_at(cluster->lead, cluster->tries + i);

		suspect.variety = example->variety;

		double cost = suspect_cost(&suspect, opts->tested) *
			      (find_rival(cluster, example) ? 1 : SILENT_COST);

		if (cost < offer.cost) {
			lead = example;
			offer.cost = cost;
			offer.suspect = suspect;
		}
	}

	const struct example *changer = find_rival(cluster, lead);
	const struct example *rival = changer ?: example_at(cluster->rival, cluster->tries);

	offer.pair = (struct pair){ lead->call,         rival->call, cluster->lead->pc,
				    cluster->rival->pc, !changer,    cluster->tries };
	offer.cost *= (1 + cluster->misses) * (1 + cluster->misses) *
		      miss_cost(pairs, suspect.lead_code) * miss_cost(pairs, suspect.rival_code) *
		      serial_cost(pairs, cluster, lead, rival) /
		      MAX(opts->interest(opts->context, cluster->lead->pc),
			  opts->interest(opts->context, cluster->rival->pc));
	return offer;
}

bool pairs_take(struct pairs *pairs, struct pair *ret)
{
	if (pairs->taken &&
	    suspect_tests(&pairs->last, pairs->opts.tested) == pairs->tests_of_last) {
		pairs->taken->misses++;
		tally_add(pairs->misses, pairs->last.lead_code, 1);
		tally_add(pairs->misses, pairs->last.rival_code, 1);
	}
	while (!g_sequence_is_empty(pairs->clusters)) {
		GSequenceIter *first = g_sequence_get_begin_iter(pairs->clusters);
		struct cluster *cluster = g_sequence_get(first);
		struct offer offer = best_offer(pairs, cluster);

		if (offer.cost > cluster->cost) {
			cluster->cost = offer.cost;
			g_sequence_sort_changed(first, compare_clusters, NULL);
			continue;
		}
		cluster->tries++;
		pairs->taken = cluster;
		pairs->last = offer.suspect;
		pairs->tests_of_last = suspect_tests(&offer.suspect, pairs->opts.tested);
		pairs->price = offer.cost;
		*ret = offer.pair;
		return true;
	}
	return false;
}
