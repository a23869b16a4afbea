// SPDX-License-Identifier: GPL-2.0-or-later
// Comparing anchors. This knows nothing of runs or of symbols.
//
// A patch seldom changes all of an anchor: moved code keeps its text, a rewritten statement keeps
// its field, and a renamed function keeps its callers. So each part that agrees earns points, and
// the place with the most wins. Among equals, the count of earlier visits decides, then the line.
#include "trace/anchor.h"

#include "util/term.h"

enum weight {
	WEIGHT_FUNCTION = 8,
	WEIGHT_TEXT = 8,
	WEIGHT_FIELD = 6,
	WEIGHT_FIRST_CALLER = 4,
	WEIGHT_CALLER = 2,
	WEIGHT_DETAIL = 1, // the size, the helper, the file
};

struct rating {
	enum anchor_grade grade;
	int score;
	uint32_t nth_distance, line_distance;
};

const char *anchor_grade_name(enum anchor_grade grade)
{
	static const char *const names[] = {
		"identical", "moved", "renamed", "rewritten", "nearby", "lost",
	};

	return names[grade];
}

static bool agree(const char *a, const char *b)
{
	return a && streq(a, b);
}

static bool disagree(const char *a, const char *b)
{
	return a && b && !streq(a, b);
}

static uint32_t distance(uint32_t a, uint32_t b)
{
	return a > b ? a - b : b - a;
}

// Fields are told apart by their last member, since a build may know a fuller or another type.
static const char *member(const char *field)
{
	return field ? strrchr(field, '.') ?: field : NULL;
}

static bool has_caller(const struct trace_anchor *anchor, const char *function)
{
	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++)
		if (agree(anchor->callers[i], function))
			return true;
	return false;
}

static bool is_within(const struct trace_anchor *place, const char *function)
{
	return agree(place->function, function) || has_caller(place, function);
}

static int caller_score(const struct trace_anchor *want, const struct trace_anchor *place)
{
	int score = agree(want->callers[0], place->callers[0]) ? WEIGHT_FIRST_CALLER : 0;

	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++) {
		score += is_within(place, want->callers[i]) ? WEIGHT_CALLER : 0;
		score += agree(want->callers[i], place->callers[i]) ? WEIGHT_DETAIL : 0;
	}
	return score;
}

// A small function is called from many places, and only one of them is the anchor's. Its caller
// must still be on the stack, or else have been renamed, or have been merged into its own caller.
static bool same_path(const struct trace_anchor *want, const struct trace_anchor *place)
{
	return !want->callers[0] || is_within(place, want->callers[0]) ||
	       agree(want->callers[1], place->callers[1]) ||
	       agree(want->callers[1], place->callers[0]);
}

// Renamed in place, moved into a new helper, or merged into its caller.
static bool took_over(const struct trace_anchor *want, const struct trace_anchor *place,
		      bool function_runs)
{
	if (agree(want->function, place->callers[0]))
		return true;
	return !function_runs && same_path(want, place);
}

static enum anchor_grade grade_place(const struct trace_anchor *want,
				     const struct trace_anchor *place, bool function_runs)
{
	if (want->point != place->point)
		return ANCHOR_LOST;
	if (anchor_equal(want, place))
		return ANCHOR_IDENTICAL;

	bool in_place = streq(want->function, place->function) && same_path(want, place);
	bool same_field = agree(member(want->field), member(place->field));
	bool other_field = disagree(member(want->field), member(place->field));
	bool same_text = agree(want->text, place->text);

	if (other_field || !(in_place || took_over(want, place, function_runs)))
		return ANCHOR_LOST;
	if (same_text)
		return in_place ? ANCHOR_MOVED : ANCHOR_RENAMED;
	if (same_field)
		return in_place && !disagree(want->text, place->text) ? ANCHOR_MOVED
								      : ANCHOR_REWRITTEN;
	// With no source to compare, there is little else to go by.
	if (in_place && !disagree(want->text, place->text) && want->size == place->size)
		return want->function ? ANCHOR_REWRITTEN : ANCHOR_MOVED;
	// Locks and frees are few in one function.
	if (in_place && want->point >= TRACE_FREE && agree(want->helper, place->helper))
		return ANCHOR_REWRITTEN;
	return ANCHOR_LOST;
}

static int match_score(const struct trace_anchor *want, const struct trace_anchor *place)
{
	return agree(want->function, place->function) * WEIGHT_FUNCTION +
	       agree(want->text, place->text) * WEIGHT_TEXT +
	       agree(member(want->field), member(place->field)) * WEIGHT_FIELD +
	       caller_score(want, place) +
	       (streq(want->helper, place->helper) + (want->size == place->size) +
		agree(want->file, place->file) + agree(want->field, place->field)) *
		       WEIGHT_DETAIL;
}

// Best is the anchor's function, then what it calls, then likewise each of its callers. 0 is none.
static int nearby_score(const struct trace_anchor *want, const struct trace_anchor *place)
{
	// Where a thread blocks or ends is no place to preempt it, and the other way round.
	if (want->point > TRACE_LEAVE || place->point > TRACE_LEAVE)
		return 0;
	for (int depth = 0; depth <= TRACE_STACK_DEPTH; depth++) {
		const char *function = depth ? want->callers[depth - 1] : want->function;

		if (is_within(place, function))
			return 2 * (TRACE_STACK_DEPTH + 1 - depth) +
			       agree(place->function, function);
	}
	return 0;
}

static struct rating rate(const struct trace_anchor *want, const struct trace_anchor *place,
			  bool function_runs)
{
	struct rating rating = {
		.grade = grade_place(want, place, function_runs),
		.line_distance = streq(want->file, place->file) ? distance(want->line, place->line)
								: UINT32_MAX,
	};

	if (anchor_found(rating.grade)) {
		rating.score = match_score(want, place);
		rating.nth_distance = distance(want->nth, place->nth);
	} else {
		rating.score = nearby_score(want, place);
		rating.grade = rating.score ? ANCHOR_NEARBY : ANCHOR_LOST;
	}
	return rating;
}

static bool is_better(const struct rating *a, const struct rating *b)
{
	if (anchor_found(a->grade) != anchor_found(b->grade))
		return anchor_found(a->grade);
	if (a->score != b->score)
		return a->score > b->score;
	if (a->nth_distance != b->nth_distance)
		return a->nth_distance < b->nth_distance;
	return a->line_distance < b->line_distance;
}

enum anchor_grade anchor_pick(const struct trace_anchor *anchor, const struct trace_anchor *places,
			      size_t n_places, size_t *ret)
{
	struct rating best = { .grade = ANCHOR_LOST };
	bool function_runs = false;

	for (size_t i = 0; i < n_places && !function_runs; i++)
		function_runs = is_within(&places[i], anchor->function) &&
				has_caller(&places[i], anchor->callers[0]);
	for (size_t i = 0; i < n_places; i++) {
		struct rating rating = rate(anchor, &places[i], function_runs);

		if (is_better(&rating, &best)) {
			best = rating;
			*ret = i;
		}
	}
	return best.grade;
}

bool anchor_alike(const struct trace_anchor *a, const struct trace_anchor *b)
{
	if (a->point != b->point || disagree(member(a->field), member(b->field)))
		return false;
	return !a->field || b->field || a->size == b->size;
}

bool anchor_equal(const struct trace_anchor *a, const struct trace_anchor *b)
{
	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++)
		if (!streq(a->callers[i], b->callers[i]))
			return false;
	return streq(a->thread, b->thread) && streq(a->call, b->call) &&
	       a->occurrence == b->occurrence && a->point == b->point && a->size == b->size &&
	       streq(a->function, b->function) && streq(a->helper, b->helper) &&
	       !disagree(a->field, b->field) && !disagree(a->text, b->text) && a->nth == b->nth &&
	       streq(a->file, b->file) && a->line == b->line;
}

struct trace_anchor anchor_copy(const struct trace_anchor *anchor, GStringChunk *strings)
{
	struct trace_anchor copy = *anchor;
	const char **texts[7 + TRACE_STACK_DEPTH] = {
		&copy.thread, &copy.call, &copy.function, &copy.helper,
		&copy.field,  &copy.text, &copy.file,
	};

	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++)
		texts[G_N_ELEMENTS(texts) - 1 - i] = &copy.callers[i];
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (*texts[i])
			*texts[i] = g_string_chunk_insert_const(strings, *texts[i]);
	return copy;
}

char *anchor_format_place(const struct trace_anchor *anchor)
{
	static const char *const nouns[TRACE_POINTS] = {
		"read", "write", "free", "lock", "entry", "return", "wait", "exit", "spin",
	};
	GString *text = g_string_new(nouns[anchor->point]);

	if (anchor->field)
		g_string_append_printf(text, " of %s", anchor->field);
	else if (anchor->point <= TRACE_WRITE)
		g_string_append_printf(text, " of %u byte%s", anchor->size, plural(anchor->size));
	if (anchor->function)
		g_string_append_printf(text, " in %s", anchor->function);
	if (anchor->file)
		g_string_append_printf(text, " (%s:%u)", anchor->file, anchor->line);
	if (anchor->nth)
		g_string_append_printf(text, ", visit %" PRIu64, (uint64_t)anchor->nth + 1);
	return g_string_free(text, FALSE);
}

char *anchor_format_call(const struct trace_anchor *anchor)
{
	// A work item's thread is named after it already.
	if (!anchor->call || g_str_has_prefix(anchor->call, "work "))
		return g_strdup(anchor->thread);
	if (!anchor->occurrence)
		return g_strdup_printf("%s in %s", anchor->thread, anchor->call);
	return g_strdup_printf("%s in %s #%" PRIu64, anchor->thread, anchor->call,
			       (uint64_t)anchor->occurrence + 1);
}

char *anchor_format(const struct trace_anchor *anchor)
{
	if (!anchor->thread)
		return g_strdup("a place that the run did not come to");

	g_autofree char *call = anchor_format_call(anchor);
	g_autofree char *place = anchor_format_place(anchor);

	return g_strdup_printf("%s, %s", call, place);
}
