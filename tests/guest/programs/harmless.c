// SPDX-License-Identifier: GPL-2.0-or-later
// Does nothing wrong.
#include "pair.h"

static void *rest(void *unused)
{
	return NULL;
}

int main(void)
{
	beside_a_pair(rest);
	return 0;
}
