// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/both_orders_print.h"

char *both_orders_text(const struct both_orders *orders, const char *saved)
{
	GString *out = g_string_new("Does the order of the two accesses matter?\n");
	bool grave = orders->failed;

	array_each(const struct effect, effect, orders->effects) {
		grave |= effect->kind != EFFECT_VALUE;
		g_string_append_printf(out, "  %c%s\n", g_ascii_toupper(*effect->what),
				       effect->what + 1);
		for (int i = 0; i < 2; i++)
			g_string_append_printf(out, "    if %s is first: %s\n", orders->threads[i],
					       effect->outcomes[i]);
	}
	if (orders->failed)
		g_string_append_printf(out, "  A schedule around the two fails: %s\n",
				       orders->failed->title);
	if (saved)
		g_string_append_printf(out, "  That run is saved as %s.\n", saved);
	if (orders->unknown)
		g_string_append_printf(out, "  The comparison is not complete: %s.\n",
				       orders->unknown);
	else if (!grave)
		g_string_append(
			out,
			"  No crash, return value or path differed in these runs. That does not make the race\n"
			"  harmless: what the calls copy to the program is not compared, other programs may\n"
			"  depend on the order, and a compiler may tear or repeat a plain access.\n");
	return g_string_free(out, false);
}

json_t *both_orders_json(const struct both_orders *orders, const char *saved)
{
	json_t *differences = json_array();

	array_each(const struct effect, effect, orders->effects)
		json_array_append_new(differences, json_pack("{s:s, s:o, s:[o, o]}", "kind",
							     effect_kind_name(effect->kind), "what",
							     json_text(effect->what), "outcomes",
							     json_text(effect->outcomes[0]),
							     json_text(effect->outcomes[1])));
	return json_pack("{s:s, s:[o, o], s:o, s:o, s:o, s:o, s:i}", "effect",
			 both_orders_verdict(orders), "first", json_text(orders->threads[0]),
			 json_text(orders->threads[1]), "differences", differences, "title",
			 json_text(orders->failed ? orders->failed->title : NULL), "trace",
			 json_text(saved), "reason", json_text(orders->unknown), "runs",
			 orders->runs);
}
