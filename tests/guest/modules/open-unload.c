// SPDX-License-Identifier: GPL-2.0-or-later
// One thread uses the driver while another unloads it.
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mailbox/mailbox.h"

static void *use(void *unused)
{
	int box = open("/dev/mailbox", O_RDWR);

	ioctl(box, MAILBOX_POST);
	close(box);
	return NULL;
}

static void *unload(void *unused)
{
	syscall(SYS_delete_module, "mailbox", O_NONBLOCK);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, use, NULL);
	pthread_create(&threads[1], NULL, unload, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
