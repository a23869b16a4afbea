// SPDX-License-Identifier: GPL-2.0-or-later
// Phase two of a search for leaks between containers: the sender is a program up to a call that
// writes a global, and the receiver one up to a call that reads it.
#include "fuzz/campaign.h"
#include "trace/capture.h"
#include "isolate/isolate.h"

static struct sr_error *store_leak(struct campaign *c, const struct isolation *leak,
				   const struct syz_prog *sender, const struct syz_prog *receiver)
{
	g_autofree char *sender_text = syz_prog_print(sender),
			*receiver_text = syz_prog_print(receiver);
	g_autoptr(trace) captured = NULL;
	struct stored_crash *item;

	SR_TRY(trace_capture(c->session, leak->run, NULL, "isolate", c->opts->seed, &captured));
	SR_TRY(crash_store_add(c->crash_store, leak->title, stats_runs(&c->stats), &item));
	SR_TRY(crash_store_write(item, "sender.syz", sender_text));
	SR_TRY(crash_store_write(item, "receiver.syz", receiver_text));

	g_autofree char *path = g_build_filename(item->dir, FINDING_TRACE, NULL);

	SR_TRY(trace_save(captured, path));
	item->has_trace = true;
	return crash_store_settle(c->crash_store, item);
}

static struct call_ref last_call(const struct corpus_entry *entry)
{
	return (struct call_ref){ entry->prog, entry->prog->calls->len - 1 };
}

struct sr_error *isolation_step(struct campaign *c)
{
	struct pair pair;

	if (!campaign_has(c, FUZZ_PAIRING) || !pairs_take(c->pairs, &pair)) {
		pair.rival = last_call(corpus_pick(c));
		pair.lead = last_call(corpus_pick(c));
	}

	g_autoptr(syz_prog) sender = combine_prefix(pair.rival),
			    receiver = combine_prefix(pair.lead);
	g_autoptr(program) sending = NULL, receiving = NULL, both = NULL;
	g_autoptr(isolation) result = NULL;

	// What the sender made has to be there while the receiver looks.
	sender->options.close_fds = false;
	SR_TRY(campaign_lower(c, sender, &sending));
	SR_TRY(campaign_lower(c, receiver, &receiving));
	SR_TRY(isolate_program(sending, receiving, &both));
	session_set_program(c->session, both);
	SR_TRY(isolate_check(c->session, true, &result));
	c->stats.concurrent_programs++;
	c->stats.concurrent_runs += result->runs;
	c->stats.troubled_runs += result->verdict == VERDICT_INCONCLUSIVE;
	c->stats.failures += result->verdict == VERDICT_FAILURE;
	if (result->verdict == VERDICT_FAILURE)
		SR_TRY(store_leak(c, result, sender, receiver));
	return campaign_tick(c);
}
