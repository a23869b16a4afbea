// SPDX-License-Identifier: GPL-2.0-or-later
// The stepper's state. Its commands are listed in commands.c.
#include "step/stepper.h"

#include "analysis/data_race.h"
#include "analysis/lockset.h"
#include "blame/explanation.h"
#include "step/landmark.h"

struct sr_error *stepper_parse_number(const char *text, const char *what, uint64_t min,
				      uint64_t max, uint64_t *ret)
{
	if (g_ascii_string_to_unsigned(text, 10, min, max, ret, NULL))
		return NULL;
	return sr_error_new(SR_ERR_INPUT,
			    "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what,
			    min, max, text);
}

struct sr_error *stepper_races(struct stepper *stepper, const GArray **ret)
{
	if (!stepper->title)
		return sr_error_new(SR_ERR_INPUT, "the run did not fail, so no race is to blame");
	if (!stepper->races) {
		g_autoptr(explanation) ex = NULL;

		SR_TRY(explanation_create(stepper->session, stepper->run, stepper->rules, &ex));
		stepper->races = g_array_ref(ex->races);
		run_unref(stepper->blamed);
		stepper->blamed = run_ref(ex->run);
	}
	if (!stepper->races->len)
		return sr_error_new(SR_ERR_INPUT, "no two threads conflict before the failure");
	*ret = stepper->races;
	return NULL;
}

struct sr_error *stepper_create(struct session *session, struct run *run, GArray *rules,
				struct stepper **ret)
{
	if (!run->n_events)
		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "the run logged no event: the program never reached its calls");

	struct stepper *stepper = g_new0(struct stepper, 1);

	stepper->session = session;
	stepper->symtab = session->symtab;
	stepper->run = run_ref(run);
	stepper->blamed = run_ref(run);
	stepper->title = g_strdup(run->title);
	stepper->failed_at = run->failed_at;
	stepper->rules = g_array_ref(rules);
	stepper->at = landmark_start(run);
	stepper->out = g_string_new(NULL);
	*ret = stepper;
	return NULL;
}

void stepper_adopt_data_race(struct stepper *stepper, const char *title)
{
	struct race race;

	if (stepper->title || !data_race_shows(stepper->symtab, stepper->run, title, &race))
		return;
	stepper->title = g_strdup(title);
	stepper->failed_at = race.second;
	stepper->races = g_array_new(FALSE, FALSE, sizeof(race));
	g_array_append_val(stepper->races, race);
}

void stepper_destroy(struct stepper *stepper)
{
	if (!stepper)
		return;
	g_clear_pointer(&stepper->locks, locksets_destroy);
	g_clear_pointer(&stepper->races, g_array_unref);
	g_string_free(stepper->out, TRUE);
	g_array_unref(stepper->rules);
	run_unref(stepper->run);
	run_unref(stepper->blamed);
	g_free(stepper->title);
	g_free(stepper);
}
