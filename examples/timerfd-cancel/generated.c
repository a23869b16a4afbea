// SPDX-License-Identifier: GPL-2.0-or-later
// The race of repro.c, in the shape that syzkaller generated in 2017: eight copies, each forking
// for ever inside a sandbox, with a thread for each call and random sleeps in place of waits.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLS 4

long r[CALLS];

void *thr(void *arg)
{
	switch ((long)arg) {
	case 0:
		r[0] = syscall(__NR_mmap, 0x20000000ul, 0x3000ul, 0x3ul, 0x32ul, -1l, 0x0ul);
		break;
	case 1:
		r[1] = syscall(__NR_timerfd_create, 0x0ul, 0x0ul);
		break;
	case 2:
		*(uint64_t *)0x20001000 = (uint64_t)0x0;
		r[2] = syscall(__NR_timerfd_settime, r[1], 0x3ul, 0x20001000ul, 0x0ul);
		break;
	case 3:
		*(uint64_t *)0x20002000 = (uint64_t)0x0;
		r[3] = syscall(__NR_timerfd_settime, r[1], 0x3ul, 0x20002000ul, 0x0ul);
		break;
	}
	return 0;
}

static void skip_call(int sig)
{
	syscall(__NR_exit, 0);
}

void test()
{
	pthread_t th[CALLS];
	long i;

	memset(r, -1, sizeof(r));
	srand(getpid());
	for (i = 0; i < CALLS; i++) {
		pthread_create(&th[i], 0, thr, (void *)i);
		usleep(rand() % 10000);
	}
	usleep(rand() % 100000);
}

void loop()
{
	for (;;) {
		int status, pid = fork();
		time_t began = time(0);

		if (pid < 0)
			exit(67);
		if (pid == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
			setpgrp();
			test();
			syscall(__NR_exit_group, 0);
		}
		while (waitpid(-1, &status, __WALL | WNOHANG) != pid) {
			usleep(1000);
			if (time(0) - began > 5) {
				kill(-pid, SIGKILL);
				kill(pid, SIGKILL);
			}
		}
	}
}

static void limit(int resource, rlim_t bytes)
{
	struct rlimit rlim = { bytes, bytes };

	setrlimit(resource, &rlim);
}

static int do_sandbox_none(void)
{
	int pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	setsid();
	limit(RLIMIT_AS, 128 << 20);
	limit(RLIMIT_FSIZE, 1 << 20);
	limit(RLIMIT_CORE, 0);
	unshare(CLONE_NEWNS);
	unshare(CLONE_NEWIPC);
	unshare(CLONE_IO);
	loop();
	exit(1);
}

int main()
{
	int i;

	for (i = 0; i < 8; i++) {
		if (fork() == 0) {
			signal(SIGSEGV, skip_call);

			int status, pid = do_sandbox_none();

			while (waitpid(pid, &status, __WALL) != pid) {
			}
			return 0;
		}
	}
	sleep(1000000);
	return 0;
}
