// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2020-25656. KDSKBSENT frees a function key's string while KDGKBSENT copies it. KASAN does
// not check strscpy()'s reads, so only the program sees what came of it.
#include <assert.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <linux/kd.h>

#define OLD "a string off the table"
#define NEW "a string that does not fit the old one"

static int fd;

static void *lengthen(void *unused)
{
	if (ioctl(fd, KDSKBSENT, &(struct kbsentry){ 1, NEW }))
		err(2, "KDSKBSENT");
	return NULL;
}

int main(void)
{
	struct kbsentry entry = { 1 };
	char *text = (char *)entry.kb_string;
	pthread_t thread;

	fd = open("/dev/tty1", O_RDWR);
	if (fd < 0 || ioctl(fd, KDSKBSENT, &(struct kbsentry){ 1, OLD }))
		err(2, "/dev/tty1");
	if (pthread_create(&thread, NULL, lengthen, NULL))
		errx(2, "pthread_create");
	if (ioctl(fd, KDGKBSENT, &entry))
		err(2, "KDGKBSENT");
	pthread_join(thread, NULL);
	assert(!strcmp(text, OLD) || !strcmp(text, NEW));
	return 0;
}
