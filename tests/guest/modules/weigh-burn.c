// SPDX-License-Identifier: GPL-2.0-or-later
// One thread weighs the letter while another burns it.
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "mailbox/mailbox.h"

static int box;

static void *command(void *number)
{
	ioctl(box, (unsigned long)number);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];

	box = open("/dev/mailbox", O_RDWR);
	if (ioctl(box, MAILBOX_POST))
		return 1;
	pthread_create(&threads[0], NULL, command, (void *)MAILBOX_WEIGH);
	pthread_create(&threads[1], NULL, command, (void *)MAILBOX_BURN);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
