// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads that do share kernel memory, so that a program which survives can be called clean.
#pragma once

#include <pthread.h>
#include <sys/eventfd.h>

static int pair_counter;

static void *pair_add(void *unused)
{
	eventfd_write(pair_counter, 1);
	return NULL;
}

/** Run @fn in one thread while two others add to a counter. */
static void beside_a_pair(void *(*fn)(void *))
{
	pthread_t threads[3];

	pair_counter = eventfd(0, 0);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, i ? pair_add : fn, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}
