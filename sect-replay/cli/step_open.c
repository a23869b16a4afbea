// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/step_open.h"

#include "replay/replay.h"
#include "util/term.h"

void opened_trace_clear(struct opened_trace *opened)
{
	stepper_destroy(opened->stepper);
	session_destroy(opened->session);
	trace_opts_clear(&opened->opts);
	g_free(opened->at);
}

const GOptionEntry *step_open_entries(struct opened_trace *opened)
{
	opened->entries[0] = (GOptionEntry){
		"at",
		0,
		0,
		G_OPTION_ARG_FILENAME,
		&opened->at,
		"Start at: start (the first racing call), race, crash, switch:N or event:N",
		"PLACE"
	};
	return opened->entries;
}

// The stepper's command that goes to @place.
static struct sr_error *place_command(const char *place, char **ret)
{
	g_auto(GStrv) parts = g_strsplit(place, ":", 2);
	bool numbered = *parts && parts[1] &&
			g_ascii_string_to_unsigned(parts[1], 10, 0, UINT32_MAX, NULL, NULL);

	if (streq(place, "start") || streq(place, "race") || streq(place, "crash"))
		*ret = g_strdup(place);
	else if (numbered && (streq(*parts, "switch") || streq(*parts, "event")))
		*ret = g_strconcat(streq(*parts, "event") ? "goto " : "switch ", parts[1], NULL);
	else
		return sr_error_new(SR_ERR_INPUT,
				    "--at takes start, race, crash, switch:N or event:N, not '%s'",
				    place);
	return NULL;
}

struct sr_error *step_open(struct opened_trace *opened, const char *path)
{
	g_autofree char *command = NULL;
	g_autoptr(trace) loaded = NULL;
	g_autoptr(replay) result = NULL;

	if (opened->at)
		SR_TRY(place_command(opened->at, &command));
	SR_TRY(trace_open(path, &opened->opts, &loaded, &opened->session));
	SR_TRY(replay_trace(opened->session, loaded, &result));
	// A run that went another way is still worth a look, as long as the user knows.
	if (result->fidelity != FIDELITY_EXACT) {
		g_autofree char *how = replay_describe(result);

		term_note("%s", g_strchomp(how));
	}
	if (loaded->outcome.title && result->verdict != VERDICT_FAILURE)
		term_note("this run does not show the trace's failure, %s", loaded->outcome.title);
	if (result->verdict == VERDICT_INCONCLUSIVE)
		term_note("inconclusive: %s", result->reason);
	SR_TRY(stepper_create(opened->session, result->run, result->rules, &opened->stepper));
	if (result->title)
		stepper_adopt_data_race(opened->stepper, result->title);
	if (command)
		SR_TRY(sr_error_wrap(stepper_execute(opened->stepper, command), "--at %s",
				     opened->at));
	g_string_truncate(opened->stepper->out, 0);
	return NULL;
}
