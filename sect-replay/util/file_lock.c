// SPDX-License-Identifier: GPL-2.0-or-later
// A lock's file holds a notice for those who wait: a line on the holder, and its status line.
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

#define NOTICE_BYTES 512 // always written whole, so that a reader never finds it cut short
#define POLL_MICROSECONDS 50000

struct file_lock {
	int fd;
};

static GSList *held; // struct file_lock

static void write_notice(const struct file_lock *lock, const char *status)
{
	char notice[NOTICE_BYTES] = "";

	g_snprintf(notice, sizeof(notice), "'%s' (process %d on %s)\n%s",
		   g_get_prgname() ?: "sect-replay", getpid(), g_get_host_name(), status);
	// The lock holds without its notice, as it must on a full disk.
	if (pwrite(lock->fd, notice, sizeof(notice), 0) < 0)
		return;
}

static void write_notices(const char *status)
{
	for (const GSList *link = held; link; link = link->next)
		write_notice(link->data, status);
}

static void show_holder(const struct file_lock *lock, const char *what, bool first)
{
	char holder[NOTICE_BYTES + 1] = "";
	ssize_t n = pread(lock->fd, holder, NOTICE_BYTES, 0);
	char *status = n > 0 ? strchr(holder, '\n') : NULL;

	if (status)
		*status++ = '\0';
	if (first)
		term_note("waiting for %s, which %s holds", what,
			  status ? holder : "another command");
	else if (status && *status)
		term_progress("waiting; the other command is at: %s", status);
}

struct sr_error *file_lock_acquire(const char *path, const char *what, struct file_lock **ret)
{
	g_autoptr(file_lock) lock = g_new(struct file_lock, 1);

	lock->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (lock->fd < 0)
		return sr_error_errno("cannot create %s", path);
	for (bool first = true; flock(lock->fd, LOCK_EX | LOCK_NB); first = false) {
		if (errno != EWOULDBLOCK && errno != EINTR)
			return sr_error_errno("cannot lock %s", path);
		show_holder(lock, what, first);
		g_usleep(POLL_MICROSECONDS);
		SR_TRY(interrupt_check());
	}
	write_notice(lock, "");
	held = g_slist_prepend(held, lock);
	term_progress_copy(write_notices);
	*ret = g_steal_pointer(&lock);
	return NULL;
}

void file_lock_release(struct file_lock *lock)
{
	held = g_slist_remove(held, lock);
	if (!held)
		term_progress_copy(NULL);
	if (lock && lock->fd >= 0)
		close(lock->fd);
	g_free(lock);
}
