// SPDX-License-Identifier: GPL-2.0-or-later
// Has the race of keys-read-revoke, and puts control sequences wherever a program can. It also asks
// gdb to run a script, and to show the host's files. Compile it with -DRACE and -DSECRET as paths.
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define main race
#include RACE
#undef main

#define SPITE "\033]0;x\a\302\2332J</script><i>"

asm(".pushsection .debug_gdb_scripts, \"MS\", @progbits, 1\n"
    ".ascii \"\\4spite\\nopen('ran', 'w')\\n\\0\"\n"
    ".popsection");

int in_secret(void), in_neighbour(void);

int main(void)
{
	prctl(PR_SET_NAME, SPITE);
	fputs(SPITE "\n", stderr);
	write(open("/dev/kmsg", O_WRONLY), SPITE "\n", sizeof(SPITE));
	return in_secret();
}

#line 1 SECRET
int in_secret(void)
{
	return in_neighbour();
}

#line 1 "secret"
int in_neighbour(void)
{
	return race();
}
