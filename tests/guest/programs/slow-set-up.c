// SPDX-License-Identifier: GPL-2.0-or-later
// The race of examples/keys-read-revoke, after a set-up that takes far longer than the race.
#include <sys/mman.h>

#include "read-revoke.h"

#define SET_UP_BYTES (32 << 20)

int main(void)
{
	for (int i = 0; i < 8; i++)
		munmap(mmap(NULL, SET_UP_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
		       SET_UP_BYTES);
	race_with(revoke_key);
	return 0;
}
