// SPDX-License-Identifier: GPL-2.0-or-later
// The race of examples/keys-read-revoke, in the for (;;) that people put around a reproducer.
#include "read-revoke.h"

int main(void)
{
	for (;;)
		race_with(revoke_key);
}
