// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads pin themselves to CPUs 0 and 1. Each must stay there while it sleeps, forks, unmaps
// memory that the other CPU may have in its TLB, and keeps a value in a floating-point register.
#define _GNU_SOURCE
#include <assert.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *stay_on(void *argument)
{
	int cpu = (int)(intptr_t)argument, status;
	double sum = 0;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(2, "sched_setaffinity");
	for (int round = 0; round < 2; round++) {
		char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		*page = 1;
		munmap(page, 4096);
		usleep(1000);
		sum += cpu + 0.5;
		assert(sched_getcpu() == cpu);
	}
	if (!fork())
		_exit(sched_getcpu());
	assert(waitpid(-1, &status, __WNOTHREAD) > 0 && WEXITSTATUS(status) == cpu);
	assert(sum == 2 * cpu + 1);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];

	for (intptr_t cpu = 0; cpu < 2; cpu++)
		assert(!pthread_create(&threads[cpu], NULL, stay_on, (void *)cpu));
	for (int cpu = 0; cpu < 2; cpu++)
		pthread_join(threads[cpu], NULL);
	puts("both stayed");
	return 0;
}
