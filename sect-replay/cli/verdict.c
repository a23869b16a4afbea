// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/verdict.h"

#include "analysis/coverage.h"
#include "analysis/describe.h"
#include "analysis/missing.h"
#include "analysis/refusal.h"
#include "render/output.h"
#include "util/term.h"

#define SHOWN_CALLS 24
#define SHOWN_OVERLAPS 6

enum exit_status verdict_status(enum verdict verdict)
{
	return verdict == VERDICT_CLEAN     ? EXIT_CLEAN
	       : verdict == VERDICT_FAILURE ? EXIT_FAILED
					    : EXIT_INCONCLUSIVE;
}

void verdict_print_output(const struct run *run)
{
	g_autofree char *text = output_paragraph(run);

	term_print("%s", text);
}

void verdict_print_failure(const struct session *session, const struct run *run)
{
	if (!run->report) {
		verdict_print_output(run);
		return;
	}

	g_autofree char *text = describe_report(session->symtab, run->report);

	term_print("%s\n\n", g_strchomp(text));
}

static const char *result_name(int error)
{
	return error ? errno_name(error) : "ok";
}

static void print_call(const struct call_outcome *call)
{
	g_autoptr(GString) results = g_string_new(NULL);

	array_each(int, error, call->errnos)
		g_string_append_printf(results, ", %s", result_name(*error));
	if (call->unfinished)
		g_string_append(results, ", did not return");
	term_print("  %-12s %-18s %s\n", call->thread, call->name, results->str + strlen(", "));
}

static void print_refusals(const struct coverage *coverage)
{
	const struct call_outcome *first = NULL;
	unsigned n = 0;

	ptr_array_each(const struct call_outcome, call, coverage->calls)
		if (refusal_errno(call) && !n++)
			first = call;
	if (!n)
		return;
	term_print("Refused in every run, perhaps for want of a feature: %s's %s (%s)",
		   first->thread, first->name, errno_name(refusal_errno(first)));
	if (n > 1)
		term_print(" and %u more", n - 1);
	term_print(".\n");
}

void verdict_print_coverage(const struct coverage *coverage)
{
	const GPtrArray *calls = coverage->calls, *overlaps = coverage->overlaps;

	term_print(calls->len ? "Calls, and how they ended:\n"
			      : "The program made no call of its own.\n");
	for (unsigned i = 0; i < MIN(calls->len, SHOWN_CALLS); i++)
		print_call(calls->pdata[i]);
	if (calls->len > SHOWN_CALLS)
		term_print("  and %u more, which --json lists\n", calls->len - SHOWN_CALLS);
	print_refusals(coverage);
	term_print(overlaps->len ? "Calls that overlapped:\n" : "No calls overlapped.\n");
	for (unsigned i = 0; i < MIN(overlaps->len, SHOWN_OVERLAPS); i++) {
		const struct overlap *overlap = overlaps->pdata[i];

		term_print("  %s and %s\n", overlap->first, overlap->second);
	}
	if (overlaps->len > SHOWN_OVERLAPS)
		term_print("  and %u more pairs\n", overlaps->len - SHOWN_OVERLAPS);
	term_print("Conflicts: %u tried in both orders, of %u seen.\n", coverage->conflicts_tried,
		   coverage->conflicts_seen);

	g_autoptr(GPtrArray) unreachable = coverage_out_of_reach(coverage);

	ptr_array_each(const char, text, unreachable)
		term_print("Out of reach on one CPU (both atomic, no common lock): %s\n", text);
}

static json_t *call_json(const struct call_outcome *call)
{
	json_t *results = json_array();

	array_each(int, error, call->errnos)
		json_array_append_new(results, json_string(result_name(*error)));
	return json_pack("{s:o, s:s, s:i, s:o, s:b, s:b}", "thread", json_text(call->thread),
			 "call", call->name, "occurrence", call->occurrence, "results", results,
			 "unfinished", call->unfinished, "refused", refusal_errno(call) != 0);
}

json_t *verdict_coverage_json(const struct coverage *coverage)
{
	json_t *calls = json_array(), *overlaps = json_array(), *unreachable = json_array();
	g_autoptr(GPtrArray) texts = coverage_out_of_reach(coverage);

	ptr_array_each(struct call_outcome, call, coverage->calls)
		json_array_append_new(calls, call_json(call));
	ptr_array_each(struct overlap, overlap, coverage->overlaps)
		json_array_append_new(overlaps, json_pack("[o, o]", json_text(overlap->first),
							  json_text(overlap->second)));
	ptr_array_each(const char, text, texts)
		json_array_append_new(unreachable, json_text(text));
	return json_pack("{s:o, s:o, s:{s:i, s:i}, s:o}", "calls", calls, "overlaps", overlaps,
			 "conflicts", "seen", coverage->conflicts_seen, "tried",
			 coverage->conflicts_tried, "out_of_reach", unreachable);
}
