// SPDX-License-Identifier: GPL-2.0-or-later
// The race of examples/keys-read-revoke, in the shapes that people write by hand: `shapes NAME`.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/keyctl.h>

static volatile long key;
static volatile bool go;
static const char *shape;

static bool is(const char *name)
{
	return strcmp(shape, name) == 0;
}

static void add_key(void)
{
	key = syscall(SYS_add_key, "user", "example", "data", 4L, KEY_SPEC_SESSION_KEYRING);
}

static void *read_key(void *unused)
{
	char payload[16];

	while (is("spin") && !go)
		continue;
	do
		syscall(SYS_keyctl, KEYCTL_READ, key, payload, sizeof(payload));
	while (is("stress"));
	return NULL;
}

static void *revoke_key(void *unused)
{
	go = true;
	if (is("stagger"))
		usleep(100);
	syscall(SYS_keyctl, KEYCTL_REVOKE, key);
	while (is("stress")) {
		add_key();
		syscall(SYS_keyctl, KEYCTL_REVOKE, key);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t reader, revoker;

	shape = argc > 1 ? argv[1] : "";
	add_key();
	if (is("fork")) {
		if (fork())
			read_key(NULL);
		else
			revoke_key(NULL);
		wait(NULL);
	} else if (is("unjoined")) {
		pthread_create(&revoker, NULL, revoke_key, NULL);
		read_key(NULL);
	} else {
		pthread_create(&reader, NULL, read_key, NULL);
		if (is("stagger"))
			usleep(200);
		pthread_create(&revoker, NULL, revoke_key, NULL);
		pthread_join(reader, NULL);
		pthread_join(revoker, NULL);
	}
	return 0;
}
