// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/stats.h"

#define MAX_SAMPLES 512

#define COUNTER(name) { #name, offsetof(struct stats, name) }
#define PREDICTOR(name) { "predictor_" #name, offsetof(struct stats, predictor.name) }

static const struct counter {
	const char *key;
	size_t offset;
} counters[] = {
	COUNTER(milliseconds),    COUNTER(sequential_runs),
	COUNTER(concurrent_runs), COUNTER(concurrent_programs),
	COUNTER(troubled_runs),   COUNTER(failures),
	COUNTER(target_runs),     COUNTER(unreadable_seeds),
	COUNTER(refused_calls),   COUNTER(programs),
	COUNTER(edges),           COUNTER(orders),
	COUNTER(clusters),        PREDICTOR(advised),
	PREDICTOR(advised_new),   PREDICTOR(skipped),
	PREDICTOR(audited),       PREDICTOR(audited_new),
};

void stats_sample(struct stats *stats)
{
	struct sample now = { stats->milliseconds / 1000, stats_runs(stats), stats->edges,
			      stats->orders };
	GArray *history = stats->history;

	// Samples are kept about evenly spaced: the last one moves until it is far enough along.
	if (history->len > 1 &&
	    now.seconds - g_array_index(history, struct sample, history->len - 2).seconds <
		    now.seconds * 2 / MAX_SAMPLES)
		g_array_set_size(history, history->len - 1);
	if (history->len >= MAX_SAMPLES)
		for (unsigned i = 1; i < history->len; i++)
			g_array_remove_index(history, i);
	g_array_append_val(history, now);
}

static json_t *ratio(double value)
{
	return isnan(value) ? json_null() : json_real(value);
}

json_t *stats_to_json(const struct stats *stats)
{
	json_t *json = json_pack("{sI}", "runs", (json_int_t)stats_runs(stats));
	json_t *history = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		json_object_set_new(
			json, counters[i].key,
			json_integer(G_STRUCT_MEMBER(const uint64_t, stats, counters[i].offset)));
	json_object_set_new(json, "precision", ratio(predict_precision(&stats->predictor)));
	json_object_set_new(json, "recall", ratio(predict_recall(&stats->predictor)));
	array_each(struct sample, s, stats->history)
		json_array_append_new(history,
				      json_pack("{sIsIsIsI}", "seconds", s->seconds, "runs",
						s->runs, "edges", s->edges, "orders", s->orders));
	json_object_set_new(json, "history", history);
	return json;
}

static uint64_t count_in(const json_t *json, const char *key)
{
	return MAX(json_integer_value(json_object_get(json, key)), 0);
}

void stats_from_json(struct stats *stats, const json_t *json)
{
	json_t *item;
	size_t index;

	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		G_STRUCT_MEMBER(uint64_t, stats, counters[i].offset) +=
			count_in(json, counters[i].key);
	json_array_foreach(json_object_get(json, "history"), index, item) {
		struct sample sample = { count_in(item, "seconds"), count_in(item, "runs"),
					 count_in(item, "edges"), count_in(item, "orders") };

		g_array_append_val(stats->history, sample);
	}
}

// Edges and orders differ in scale, so each has a panel of its own.
enum {
	WIDTH = 720,
	PANEL = 220,
	LEFT = 70,
	RIGHT = 30,
	TOP = 36,
	BOTTOM = 34
};

// 1, 2 or 5 times a power of ten, so that about four steps reach @most.
static uint64_t tick_step(uint64_t most)
{
	uint64_t power = 1;

	while (power * 5 * 5 < most && power < UINT64_MAX / 1000)
		power *= 10;
	return power * 5 >= most ? power : power * 2 * 5 >= most ? power * 2 : power * 5;
}

static void plot_panel(GString *out, const GArray *history, size_t offset, const char *title,
		       int top)
{
	const int width = WIDTH - LEFT - RIGHT, height = PANEL - TOP - BOTTOM;
	uint64_t most = 1, seconds = 1;

	array_each(struct sample, sample, history) {
		most = MAX(most, G_STRUCT_MEMBER(uint64_t, sample, offset));
		seconds = MAX(seconds, sample->seconds);
	}
	g_string_append_printf(
		out,
		"<g transform='translate(%d %d)'>\n<text y='-14' font-weight='bold'>%s</text>\n",
		LEFT, top + TOP, title);
	for (uint64_t tick = 0; tick <= most; tick += tick_step(most)) {
		int y = height - (double)tick * height / most;

		g_string_append_printf(out,
				       "<path d='M0 %dH%d' stroke='#ddd'/>"
				       "<text x='-8' y='%d' text-anchor='end'>%" PRIu64 "</text>\n",
				       y, width, y + 4, tick);
	}
	for (uint64_t tick = 0; tick <= seconds; tick += tick_step(seconds))
		g_string_append_printf(
			out, "<text x='%d' y='%d' text-anchor='middle'>%" PRIu64 " s</text>\n",
			(int)((double)tick * width / seconds), height + 18, tick);
	g_string_append_printf(
		out, "<polyline fill='none' stroke='#1f5fa8' stroke-width='2' points='0,%d",
		height);
	array_each(struct sample, sample, history)
		g_string_append_printf(
			out, " %d,%d", (int)((double)sample->seconds * width / seconds),
			(int)(height -
			      (double)G_STRUCT_MEMBER(uint64_t, sample, offset) * height / most));
	g_string_append(out, "'/>\n</g>\n");
}

char *stats_plot(const struct stats *stats)
{
	GString *out = g_string_new(NULL);

	g_string_append_printf(out,
			       "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
			       "font-family='sans-serif' font-size='12' fill='#222'>\n"
			       "<rect width='100%%' height='100%%' fill='white'/>\n",
			       WIDTH, 2 * PANEL);
	plot_panel(out, stats->history, offsetof(struct sample, edges), "Edges between points", 0);
	plot_panel(out, stats->history, offsetof(struct sample, orders),
		   "Orders of conflicting accesses", PANEL);
	return g_string_free(g_string_append(out, "</svg>\n"), false);
}
