// SPDX-License-Identifier: GPL-2.0-or-later
// The race of repro.c, in the shape that syzkaller generated in 2019: six copies, each forking for
// ever in a user namespace, with a folder for each iteration. Workers make the calls one at a time,
// and then again in "collide" mode, which does not wait for every other call.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <linux/futex.h>

#define POLL_US 1000

uint64_t r[1] = { 0xffffffffffffffff };

static void request_dump(uintptr_t at)
{
	*(uint32_t *)at = 0x1c;
	*(uint16_t *)(at + 4) = 0x1e;
	*(uint16_t *)(at + 6) = 0x301;
	*(uint8_t *)(at + 16) = 2;
	syscall(__NR_sendto, r[0], at, 0x1c, 0, 0, 0);
}

void execute_call(int call)
{
	intptr_t res;

	switch (call) {
	case 0:
		res = syscall(__NR_socket, 0x10, 3, 0);
		if (res != -1)
			r[0] = res;
		break;
	case 1:
		*(uint16_t *)0x20000000 = 0x10;
		syscall(__NR_bind, r[0], 0x20000000, 0xc);
		break;
	case 2:
		request_dump(0x20000040);
		break;
	case 3:
		request_dump(0x20000080);
		break;
	}
}

static uint64_t now_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000 + ts.tv_nsec / 1000000;
}

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd == -1)
		return;
	write(fd, text, strlen(text));
	close(fd);
}

static void event_set(int *event)
{
	__atomic_store_n(event, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, event, FUTEX_WAKE | FUTEX_PRIVATE_FLAG, 1000000);
}

static int event_isset(int *event)
{
	return __atomic_load_n(event, __ATOMIC_ACQUIRE);
}

static void event_timedwait(int *event, uint64_t ms)
{
	for (uint64_t end = now_ms() + ms, now; !event_isset(event) && (now = now_ms()) < end;) {
		struct timespec left = { 0, (end - now) * 1000000 };

		syscall(SYS_futex, event, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0, &left);
	}
}

static struct worker {
	int created, call, ready, done;
} workers[16];
static int running;

static void *thr(void *arg)
{
	struct worker *worker = arg;

	for (;;) {
		while (!event_isset(&worker->ready))
			syscall(SYS_futex, &worker->ready, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0, 0);
		worker->ready = 0;
		execute_call(worker->call);
		__atomic_fetch_sub(&running, 1, __ATOMIC_RELAXED);
		event_set(&worker->done);
	}
	return 0;
}

// Gives the call to the first idle worker, which is made on demand.
static struct worker *hand_over(int call)
{
	struct worker *worker = workers;

	while (worker->created && !event_isset(&worker->done))
		worker++;
	if (!worker->created) {
		pthread_attr_t attr;
		pthread_t thread;

		worker->created = 1;
		pthread_attr_init(&attr);
		pthread_attr_setstacksize(&attr, 128 << 10);
		if (pthread_create(&thread, &attr, thr, worker))
			exit(1);
	}
	worker->done = 0;
	worker->call = call;
	__atomic_fetch_add(&running, 1, __ATOMIC_RELAXED);
	event_set(&worker->ready);
	return worker;
}

static void await_stragglers(void)
{
	for (int i = 0; i < 100 && __atomic_load_n(&running, __ATOMIC_RELAXED); i++)
		usleep(1000);
}

static void reap(int pid)
{
	for (uint64_t began = now_ms(); waitpid(-1, 0, WNOHANG | __WALL) != pid;) {
		usleep(POLL_US);
		if (now_ms() - began >= 5000) {
			kill(-pid, SIGKILL);
			kill(pid, SIGKILL);
		}
	}
}

static void limit(int resource, rlim_t value)
{
	struct rlimit rlim = { value, value };

	setrlimit(resource, &rlim);
}

static void execute_one(void)
{
	for (int collide = 0; collide < 2; collide++) {
		for (int call = 0; call < 4; call++) {
			struct worker *worker = hand_over(call);

			if (!collide || call % 2)
				event_timedwait(&worker->done, 45);
		}
		await_stragglers();
	}
}

static void loop(void)
{
	for (int iter = 0;; iter++) {
		char dir[32];

		sprintf(dir, "./%d", iter);
		if (mkdir(dir, 0777))
			exit(1);

		int pid = fork();

		if (pid < 0)
			exit(1);
		if (pid == 0) {
			if (chdir(dir))
				exit(1);
			prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
			setpgrp();
			write_file("/proc/self/oom_score_adj", "1000");
			execute_one();
			exit(0);
		}
		reap(pid);
		umount2(dir, MNT_DETACH);
		rmdir(dir);
	}
}

static int namespace_sandbox_proc(void *arg)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	setsid();
	limit(RLIMIT_AS, 200 << 20);
	limit(RLIMIT_NOFILE, 256);
	unshare(CLONE_NEWNS);
	unshare(CLONE_NEWIPC);
	unshare(CLONE_NEWUTS);
	write_file("/proc/self/setgroups", "deny");
	write_file("/proc/self/uid_map", "0 0 1\n");
	write_file("/proc/self/gid_map", "0 0 1\n");
	if (unshare(CLONE_NEWNET))
		exit(1);
	if (mkdir("./syz-tmp", 0777) || mount("", "./syz-tmp", "tmpfs", 0, NULL))
		exit(1);
	mkdir("./syz-tmp/proc", 0700);
	mkdir("./syz-tmp/selinux", 0700);
	mount("/sys/fs/selinux", "./syz-tmp/selinux", NULL, MS_BIND | MS_REC, NULL);
	if (mount(NULL, "./syz-tmp/proc", "proc", 0, NULL) || chroot("./syz-tmp") || chdir("/"))
		exit(1);
	loop();
	exit(1);
}

int main(void)
{
	static char stack[1 << 20] __attribute__((aligned(64)));

	syscall(__NR_mmap, 0x20000000, 0x1000000, 3, 0x32, -1, 0);
	for (int procid = 0; procid < 6; procid++) {
		if (fork() == 0) {
			char dir[] = "./syzkaller.XXXXXX";

			if (!mkdtemp(dir) || chmod(dir, 0777) || chdir(dir))
				exit(1);

			int pid = clone(namespace_sandbox_proc, stack + sizeof(stack) - 64,
					CLONE_NEWUSER | CLONE_NEWPID, 0);

			while (pid > 0 && waitpid(-1, 0, __WALL) != pid) {
			}
			exit(1);
		}
	}
	sleep(1000000);
	return 0;
}
