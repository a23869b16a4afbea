// SPDX-License-Identifier: GPL-2.0-or-later
// One round of examples/keys-read-revoke, for programs that repeat it.
#include <linux/keyctl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static long key;

static void *read_key(void *unused)
{
	char payload[16];

	syscall(SYS_keyctl, KEYCTL_READ, key, payload, sizeof(payload));
	return NULL;
}

static void *revoke_key(void *unused)
{
	syscall(SYS_keyctl, KEYCTL_REVOKE, key);
	return NULL;
}

static void race_with(void *(*rival)(void *))
{
	pthread_t first, second;

	key = syscall(SYS_add_key, "user", "k", "data", 4L, KEY_SPEC_PROCESS_KEYRING);
	pthread_create(&first, NULL, read_key, NULL);
	pthread_create(&second, NULL, rival, NULL);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}
