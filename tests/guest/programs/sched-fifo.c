// SPDX-License-Identifier: GPL-2.0-or-later
// Takes a real-time priority, and then the CPU for ever.
#include <sched.h>

#include "pair.h"

static void *hog(void *unused)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 });
	for (;;)
		;
	return NULL;
}

int main(void)
{
	beside_a_pair(hog);
	return 0;
}
