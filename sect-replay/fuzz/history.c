// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/history.h"

#include "abi/syz/code.h"

// For 40 ms, which is less than the interpreter waits for a call.
#define SLEEP "nanosleep(&AUTO={0x0, 0x2625a00}, 0x0)\n"
// The first sleeps let a parked thread finish, and the last lets RCU callbacks run.
#define AS_IF_EXITED \
	SLEEP SLEEP "close_range(0x3, " G_STRINGIFY(CODE_LAST_CLOSED_FD) ", 0x0)\n" SLEEP

static void past_run_clear(void *data)
{
	struct past_run *past = data;

	syz_prog_free(past->prog);
	g_clear_pointer(&past->rules, g_array_unref);
}

GArray *history_new(void)
{
	GArray *history = g_array_new(false, false, sizeof(struct past_run));

	g_array_set_clear_func(history, past_run_clear);
	return history;
}

void history_add(GArray *history, const struct syz_prog *prog, GArray *rules)
{
	struct past_run past = { syz_prog_copy(prog), rules ? g_array_ref(rules) : NULL };

	g_array_append_val(history, past);
}

struct sr_error *history_find_cause(const GArray *history, history_test *test, void *context,
				    const struct past_run **ret)
{
	const struct past_run *runs = (const void *)history->data;
	bool fails = false;

	for (unsigned n = history->len; n > 1;) {
		unsigned earlier = n / 2;

		SR_TRY(test(context, runs + earlier, n - earlier, &fails));
		runs += fails ? earlier : 0;
		n = fails ? n - earlier : earlier;
	}
	if (history->len && !fails)
		SR_TRY(test(context, runs, 1, &fails));
	*ret = fails ? runs : NULL;
	return NULL;
}

struct syz_prog *history_join(const struct syz_prog *cause, const struct syz_prog *victim)
{
	struct syz_prog *joined = syz_prog_copy(cause);
	g_autoptr(syz_prog) between = NULL;
	g_autoptr(sr_error) err = syz_prog_parse(AS_IF_EXITED, strlen(AS_IF_EXITED), &between);

	assert(!err);
	syz_prog_append(joined, between);
	syz_prog_append(joined, victim);
	return joined;
}
