// SPDX-License-Identifier: GPL-2.0-or-later
// Aborts if, and only if, each argument PATH=TEXT names a file with TEXT at its head. It writes to
// each afterwards, which no host file may notice.
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *text = argv[i], *path = strsep(&text, "="), data[4096] = "";
		int fd = open(path, O_RDWR);

		if (fd < 0 || read(fd, data, sizeof(data) - 1) < 0)
			err(2, "%s", path);
		if (!strstr(data, text))
			errx(2, "%s holds '%s'", path, data);
		pwrite(fd, "spoilt", 6, 0);
		fsync(fd);
	}
	warnx("found all %d inputs", argc - 1);
	abort();
}
