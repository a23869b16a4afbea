// SPDX-License-Identifier: GPL-2.0-or-later
// The race of repro.c, in the shape that syzkaller generated in 2025: four copies, each forking for
// ever in its own namespaces, after set-up that probes for much that the guest lacks. No call is
// async, so the two meet only if the first outlasts the 50 ms that it is waited for.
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

#define POLL_US 10000

uint64_t r[1] = { 0x0 };

void execute_call(int call)
{
	intptr_t res = 0;

	switch (call) {
	case 0:
		memcpy((void *)0x200000000000, "user\000", 5);
		memcpy((void *)0x200000000040, "syz0\000", 5);
		memcpy((void *)0x200000000080, "\x5a\x17\xc3\x08", 4);
		res = syscall(__NR_add_key, /*type=*/0x200000000000ul, /*desc=*/0x200000000040ul,
			      /*payload=*/0x200000000080ul, /*paylen=*/4ul, /*keyring=*/0xfffffffc);
		if (res != -1)
			r[0] = res;
		break;
	case 1:
		syscall(__NR_keyctl, /*code=*/0xbul, /*key=*/r[0], /*payload=*/0x2000000000c0ul,
			/*len=*/0x10ul, 0);
		break;
	case 2:
		syscall(__NR_keyctl, /*code=*/3ul, /*key=*/r[0], 0, 0, 0);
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
	write(1, "executing program\n", sizeof("executing program\n") - 1);
	for (int call = 0; call < 3; call++)
		event_timedwait(&hand_over(call)->done, 50);
	await_stragglers();
	for (int fd = 3; fd < 30; fd++)
		close(fd);
}

static void loop(void)
{
	for (;;) {
		int pid = fork();

		if (pid < 0)
			exit(1);
		if (pid == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
			setpgrp();
			write_file("/proc/self/oom_score_adj", "1000");
			symlink("/dev/binderfs", "./binderfs");
			execute_one();
			exit(0);
		}
		reap(pid);
	}
}

static void do_sandbox_none(void)
{
	unshare(CLONE_NEWPID);

	int pid = fork();

	if (pid != 0) {
		while (pid > 0 && waitpid(-1, 0, __WALL) != pid) {
		}
		exit(1);
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	limit(RLIMIT_AS, 200 << 20);
	limit(RLIMIT_CORE, 128 << 20);
	limit(RLIMIT_NOFILE, 256);
	unshare(CLONE_NEWNS);
	mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
	unshare(CLONE_NEWIPC);
	unshare(CLONE_NEWCGROUP);
	unshare(CLONE_NEWUTS);
	unshare(CLONE_SYSVSEM);
	write_file("/proc/sys/kernel/shmmax", "16777216");
	unshare(CLONE_NEWNET);
	write_file("/proc/sys/net/ipv4/ping_group_range", "0 65535");
	mount(0, "/sys/fs/fuse/connections", "fusectl", 0, 0);
	mkdir("/dev/binderfs", 0777);
	mount("binder", "/dev/binderfs", "binder", 0, NULL);
	loop();
}

int main(void)
{
	syscall(__NR_mmap, 0x1ffffffff000ul, 0x1000ul, /*prot=*/0ul, 0x32ul, (intptr_t)-1, 0ul);
	syscall(__NR_mmap, 0x200000000000ul, 0x1000000ul, /*prot=*/7ul, 0x32ul, (intptr_t)-1, 0ul);
	syscall(__NR_mmap, 0x200001000000ul, 0x1000ul, /*prot=*/0ul, 0x32ul, (intptr_t)-1, 0ul);
	write_file("/sys/kernel/debug/x86/nmi_longest_ns", "10000000000");
	write_file("/proc/sys/kernel/softlockup_all_cpu_backtrace", "1");
	write_file("/proc/sys/net/core/bpf_jit_harden", "0");
	write_file("/proc/sys/vm/nr_overcommit_hugepages", "4");
	for (int procid = 0; procid < 4; procid++)
		if (fork() == 0)
			do_sandbox_none();
	sleep(1000000);
	return 0;
}
