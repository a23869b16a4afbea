// SPDX-License-Identifier: GPL-2.0-or-later
// Six children in turn, of which only the last has the race of examples/keys-read-revoke.
#include <sys/wait.h>

#include "read-revoke.h"

#define CHILDREN 6

int main(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		if (fork() == 0) {
			race_with(i == CHILDREN - 1 ? revoke_key : read_key);
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}
