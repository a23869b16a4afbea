// SPDX-License-Identifier: GPL-2.0-or-later
// Fixed in 2021 by "tty: Fix data race between tiocsti() and flush_to_ldisc()". Input written
// to a pty's master reaches the line discipline from a kworker, and TIOCSTI puts a byte there
// directly. If both use the same read_head, one overwrites the other's input. The program has
// one thread, and aborts unless it reads back what it sent, in either order.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

int main(void)
{
	int master = open("/dev/ptmx", O_RDWR | O_NOCTTY);
	struct termios mode;
	char got[7] = "";

	if (master < 0 || unlockpt(master))
		err(2, "/dev/ptmx");

	int slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);

	if (slave < 0 || tcgetattr(slave, &mode))
		err(2, "slave");
	cfmakeraw(&mode);
	mode.c_cc[VMIN] = 0;
	mode.c_cc[VTIME] = 10;
	if (tcsetattr(slave, TCSANOW, &mode))
		err(2, "tcsetattr");

	if (write(master, "abcd", 4) != 4)
		err(2, "write");
	if (ioctl(slave, TIOCSTI, "X"))
		err(2, "TIOCSTI");
	// Input that is only late then arrives too.
	if (write(master, "!", 1) != 1)
		err(2, "write");

	for (ssize_t have = 0, n = 1; have < 6 && n; have += n) {
		n = read(slave, got + have, 6 - have);
		if (n < 0)
			err(2, "read");
	}
	if (strcmp(got, "abcdX!") && strcmp(got, "Xabcd!")) {
		warnx("input was lost: read \"%s\"", got);
		abort();
	}
	return 0;
}
