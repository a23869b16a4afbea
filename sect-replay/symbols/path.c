// SPDX-License-Identifier: GPL-2.0-or-later
// Unions and bit fields give several ways from a type to the same bytes. All are listed, and then
// narrowed down by the other candidates, by the names in the source, and by the size of the access.
#include "symbols/path.h"

#include "symbols/word.h"

#define MAX_DEPTH 24
#define MAX_ALTERNATIVES 3
// A struct that starts with one of at least this size extends it, as struct inet_sock does
// struct sock. A field there is named after the base, whichever extension is in hand. The locks,
// lists and timers that a struct may merely happen to start with are all smaller.
#define MIN_BASE_BYTES 256

// One way into the outer type, so far.
struct way {
	const char *root; // the type or global that @members start from
	char *members; // ".cb.skb"
	const struct type *type;
	uint64_t offset; // within @type
	uint64_t met; // a bit for each candidate whose type it has passed through
	unsigned depth, mentions;
	bool in_array, exact, is_volatile;
};

struct path_walk {
	struct types *types;
	const struct path_query *query;
	const GArray *candidates;
	const struct type_candidate *outer;
	GArray *ways;
};

static void way_clear(void *data)
{
	g_free(((struct way *)data)->members);
}

static bool is_flexible(struct types *types, const struct type *type)
{
	for (unsigned depth = 0; type->kind == TYPE_RECORD && depth < MAX_DEPTH; depth++) {
		const GArray *members = type_members(types, type);

		if (!members->len)
			return false;
		type = type_get(types,
				g_array_index(members, struct type_member, members->len - 1).type);
	}
	return type->kind == TYPE_ARRAY && !type->size;
}

static bool holds(const struct type *type, uint64_t offset, uint32_t size)
{
	return offset < type->size && size <= type->size - offset;
}

static void finish_way(struct path_walk *walk, struct way way)
{
	if ((walk->outer->indexed && !way.in_array) || (!walk->query->size && !way.exact))
		return;
	way.members = g_strdup(way.members);
	g_array_append_val(walk->ways, way);
}

static void descend(struct path_walk *walk, struct way way);

static void enter_member(struct path_walk *walk, struct way way, const struct type_member *member)
{
	const struct type *type = type_get(walk->types, member->type);
	bool is_base = !way.members[0] && !walk->outer->global && !member->offset && type->name &&
		       type->size >= MIN_BASE_BYTES && way.type->size > type->size;
	g_autofree char *members = member->name && !is_base
					   ? g_strconcat(way.members, ".", member->name, NULL)
					   : g_strdup(way.members);

	way.root = is_base ? type->name : way.root;
	way.members = members;
	way.mentions += member->name ? text_mentions(walk->query->source, member->name) : 0;
	way.offset -= member->offset;
	way.type = type;
	way.exact = member->name;
	if (member->bitfield_bytes)
		finish_way(walk, way);
	else
		descend(walk, way);
}

// The word that holds a bit field is loaded whole, but never together with another kind of member.
static bool is_among_bitfields(const struct path_walk *walk, const struct way *way)
{
	array_each(struct type_member, member, type_members(walk->types, way->type)) {
		if (!member->bitfield_bytes && member->offset > way->offset &&
		    member->offset - way->offset < walk->query->size)
			return false;
	}
	return walk->query->size && walk->query->size <= sizeof(uint64_t);
}

static bool enter_record(struct path_walk *walk, const struct way *way)
{
	uint32_t size = walk->query->size;
	bool entered = false;

	array_each(struct type_member, member, type_members(walk->types, way->type)) {
		const struct type *type = type_get(walk->types, member->type);
		uint64_t offset = way->offset - member->offset;
		bool fits;

		if (member->bitfield_bytes)
			fits = member->name &&
			       (offset < member->bitfield_bytes || -offset < size) &&
			       is_among_bitfields(walk, way);
		else
			fits = holds(type, offset, size) ||
			       (way->offset >= member->offset && walk->outer->indexed &&
				is_flexible(walk->types, type));
		if (fits)
			enter_member(walk, *way, member);
		entered |= fits;
	}
	return entered;
}

static bool enter_array(struct path_walk *walk, struct way way)
{
	const struct type *element = type_get(walk->types, way.type->target);

	if (element->size <= 1 || !holds(element, way.offset % element->size, walk->query->size))
		return false;

	g_autofree char *members = walk->outer->indexed
					   ? g_strconcat(way.members, "[]", NULL)
					   : g_strdup_printf("%s[%" PRIu64 "]", way.members,
							     way.offset / element->size);

	way.members = members;
	way.offset %= element->size;
	way.type = element;
	descend(walk, way);
	return true;
}

// On entry, @way.exact says whether @way has a name of its own at which it may stop.
static void descend(struct path_walk *walk, struct way way)
{
	const struct path_query *query = walk->query;
	const struct type *type = way.type;
	bool is_whole =
		!way.offset && (query->size ? query->size == type->size : type_is_lock(type));

	if (way.depth++ > MAX_DEPTH)
		return;
	for (unsigned i = 0; i < walk->candidates->len; i++) {
		const struct type_candidate *type_candidate =
			&g_array_index(walk->candidates, struct type_candidate, i);

		if (type_candidate == walk->outer ||
		    (type->name && streq(type_candidate->type->name, type->name) &&
		     (type_candidate->offset == way.offset || walk->outer->indexed)))
			way.met |= 1ULL << i;
	}
	way.is_volatile |= type->is_volatile;
	way.in_array |= type->kind == TYPE_ARRAY;
	if (!is_whole || !way.exact || query->to_scalar) {
		if (type->kind == TYPE_RECORD && enter_record(walk, &way))
			return;
		if (type->kind == TYPE_ARRAY && enter_array(walk, way))
			return;
	}
	way.exact = is_whole;
	finish_way(walk, way);
}

// Claims of types no larger than where a way ends lie beyond it, and cannot speak against it.
static bool agrees_with_candidates(const struct path_walk *walk, const struct way *way)
{
	for (unsigned i = 0; i < walk->candidates->len; i++) {
		const struct type *type =
			g_array_index(walk->candidates, struct type_candidate, i).type;

		if (!(way->met & 1ULL << i) && type->size > way->type->size)
			return false;
	}
	return true;
}

static int compare_ways(const void *pa, const void *pb)
{
	const struct way *a = pa, *b = pb;

	return __builtin_popcountll(b->met) - __builtin_popcountll(a->met) ?:
		       (int)b->mentions - (int)a->mentions ?: b->exact - a->exact;
}

static int compare_ways_and_lengths(const void *pa, const void *pb)
{
	const struct way *a = pa, *b = pb;

	return compare_ways(a, b) ?: (int)strlen(a->members) - (int)strlen(b->members);
}

// struct_group() gives each member a second way, through the group's name.
static bool is_same_member(const struct way *a, const struct way *b)
{
	const char *last = strrchr(a->members, '.');

	return last && streq(last, strrchr(b->members, '.')) && a->offset == b->offset;
}

// What @count ways have in common, or failing that their first members, as ".{a|b}".
static char *join_ways(const struct way *ways, unsigned count)
{
	size_t common = strlen(ways[0].members);

	for (unsigned i = 1; i < count; i++) {
		while (common && (strncmp(ways[0].members, ways[i].members, common) ||
				  !strchr(".[", ways[0].members[common]) ||
				  !strchr(".[", ways[i].members[common])))
			common--;
	}
	if (common || count == 1)
		return g_strndup(ways[0].members, common);

	g_autoptr(GString) names = g_string_new(NULL);
	unsigned n_names = 0;

	for (unsigned i = 0; i < count; i++) {
		const char *start = ways[i].members + (ways[i].members[0] != '\0');
		g_autofree char *name = g_strndup(start, strcspn(start, ".["));

		if (name[0] && !text_has_word(names->str, name))
			g_string_append_printf(names, "%s%s", n_names++ ? "|" : "", name);
	}
	return n_names > 1 && n_names <= MAX_ALTERNATIVES ? g_strdup_printf(".{%s}", names->str)
							  : NULL;
}

static bool choose_way(struct path_walk *walk, struct path *ret)
{
	for (unsigned i = walk->ways->len; i--;) {
		if (!agrees_with_candidates(walk, &g_array_index(walk->ways, struct way, i)))
			g_array_remove_index(walk->ways, i);
	}
	if (!walk->ways->len)
		return false;
	g_array_sort(walk->ways, compare_ways_and_lengths);

	const struct way *ways = (void *)walk->ways->data;
	unsigned count = 1;
	bool one_member = true, is_volatile = ways[0].is_volatile;

	for (; count < walk->ways->len && !compare_ways(ways, &ways[count]); count++) {
		if (ways[count].root != ways[0].root)
			return false;
		one_member &= is_same_member(ways, &ways[count]);
		is_volatile |= ways[count].is_volatile;
	}

	g_autofree char *members = join_ways(ways, one_member ? 1 : count);

	if (!members)
		return false;
	*ret = (struct path){ *walk->outer, g_strconcat(ways[0].root, members, NULL),
			      one_member ? ways[0].type : NULL, is_volatile };
	return true;
}

// Globals first, then the largest; of two that are alike, the one that knows its index.
static int compare_candidates(const void *pa, const void *pb)
{
	const struct type_candidate *a = pa, *b = pb;

	return !!b->global - !!a->global ?:
		       (a->type->size < b->type->size) - (a->type->size > b->type->size) ?:
									 a->indexed - b->indexed;
}

// List code casts a head to an entry. A type that has no lock at the address is not the lock's.
static bool has_lock_there(struct types *types, const struct type_candidate *type_candidate)
{
	g_autoptr(GArray) alone = g_array_new(false, false, sizeof(struct type_candidate));
	g_auto(path) found = {};

	g_array_append_val(alone, *type_candidate);
	return path_find(types, &(struct path_query){ alone }, &found);
}

static GArray *covering_candidates(struct types *types, const struct path_query *query)
{
	GArray *candidates = g_array_new(false, false, sizeof(struct type_candidate));

	array_each(struct type_candidate, type_candidate, query->candidates) {
		const struct type *type = type_candidate->type;

		if (!query->size && query->candidates->len > 1 &&
		    !has_lock_there(types, type_candidate))
			continue;
		if ((type_candidate->global || (type->kind == TYPE_RECORD && type->name)) &&
		    (holds(type, type_candidate->offset, query->size) ||
		     (type_candidate->indexed &&
		      type_candidate->offset - type->size < MIN_BASE_BYTES &&
		      is_flexible(types, type))))
			g_array_append_val(candidates, *type_candidate);
	}
	g_array_sort(candidates, compare_candidates);
	return g_array_set_size(candidates, MIN(candidates->len, 64));
}

bool path_find(struct types *types, const struct path_query *query, struct path *ret)
{
	g_autoptr(GArray) candidates = covering_candidates(types, query);

	if (!candidates->len)
		return false;

	g_autoptr(GArray) ways = g_array_new(false, false, sizeof(struct way));
	struct path_walk walk = { types, query, candidates, (void *)candidates->data, ways };

	g_array_set_clear_func(ways, way_clear);
	descend(&walk, (struct way){ .root = walk.outer->global ?: walk.outer->type->name,
				     .members = "",
				     .type = walk.outer->type,
				     .offset = walk.outer->offset,
				     .exact = walk.outer->global || !query->size });
	return choose_way(&walk, ret);
}

void path_clear(struct path *path)
{
	g_clear_pointer(&path->name, g_free);
}
