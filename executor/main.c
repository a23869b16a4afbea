// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "executor/executor.h"
#include "executor/work_disk.h"

struct sect_shm *shm;
int hook_fd;

void fail(const char *fmt, ...)
{
	int cause = errno;
	char what[256];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(what, sizeof(what), fmt, ap);
	va_end(ap);
	// Without the shared memory, dying is the only way to tell: the kernel panics.
	if (!shm)
		_exit(cause ? cause : 1);
	snprintf(shm->status.detail, sizeof(shm->status.detail), "%s%s%s", what, cause ? ": " : "",
		 cause ? strerror(cause) : "");
	shm->status.end = SECT_END_NOT_STARTED;
	shm->status.tainted = true;
	for (;;)
		ioctl(hook_fd, SECT_IOC_RING);
}

static void open_shm(void)
{
	hook_fd = open(SECT_DEVICE, O_RDWR | O_CLOEXEC);

	void *map = mmap(NULL, sizeof(*shm), PROT_READ | PROT_WRITE, MAP_SHARED, hook_fd, 0);

	if (map == MAP_FAILED)
		fail("cannot map " SECT_DEVICE);
	shm = map;
}

// A real-time task is outside sched_ext and above it, so no program can hold the executor up.
static void rise_above_program(void)
{
	const struct sched_param top = { .sched_priority = sched_get_priority_max(SCHED_FIFO) };

	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &top))
		fail("cannot become a real-time task");
}

static void kill_program(void)
{
	if (!program_kill()) {
		errno = 0;
		fail("a process of the program cannot be killed");
	}
}

static enum sect_end run(const struct sect_job *job, bool resume)
{
	if (!resume) {
		kill_program();
		system_renew_folder();
	}

	char **argv = resume ? NULL : payload_unpack(job);

	if (argv) {
		modules_load();
		work_disk_mount();
	}
	scheduler_configure(job);
	ioctl(hook_fd, SECT_IOC_BEGIN);
	if (argv)
		program_start(argv);
	return ioctl(hook_fd, SECT_IOC_WAIT);
}

// Returns whether the program's loops still wait for their next iteration.
static bool perform(const struct sect_job *job, bool loops_wait)
{
	struct sect_status *status = &shm->status;
	bool resume = loops_wait && job->same_program;
	enum sect_end end = run(job, resume);

	// A loop with a limit has made its last iteration.
	if (resume && end != SECT_END_EXITED && !status->n_threads)
		end = run(job, false);
	loops_wait = end == SECT_END_EXITED && job->scope.loops[0];
	if (!loops_wait && !program_kill())
		status->tainted = true;
	if (scheduler_ejection()) {
		end = SECT_END_EJECTED;
		status->tainted = true;
		snprintf(status->detail, sizeof(status->detail), "%s", scheduler_ejection());
	}
	status->end = end;
	return loops_wait;
}

// It returns in each guest that is restored from the snapshot, with that guest's job in place.
static void pause_for_snapshot(void)
{
	shm->status.booted = true;
	ioctl(hook_fd, SECT_IOC_SNAPSHOT);
}

int main(void)
{
	system_set_up();
	open_shm();
	rise_above_program();
	scheduler_load();
	// Let what the boot left pending finish, so that it is in no run.
	sleep(8);
	pause_for_snapshot();
	for (bool loops_wait = false;;) {
		loops_wait = perform(&shm->job, loops_wait);
		if (loops_wait && shm->job.set_up_only)
			pause_for_snapshot();
		else
			ioctl(hook_fd, SECT_IOC_RING);
	}
}
