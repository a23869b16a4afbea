// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/queue.h"

#include "search/priority.h"
#include "util/key_set.h"

#define MAX_WAITING 200000

struct queue {
	struct coverage *coverage;
	unsigned bound;
	GSequence *items;
	GHashTable *waiting; // an identity, to its item
	GHashTable *visited, *equivalent, *segments, *ordered; // sets
	GHashTable *tries; // by site, and by group
	unsigned serial, dropped, fewest_left_out;
};

GArray *candidate_rules(const struct candidate *candidate)
{
	GArray *rules = rules_new();

	if (candidate->n_prefix)
		g_array_append_vals(rules, candidate->prefix->data, candidate->n_prefix);
	if (candidate->rule.key)
		g_array_append_val(rules, candidate->rule);
	return rules;
}

void queue_item_free(struct queue_item *item)
{
	if (!item)
		return;
	if (item->candidate.prefix)
		g_array_unref(item->candidate.prefix);
	g_array_unref(item->motives);
	g_free(item);
}

struct queue *queue_create(struct coverage *coverage, unsigned bound)
{
	struct queue *new = g_new(struct queue, 1);

	*new = (struct queue){
		.coverage = coverage,
		.bound = bound,
		.items = g_sequence_new(NULL),
		.waiting = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)queue_item_free),
		.visited = key_set_new(),
		.equivalent = key_set_new(),
		.segments = key_set_new(),
		.ordered = key_set_new(),
		.tries = g_hash_table_new(NULL, NULL),
		.fewest_left_out = UINT_MAX,
	};
	return new;
}

void queue_destroy(struct queue *queue)
{
	g_sequence_free(queue->items);
	g_hash_table_unref(queue->waiting);
	g_hash_table_unref(queue->visited);
	g_hash_table_unref(queue->equivalent);
	g_hash_table_unref(queue->segments);
	g_hash_table_unref(queue->ordered);
	g_hash_table_unref(queue->tries);
	g_free(queue);
}

static int sooner_first(const void *a, const void *b, void *unused)
{
	const struct queue_item *x = a, *y = b;

	if (x->required != y->required)
		return y->required - x->required;
	return x->cost != y->cost ? x->cost - y->cost
				  : (x->serial > y->serial) - (x->serial < y->serial);
}

static unsigned tries_at(const struct queue *queue, uint64_t site)
{
	return site ? GPOINTER_TO_UINT(g_hash_table_lookup(queue->tries, GSIZE_TO_POINTER(site)))
		    : 0;
}

static void count_try(struct queue *queue, uint64_t site)
{
	g_hash_table_insert(queue->tries, GSIZE_TO_POINTER(site),
			    GUINT_TO_POINTER(tries_at(queue, site) + 1));
}

static bool is_required(const struct queue *queue, const struct candidate *candidate,
			const struct motive *motive)
{
	return !candidate->blind &&
	       (candidate->preemptions <= queue->bound ||
		(candidate->preemptions == queue->bound + 1 && motive->is_promising &&
		 !key_set_has(queue->segments, motive->segment)));
}

static int cost_now(const struct queue *queue, const struct candidate *candidate,
		    const struct motive *motive)
{
	return motive->cost + priority_of_history(key_set_has(queue->segments, motive->segment),
						  tries_at(queue, candidate->site),
						  tries_at(queue, candidate->group));
}

static bool is_settled(const struct queue *queue, const struct candidate *candidate,
		       const struct motive *motive)
{
	return key_set_has(queue->ordered, motive->calls) ||
	       (motive->takes_equivalent && key_set_has(queue->equivalent, candidate->identity));
}

// Bring @item's rank up to date. Returns false if no motive is left for it.
static bool assess(const struct queue *queue, struct queue_item *item)
{
	item->cost = INT_MAX;
	item->required = false;
	array_each(struct motive, motive, item->motives) {
		if (is_settled(queue, &item->candidate, motive))
			continue;
		item->cost = MIN(item->cost, cost_now(queue, &item->candidate, motive));
		item->required |= is_required(queue, &item->candidate, motive);
	}
	return item->cost != INT_MAX;
}

static void mark_pairs(struct queue *queue, const struct queue_item *item, enum pair_mark mark)
{
	array_each(struct motive, motive, item->motives)
		coverage_mark(queue->coverage, motive->pair, mark);
}

static void insert(struct queue *queue, struct queue_item *item)
{
	item->serial = queue->serial++;
	assess(queue, item);
	item->place = g_sequence_insert_sorted(queue->items, item, sooner_first, NULL);
	g_hash_table_insert(queue->waiting, GSIZE_TO_POINTER(item->candidate.identity), item);
}

static void remove_item(struct queue *queue, struct queue_item *item)
{
	g_sequence_remove(item->place);
	g_hash_table_steal(queue->waiting, GSIZE_TO_POINTER(item->candidate.identity));
}

static void merge(struct queue *queue, struct queue_item *item, const struct candidate *candidate,
		  const struct motive *motive)
{
	struct motive *known = NULL;

	array_each(struct motive, other, item->motives)
		if (other->segment == motive->segment && other->calls == motive->calls &&
		    other->takes_equivalent == motive->takes_equivalent)
			known = other;
	if (known && known->cost <= motive->cost && item->candidate.blind <= candidate->blind)
		return;
	if (known)
		*known = *motive;
	else
		g_array_append_vals(item->motives, motive, 1);
	item->candidate.blind &= candidate->blind;
	item->cost = MIN(item->cost, cost_now(queue, candidate, motive));
	item->required |= is_required(queue, candidate, motive);
	g_sequence_sort_changed(item->place, sooner_first, NULL);
}

void queue_add(struct queue *queue, const struct candidate *candidate, const struct motive *motive,
	       bool required_only)
{
	struct queue_item *item =
		g_hash_table_lookup(queue->waiting, GSIZE_TO_POINTER(candidate->identity));
	bool required = is_required(queue, candidate, motive);

	if (queue_was_visited(queue, candidate->identity) || is_settled(queue, candidate, motive)) {
		coverage_mark(queue->coverage, motive->pair, PAIR_ATTEMPTED);
		return;
	}
	if (required && candidate->preemptions <= queue->bound)
		coverage_mark(queue->coverage, motive->pair, PAIR_DUE);
	if (item) {
		merge(queue, item, candidate, motive);
		return;
	}
	// Half of the room is kept for what is required.
	if ((required_only && !required) ||
	    g_hash_table_size(queue->waiting) >= (required ? MAX_WAITING : MAX_WAITING / 2)) {
		queue->dropped += required;
		if (!candidate->blind)
			queue->fewest_left_out =
				MIN(queue->fewest_left_out, candidate->preemptions);
		return;
	}
	item = g_new(struct queue_item, 1);
	*item = (struct queue_item){ *candidate, g_array_new(FALSE, FALSE, sizeof(*motive)) };
	if (candidate->prefix)
		g_array_ref(candidate->prefix);
	g_array_append_vals(item->motives, motive, 1);
	insert(queue, item);
}

void queue_return(struct queue *queue, struct queue_item *item)
{
	g_hash_table_remove(queue->visited, GSIZE_TO_POINTER(item->candidate.identity));
	insert(queue, item);
}

// Items only ever move back, so it is enough to bring the head up to date until it stays the head.
const struct queue_item *queue_peek(struct queue *queue)
{
	while (!g_sequence_is_empty(queue->items)) {
		struct queue_item *item = g_sequence_get(g_sequence_get_begin_iter(queue->items));
		const struct queue_item old = *item;

		if (!assess(queue, item) || queue_was_visited(queue, item->candidate.identity)) {
			mark_pairs(queue, item, PAIR_ATTEMPTED);
			remove_item(queue, item);
			queue_item_free(item);
		} else if (sooner_first(item, &old, NULL) <= 0) {
			return item;
		} else {
			g_sequence_sort_changed(item->place, sooner_first, NULL);
		}
	}
	return NULL;
}

struct queue_item *queue_take(struct queue *queue)
{
	struct queue_item *item = (struct queue_item *)queue_peek(queue);

	remove_item(queue, item);
	queue_note_visited(queue, item->candidate.identity);
	count_try(queue, item->candidate.site);
	count_try(queue, item->candidate.group);
	return item;
}

void queue_note_visited(struct queue *queue, uint64_t identity)
{
	key_set_add(queue->visited, identity);
}

bool queue_was_visited(const struct queue *queue, uint64_t identity)
{
	return key_set_has(queue->visited, identity);
}

void queue_note_equivalent(struct queue *queue, uint64_t identity)
{
	key_set_add(queue->equivalent, identity);
}

void queue_note_segment(struct queue *queue, uint64_t segment)
{
	key_set_add(queue->segments, segment);
}

void queue_note_ordered(struct queue *queue, uint64_t calls)
{
	key_set_add(queue->ordered, calls);
}

struct queue_counts queue_count(struct queue *queue)
{
	struct queue_counts counts = { 0, queue->dropped, queue->fewest_left_out };

	for (GSequenceIter *at = g_sequence_get_begin_iter(queue->items);
	     !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at)) {
		struct queue_item item = *(struct queue_item *)g_sequence_get(at);

		if (item.candidate.blind || !assess(queue, &item) ||
		    queue_was_visited(queue, item.candidate.identity))
			continue;
		counts.required += item.required;
		counts.fewest_preemptions =
			MIN(counts.fewest_preemptions, item.candidate.preemptions);
	}
	return counts;
}

static GVariant *save_bytes(const void *data, size_t size)
{
	return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, data, size, 1);
}

GVariant *queue_save(const struct queue *queue)
{
	GVariantBuilder items;

	g_variant_builder_init(&items, G_VARIANT_TYPE("a(ayayay)"));
	for (GSequenceIter *at = g_sequence_get_begin_iter(queue->items);
	     !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at)) {
		const struct queue_item *item = g_sequence_get(at);
		struct candidate candidate = item->candidate;
		const GArray *prefix = g_steal_pointer(&candidate.prefix);

		g_variant_builder_add(&items, "(@ay@ay@ay)",
				      save_bytes(&candidate, sizeof(candidate)),
				      save_bytes(prefix ? prefix->data : NULL,
						 candidate.n_prefix * sizeof(struct sect_rule)),
				      save_bytes(item->motives->data,
						 item->motives->len * sizeof(struct motive)));
	}
	return g_variant_new("(a(ayayay)@a{tt}@a{tt}@a{tt}@a{tt}@a{tt}uu)", &items,
			     key_table_save(queue->visited), key_table_save(queue->segments),
			     key_table_save(queue->ordered), key_table_save(queue->tries),
			     key_table_save(queue->equivalent), queue->dropped,
			     queue->fewest_left_out);
}

// Each element of the result is @size bytes of child number @index of @saved.
static GArray *load_array(GVariant *saved, size_t index, size_t size)
{
	g_autoptr(GVariant) child = g_variant_get_child_value(saved, index);

	return g_array_append_vals(g_array_new(FALSE, FALSE, size), g_variant_get_data(child),
				   g_variant_get_size(child) / size);
}

void queue_load(struct queue *queue, GVariant *saved)
{
	GHashTable *tables[] = { queue->visited, queue->segments, queue->ordered, queue->tries,
				 queue->equivalent };
	g_autoptr(GVariant) items = g_variant_get_child_value(saved, 0);

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		key_table_load(tables[i], saved, i + 1);
	g_variant_get_child(saved, G_N_ELEMENTS(tables) + 1, "u", &queue->dropped);
	g_variant_get_child(saved, G_N_ELEMENTS(tables) + 2, "u", &queue->fewest_left_out);
	for (size_t i = 0; i < g_variant_n_children(items); i++) {
		g_autoptr(GVariant) entry = g_variant_get_child_value(items, i);
		g_autoptr(GArray) candidate = load_array(entry, 0, sizeof(struct candidate));

		if (key_set_has(queue->waiting,
				g_array_index(candidate, struct candidate, 0).identity))
			continue;

		struct queue_item *item = g_new0(struct queue_item, 1);

		item->candidate = g_array_index(candidate, struct candidate, 0);
		item->candidate.prefix = load_array(entry, 1, sizeof(struct sect_rule));
		item->motives = load_array(entry, 2, sizeof(struct motive));
		insert(queue, item);
	}
}
