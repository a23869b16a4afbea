// SPDX-License-Identifier: GPL-2.0-or-later
// A receiver for `isolate` that reads only clocks and counters.
#include <stdio.h>
#include <sys/random.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

static void show(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[4096];

	while (file && fgets(line, sizeof(line), file))
		fputs(line, stdout);
}

int main(void)
{
	const char *paths[] = { "/proc/uptime",        "/proc/loadavg",   "/proc/meminfo",
				"/proc/stat",          "/proc/self/stat", "/proc/net/dev",
				"/proc/sys/fs/file-nr" };
	time_t now = time(NULL);
	struct timespec ts;
	struct sysinfo info;
	unsigned noise;

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
		show(paths[i]);
	clock_gettime(CLOCK_MONOTONIC, &ts);
	sysinfo(&info);
	getrandom(&noise, sizeof(noise), 0);
	printf("%ld s %ld ns, pid %d, %d tasks, %x, %s", ts.tv_sec, ts.tv_nsec, getpid(),
	       info.procs, noise, ctime(&now));
	return 0;
}
