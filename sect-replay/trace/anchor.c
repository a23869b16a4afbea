// SPDX-License-Identifier: GPL-2.0-or-later
// The anchors of a run's places. Names cost DWARF look-ups, so a call's places are named only
// when one of them is asked for.
#include "trace/anchor.h"

#include "analysis/describe.h"

#define MAX_TEXT_BYTES 160

struct place {
	const struct sect_event *event;
	size_t position;
};

// The places of one call, or those of one thread that are in no call.
struct stretch {
	GArray *places; // struct place, in order; NULL if there are none
	struct trace_anchor *anchors; // one for each, once they are named
};

struct anchor_index {
	struct symtab *st;
	const struct run *run;
	GStringChunk *strings;
	const char **labels; // of each thread
	GHashTable *threads; // by label
	struct stretch *stretches; // the calls, and then the threads
	GHashTable *sites; // struct anchor_site
};

// All events with one pc and stack have these names.
struct anchor_site {
	uint64_t key;
	struct trace_anchor names;
};

static const char *keep(struct anchor_index *index, const char *text)
{
	return text ? g_string_chunk_insert_const(index->strings, text) : NULL;
}

static bool is_place(const struct sect_event *event)
{
	return event->kind <= SECT_EXIT || event->kind == SECT_SPIN;
}

static struct stretch *stretch_of(struct anchor_index *index, const struct sect_event *event)
{
	bool in_call = event->call != SECT_NO_CALL;

	return &index->stretches[in_call ? event->call : index->run->n_calls + event->thread];
}

// A switch's place is logged again when its thread resumes, if it ever does. That event then takes
// the place over.
static void add_place(struct anchor_index *index, const struct sect_event *event, size_t position,
		      bool logged)
{
	if (!is_place(event) || event->thread >= index->run->n_threads)
		return;

	struct stretch *stretch = stretch_of(index, event);
	const struct place place = { event, position };

	if (!stretch->places)
		stretch->places = g_array_new(FALSE, FALSE, sizeof(place));

	GArray *places = stretch->places;
	struct place *last =
		places->len ? &g_array_index(places, struct place, places->len - 1) : NULL;

	if (!last || last->event->key != event->key || last->event->kind != event->kind)
		g_array_append_val(places, place);
	else if (logged)
		*last = place;
}

struct anchor_index *anchor_index_new(struct symtab *st, const struct run *run)
{
	struct anchor_index *index = g_new(struct anchor_index, 1);

	*index = (struct anchor_index){
		.st = st,
		.run = run,
		.strings = g_string_chunk_new(4096),
		.labels = g_new(const char *, run->n_threads),
		.threads = g_hash_table_new(g_str_hash, g_str_equal),
		.stretches = g_new0(struct stretch, run->n_calls + run->n_threads),
		.sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
	for (unsigned i = 0; i < run->n_threads; i++) {
		g_autofree char *label = describe_thread(st, run, i);

		index->labels[i] = keep(index, label);
		g_hash_table_insert(index->threads, (void *)index->labels[i], &run->threads[i]);
	}
	for (size_t i = 0, sw = 0; i <= run->n_events; i++) {
		for (; sw < run->n_switches && run->switches[sw].index <= i; sw++)
			add_place(index, &run->switches[sw].at, i, false);
		if (i < run->n_events)
			add_place(index, &run->events[i], i, true);
	}
	return index;
}

void anchor_index_free(struct anchor_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; i < index->run->n_calls + index->run->n_threads; i++) {
		g_clear_pointer(&index->stretches[i].places, g_array_unref);
		g_free(index->stretches[i].anchors);
	}
	g_free(index->stretches);
	g_free(index->labels);
	g_hash_table_unref(index->threads);
	g_hash_table_unref(index->sites);
	g_string_chunk_free(index->strings);
	g_free(index);
}

const char *anchor_thread_label(struct anchor_index *index, unsigned thread)
{
	return thread < index->run->n_threads ? index->labels[thread] : NULL;
}

const struct sect_thread *anchor_find_thread(struct anchor_index *index, const char *label)
{
	return label ? g_hash_table_lookup(index->threads, label) : NULL;
}

// The line with each run of white space as one blank, so that indenting it changes nothing.
static const char *source_text(struct anchor_index *index, const struct source_frame *frame)
{
	g_autofree char *text = describe_source(index->st, frame);
	size_t len = 0;

	for (const char *c = text; c && *c && len < MAX_TEXT_BYTES; c++) {
		if (!g_ascii_isspace(*c))
			text[len++] = *c;
		else if (len && text[len - 1] != ' ')
			text[len++] = ' ';
	}
	if (!len)
		return NULL;
	text[len] = '\0';
	return keep(index, text);
}

static void name_site(struct anchor_index *index, const struct sect_event *event,
		      struct trace_anchor *names)
{
	const struct source_frame *shown = describe_frame(index->st, index->run, event);

	if (!shown)
		return;

	g_autoptr(GArray) stack = describe_stack(index->st, index->run, event);
	size_t n_callers = 0;
	bool outside = false;

	names->function = keep(index, shown->function);
	names->file = keep(index, shown->file);
	names->line = shown->line;
	names->text = source_text(index, shown);
	array_each(const struct source_frame, frame, stack) {
		if (outside && !frame_is_helper(frame) && n_callers < TRACE_STACK_DEPTH)
			names->callers[n_callers++] = keep(index, frame->function);
		outside |=
			frame->address == shown->address && streq(frame->function, shown->function);
		if (!outside)
			names->helper = keep(index, frame->function);
	}
}

// All but the thread, the call and the count.
static struct trace_anchor name_event(struct anchor_index *index, const struct sect_event *event)
{
	uint64_t key = (uint64_t)event->pc << 32 | event->stack;
	struct anchor_site *site = g_hash_table_lookup(index->sites, &key);

	if (!site) {
		site = g_new0(struct anchor_site, 1);
		site->key = key;
		name_site(index, event, &site->names);
		g_hash_table_add(index->sites, site);
	}

	struct trace_anchor anchor = site->names;
	bool has_operand = event->kind <= SECT_WRITE || event->kind == SECT_LOCK;
	const struct field *field = has_operand ? describe_field(index->st, event) : NULL;

	G_STATIC_ASSERT((int)TRACE_EXIT == (int)SECT_EXIT && (int)TRACE_LOCK == (int)SECT_LOCK);
	anchor.point = event->kind <= SECT_EXIT ? (enum trace_point)event->kind : TRACE_SPIN;
	anchor.size = has_operand ? event->size : 0;
	anchor.field = field ? keep(index, field->name) : NULL;
	return anchor;
}

// Visits are counted among the anchors of one call that agree in all but the file and line. Their
// strings are interned.
static unsigned visit_hash(const void *data)
{
	const struct trace_anchor *a = data;

	return g_direct_hash(a->function) ^ g_direct_hash(a->text) * 31 ^
	       g_direct_hash(a->callers[0]) * 961 ^ a->size;
}

static gboolean visit_equal(const void *left, const void *right)
{
	const struct trace_anchor *a = left, *b = right;

	return a->point == b->point && a->size == b->size && a->function == b->function &&
	       a->helper == b->helper && a->field == b->field && a->text == b->text &&
	       memcmp(a->callers, b->callers, sizeof(a->callers)) == 0;
}

static const struct trace_anchor *name_stretch(struct anchor_index *index, struct stretch *stretch)
{
	if (stretch->anchors)
		return stretch->anchors;

	const struct sect_event *first = g_array_index(stretch->places, struct place, 0).event;
	g_autofree char *call = describe_call(index->st, index->run, first->call);
	g_autoptr(GHashTable) latest = g_hash_table_new(visit_hash, visit_equal);
	struct trace_anchor *anchor = g_new(struct trace_anchor, stretch->places->len);

	stretch->anchors = anchor;
	array_each(const struct place, place, stretch->places) {
		*anchor = name_event(index, place->event);
		anchor->thread = index->labels[first->thread];
		anchor->call = keep(index, call);
		anchor->occurrence = call ? index->run->calls[first->call].occurrence : 0;

		const struct trace_anchor *earlier = g_hash_table_lookup(latest, anchor);

		anchor->nth = earlier ? earlier->nth + 1 : 0;
		g_hash_table_add(latest, anchor++);
	}
	return stretch->anchors;
}

// The first of the stretch's places that is at @position or later.
static size_t first_from(const struct stretch *stretch, size_t position)
{
	size_t low = 0, high = stretch->places->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (g_array_index(stretch->places, struct place, middle).position < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct trace_anchor anchor_of(struct anchor_index *index, const struct sect_event *event,
				     size_t position)
{
	if (!is_place(event) || event->thread >= index->run->n_threads)
		return (struct trace_anchor){ 0 };

	struct stretch *stretch = stretch_of(index, event);
	const struct place *places = (const void *)stretch->places->data;
	size_t at = first_from(stretch, position);

	// A wait is logged before its switch, and a parked thread's point after it.
	for (size_t i = at ? at - 1 : 0; i < stretch->places->len; i++)
		if (places[i].event->key == event->key && places[i].event->kind == event->kind)
			return name_stretch(index, stretch)[i];
	return (struct trace_anchor){ 0 };
}

struct trace_anchor anchor_of_event(struct anchor_index *index, size_t event)
{
	return anchor_of(index, &index->run->events[event], event);
}

struct trace_anchor anchor_of_switch(struct anchor_index *index, const struct sect_switch *sw)
{
	return anchor_of(index, &sw->at, sw->index);
}

static bool has_name(struct anchor_index *index, size_t call, const char *name)
{
	g_autofree char *own = describe_call(index->st, index->run, (uint32_t)call);

	return streq(own, name);
}

const struct sect_call *anchor_find_call(struct anchor_index *index,
					 const struct trace_anchor *anchor)
{
	const struct run *run = index->run;
	const struct sect_thread *thread = anchor_find_thread(index, anchor->thread);

	for (size_t i = 0; thread && i < run->n_calls; i++)
		if (run->calls[i].thread == thread - run->threads &&
		    run->calls[i].occurrence == anchor->occurrence &&
		    has_name(index, i, anchor->call))
			return &run->calls[i];
	return NULL;
}

static struct stretch *find_stretch(struct anchor_index *index, const struct trace_anchor *anchor)
{
	const struct run *run = index->run;
	const struct sect_thread *thread = anchor_find_thread(index, anchor->thread);
	const struct sect_call *call = anchor_find_call(index, anchor);
	struct stretch *stretch = NULL;

	if (call)
		stretch = &index->stretches[call - run->calls];
	else if (thread && !anchor->call)
		stretch = &index->stretches[run->n_calls + (size_t)(thread - run->threads)];
	return stretch && stretch->places ? stretch : NULL;
}

static bool can_switch(const struct sect_event *event)
{
	return event->kind > SECT_LEAVE || event_is_switchable(event);
}

static struct anchor_match match_in(struct anchor_index *index, struct stretch *stretch,
				    const struct trace_anchor *anchor, size_t from, bool to_switch)
{
	const struct trace_anchor *anchors = name_stretch(index, stretch);
	const struct place *places = (const void *)stretch->places->data;
	size_t first = first_from(stretch, from), at = 0;
	struct anchor_match match = {
		.grade = anchor_pick(anchor, anchors + first, stretch->places->len - first, &at),
	};

	if (match.grade == ANCHOR_LOST)
		return match;
	at += first;
	if (to_switch && !can_switch(places[at].event)) {
		match.atomic = anchor_found(match.grade);
		match.grade = ANCHOR_NEARBY;
		while (at && !event_is_switchable(places[at].event))
			at--;
		if (!event_is_switchable(places[at].event))
			return (struct anchor_match){ .grade = ANCHOR_LOST,
						      .atomic = match.atomic };
	}
	match.event = places[at].event;
	match.position = places[at].position;
	match.seen = anchors[at];
	return match;
}

// How often the kernel runs a work item or a softirq is its own affair, and it may rename them. A
// program's calls, on the other hand, are the same on each kernel.
static struct anchor_match match_elsewhere(struct anchor_index *index,
					   const struct trace_anchor *anchor, size_t from,
					   bool to_switch)
{
	const struct run *run = index->run;
	struct anchor_match best = { .grade = ANCHOR_LOST };

	if (!anchor->function || !anchor->call || call_number(anchor->call) >= 0)
		return best;
	for (size_t i = 0; i < run->n_calls; i++) {
		if (run->calls[i].nr < SECT_CALL_WORK || !index->stretches[i].places)
			continue;

		struct anchor_match match =
			match_in(index, &index->stretches[i], anchor, from, to_switch);

		if (anchor_found(match.grade) && match.grade < best.grade)
			best = match;
	}
	return best;
}

static struct anchor_match find(struct anchor_index *index, const struct trace_anchor *anchor,
				size_t from, bool to_switch)
{
	struct stretch *stretch = find_stretch(index, anchor);

	return stretch ? match_in(index, stretch, anchor, from, to_switch)
		       : match_elsewhere(index, anchor, from, to_switch);
}

struct anchor_match anchor_find(struct anchor_index *index, const struct trace_anchor *anchor,
				bool to_switch)
{
	return find(index, anchor, 0, to_switch);
}

const struct sect_event *anchor_find_event(struct anchor_index *index,
					   const struct trace_anchor *anchor, size_t from)
{
	struct anchor_match match = find(index, anchor, from, false);
	bool logged = match.position < index->run->n_events &&
		      match.event == &index->run->events[match.position];

	return anchor_found(match.grade) && logged ? match.event : NULL;
}

static bool overlaps(const struct sect_event *event, uint64_t addr, uint32_t size)
{
	return event->addr < addr + size && addr < event->addr + event->size;
}

bool anchor_find_race(struct anchor_index *index, const struct trace_anchor race[2],
		      const struct sect_event **first, const struct sect_event **second)
{
	*first = race[0].thread ? anchor_find_event(index, &race[0], 0) : NULL;
	*second = *first ? anchor_find_event(index, &race[1], 0) : NULL;
	return *second && overlaps(*first, (*second)->addr, (*second)->size);
}

const struct sect_event *anchor_find_access(struct anchor_index *index,
					    const struct trace_anchor *anchor, size_t from,
					    uint64_t addr, uint32_t size)
{
	const struct sect_call *call = anchor_find_call(index, anchor);
	const struct run *run = index->run;

	for (size_t i = from; call && i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->call != call - run->calls || !event_is_access(event) ||
		    !overlaps(event, addr, size))
			continue;

		struct trace_anchor place = anchor_of_event(index, i);

		if (anchor_alike(anchor, &place))
			return event;
	}
	return NULL;
}
