// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/interrupt.h"

#include <signal.h>

static volatile sig_atomic_t pending; // a signal's number

static void on_signal(int signo)
{
	// Only a person repeats a signal on purpose: timeout(1) sends each of its own twice.
	static gint64 first_us;
	gint64 now_us = g_get_monotonic_time();

	if (pending && now_us - first_us > G_USEC_PER_SEC / 5) {
		signal(signo, SIG_DFL);
		raise(signo);
	}
	if (!pending)
		first_us = now_us;
	if (!pending || signo != SIGINT)
		pending = signo;
}

void interrupt_init(void)
{
	const struct sigaction action = { .sa_handler = on_signal };
	struct sigaction hangup;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) // nohup
		sigaction(SIGHUP, &action, NULL);
}

bool interrupt_pending(void)
{
	return pending;
}

struct sr_error *interrupt_check(void)
{
	return pending ? sr_error_new(SR_ERR_INTERRUPTED, "interrupted") : NULL;
}

void interrupt_clear(void)
{
	pending = 0;
}

bool interrupt_take_ctrl_c(void)
{
	return g_atomic_int_compare_and_exchange(&pending, SIGINT, 0);
}
