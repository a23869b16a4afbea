// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/queue.h"

#include "abi/point.h"

#define COST_SEEN_REVERSED 10
#define COST_A_TRY 6
#define MAX_COST_OF_TRIES 60
#define MAX_WAITING 200000
#define MAX_PAIRS 64

struct item {
	struct suggestion suggestion;
	uint64_t identity;
	int cost; // the suggestion's, and what has been learnt since
	unsigned serial; // breaks ties, so that the same runs give the same order
	GArray *pairs; // uint64_t: every conflict that it was suggested for
	GSequenceIter *place;
};

struct queue {
	struct coverage *coverage;
	GSequence *items;
	GHashTable *known; // an identity, to its item while that waits and to NULL afterwards
	GHashTable *tries; // by site, and by group
	unsigned serial, essentials;
};

static void item_free(void *data)
{
	struct item *item = data;

	if (item->suggestion.prefix)
		g_array_unref(item->suggestion.prefix);
	g_array_unref(item->pairs);
	g_free(item);
}

struct queue *queue_create(struct coverage *coverage)
{
	struct queue *new = g_new(struct queue, 1);

	*new = (struct queue){ coverage, g_sequence_new(item_free), g_hash_table_new(NULL, NULL),
			       g_hash_table_new(NULL, NULL) };
	return new;
}

void queue_destroy(struct queue *queue)
{
	g_sequence_free(queue->items);
	g_hash_table_unref(queue->known);
	g_hash_table_unref(queue->tries);
	g_free(queue);
}

static int cheaper_first(const void *a, const void *b, void *unused)
{
	const struct item *x = a, *y = b;

	return x->cost != y->cost ? x->cost - y->cost
				  : (x->serial > y->serial) - (x->serial < y->serial);
}

static uint64_t rule_identity(const struct sect_rule *rule)
{
	return rule->key ? sect_mix(sect_mix(rule->key, rule->to), rule->hold_ms) : 0;
}

static uint64_t identity_of(const struct suggestion *suggestion)
{
	uint64_t identity = rule_identity(&suggestion->rule);

	for (unsigned i = 0; i < suggestion->n_prefix; i++)
		identity += rule_identity(&g_array_index(suggestion->prefix, struct sect_rule, i));
	return identity;
}

static unsigned tries_at(const struct queue *queue, uint64_t site)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(queue->tries, GSIZE_TO_POINTER(site)));
}

static int cost_now(const struct queue *queue, const struct suggestion *suggestion)
{
	int cost = suggestion->cost;

	if (suggestion->pair && coverage_saw_reversed(queue->coverage, suggestion->pair))
		cost += COST_SEEN_REVERSED;
	if (suggestion->site)
		cost += (int)MIN(tries_at(queue, suggestion->site) * COST_A_TRY, MAX_COST_OF_TRIES);
	return cost + (suggestion->group ? (int)tries_at(queue, suggestion->group) : 0);
}

static void count_try(struct queue *queue, uint64_t site)
{
	g_hash_table_insert(queue->tries, GSIZE_TO_POINTER(site),
			    GUINT_TO_POINTER(tries_at(queue, site) + 1));
}

static void merge(struct queue *queue, struct item *item, const struct suggestion *suggestion)
{
	int cost = cost_now(queue, suggestion);
	bool known = !suggestion->pair || item->pairs->len == MAX_PAIRS;

	array_each(uint64_t, pair, item->pairs)
		known |= *pair == suggestion->pair;
	if (!known)
		g_array_append_val(item->pairs, suggestion->pair);
	queue->essentials += suggestion->essential && !item->suggestion.essential;
	item->suggestion.essential |= suggestion->essential;
	if (cost >= item->cost)
		return;
	item->cost = cost;
	item->suggestion.cost = suggestion->cost;
	item->suggestion.pair = suggestion->pair;
	item->suggestion.group = suggestion->group;
	g_sequence_sort_changed(item->place, cheaper_first, NULL);
}

void queue_add(struct queue *queue, const struct suggestion *suggestion)
{
	uint64_t identity = identity_of(suggestion);
	struct item *item;

	if (g_hash_table_lookup_extended(queue->known, GSIZE_TO_POINTER(identity), NULL,
					 (void **)&item)) {
		if (item)
			merge(queue, item, suggestion);
		else if (suggestion->pair)
			coverage_attempt(queue->coverage, suggestion->pair);
		return;
	}
	if (!suggestion->essential && g_sequence_get_length(queue->items) >= MAX_WAITING)
		return;
	item = g_new(struct item, 1);
	*item = (struct item){ *suggestion, identity, cost_now(queue, suggestion), queue->serial++,
			       g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	if (suggestion->prefix)
		g_array_ref(suggestion->prefix);
	if (suggestion->pair)
		g_array_append_val(item->pairs, suggestion->pair);
	item->place = g_sequence_insert_sorted(queue->items, item, cheaper_first, NULL);
	queue->essentials += suggestion->essential;
	g_hash_table_insert(queue->known, GSIZE_TO_POINTER(identity), item);
}

// Costs only rise, so it is enough to bring the head up to date until it stays the head.
static struct item *head(struct queue *queue)
{
	while (!g_sequence_is_empty(queue->items)) {
		struct item *item = g_sequence_get(g_sequence_get_begin_iter(queue->items));
		int cost = cost_now(queue, &item->suggestion);

		if (cost <= item->cost)
			return item;
		item->cost = cost;
		g_sequence_sort_changed(item->place, cheaper_first, NULL);
	}
	return NULL;
}

int queue_next_cost(struct queue *queue)
{
	const struct item *item = head(queue);

	return item ? item->cost : INT_MAX;
}

GArray *queue_take(struct queue *queue)
{
	struct item *item = head(queue);
	const struct suggestion *suggestion = &item->suggestion;
	GArray *rules = rules_new();

	if (suggestion->n_prefix)
		g_array_append_vals(rules, suggestion->prefix->data, suggestion->n_prefix);
	if (suggestion->rule.key)
		g_array_append_val(rules, suggestion->rule);
	array_each(uint64_t, pair, item->pairs)
		coverage_attempt(queue->coverage, *pair);
	queue->essentials -= suggestion->essential;
	count_try(queue, suggestion->site);
	count_try(queue, suggestion->group);
	g_hash_table_insert(queue->known, GSIZE_TO_POINTER(item->identity), NULL);
	g_sequence_remove(item->place);
	return rules;
}

unsigned queue_essentials(const struct queue *queue)
{
	return queue->essentials;
}
