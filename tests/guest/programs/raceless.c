// SPDX-License-Identifier: GPL-2.0-or-later
// Ways in which a program can look like a race and test none. The argument picks one.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/keyctl.h>
#include <sys/syscall.h>

static long key;
static int rounds;

static void *use_key(void *revoke)
{
	char payload[16];

	for (int i = 0; i < rounds; i++)
		syscall(SYS_keyctl, KEYCTL_READ, key, payload, sizeof(payload));
	syscall(SYS_keyctl, revoke ? KEYCTL_REVOKE : KEYCTL_READ, key, payload, sizeof(payload));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t reader, revoker;

	if (argc < 2)
		return puts("usage: raceless no-key|late|in-turn") < 0;
	rounds = strcmp(argv[1], "late") ? 0 : 1000;
	key = syscall(SYS_add_key, "user", "k", "data", 4L,
		      strcmp(argv[1], "no-key") ? KEY_SPEC_PROCESS_KEYRING : 12345);
	pthread_create(&reader, NULL, use_key, NULL);
	if (!strcmp(argv[1], "in-turn"))
		pthread_join(reader, NULL);
	pthread_create(&revoker, NULL, use_key, &key);
	if (strcmp(argv[1], "in-turn"))
		pthread_join(reader, NULL);
	return pthread_join(revoker, NULL);
}
