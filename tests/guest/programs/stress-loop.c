// SPDX-License-Identifier: GPL-2.0-or-later
// The race of examples/timerfd-cancel as people write it by hand: two loops that never end.
#include <pthread.h>
#include <sys/timerfd.h>

static int timer;

static void *toggle(void *unused)
{
	struct itimerspec disarmed = { 0 };

	for (;;) {
		timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &disarmed,
				NULL);
		timerfd_settime(timer, 0, &disarmed, NULL);
	}
	return NULL;
}

int main(void)
{
	pthread_t other;

	timer = timerfd_create(CLOCK_REALTIME, 0);
	pthread_create(&other, NULL, toggle, NULL);
	toggle(NULL);
}
