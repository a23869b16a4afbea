// SPDX-License-Identifier: GPL-2.0-or-later
// A thread joins a session keyring by name just as its last link is removed.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/keyctl.h>

static long keyring;

static void *join(void *unused)
{
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, "ring");
	return NULL;
}

static void *unlink_ring(void *unused)
{
	syscall(SYS_keyctl, KEYCTL_UNLINK, keyring, KEY_SPEC_PROCESS_KEYRING);
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	keyring = syscall(SYS_add_key, "keyring", "ring", NULL, 0L, KEY_SPEC_PROCESS_KEYRING);
	if (keyring < 0 || syscall(SYS_keyctl, KEYCTL_SETPERM, keyring, 0x3f3f0000))
		err(2, "the keyring");
	if ((errno = pthread_create(&first, NULL, join, NULL)) ||
	    (errno = pthread_create(&second, NULL, unlink_ring, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
