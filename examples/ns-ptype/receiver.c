// SPDX-License-Identifier: GPL-2.0-or-later
// Prints /proc/net/ptype. On a kernel with the leak, the output gains a line while
// sender.c runs in another network namespace.
#include <err.h>
#include <stdio.h>

int main(void)
{
	FILE *ptype = fopen("/proc/net/ptype", "r");
	char line[256];

	if (!ptype)
		err(2, "/proc/net/ptype");
	while (fgets(line, sizeof(line), ptype))
		fputs(line, stdout);
	fclose(ptype);
	return 0;
}
