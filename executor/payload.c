// SPDX-License-Identifier: GPL-2.0-or-later
// Turning a job's records into files, disks and arguments.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/loop.h>

#include "executor/executor.h"

static void make_parents(const char *path)
{
	char prefix[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(prefix, sizeof(prefix), "%.*s", (int)(slash - path), path);
		mkdir(prefix, 0755);
	}
}

static int write_file(const char *path, mode_t mode, const char *data, size_t size)
{
	unlink(path);

	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	if (fd < 0 && errno == ENOENT) {
		make_parents(path);
		fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
	}
	if (fd < 0)
		fail("cannot create %s in the guest", path);
	for (ssize_t n; size; data += n, size -= n)
		if ((n = write(fd, data, size)) <= 0)
			fail("cannot write %s in the guest (more --memory may help)", path);
	return fd;
}

static void make_link(const char *path, const char *target)
{
	make_parents(path);
	unlink(path);
	// The folders that are mounted already stay as they are.
	if (symlink(target, path) && errno != EEXIST)
		fail("cannot create %s in the guest", path);
}

static void make_disk(const char *path, unsigned int number, const char *data, size_t size)
{
	char image[32], device[32];

	snprintf(image, sizeof(image), "/sect/disk.%u", number);
	snprintf(device, sizeof(device), "/dev/loop%u", number);

	struct loop_config config = { .fd = write_file(image, 0600, data, size) };
	int loop = open(device, O_RDWR | O_CLOEXEC);

	if (loop < 0 || ioctl(loop, LOOP_CONFIGURE, &config))
		fail("cannot set up %s, which needs CONFIG_BLK_DEV_LOOP", device);
	close(loop);
	close((int)config.fd);
	if (strcmp(path, device) != 0)
		make_link(path, device);
}

char **payload_unpack(const struct sect_job *job)
{
	static char **argv;
	char *at = (char *)shm->payload, target[PATH_MAX];
	unsigned int argc = 0, disks = 0;

	free(argv);
	argv = calloc(job->n_records + 2, sizeof(*argv));
	if (!argv)
		fail("cannot hold the program's arguments");
	argv[argc++] = SECT_PROGRAM_PATH;
	for (unsigned int i = 0; i < job->n_records; i++) {
		const struct sect_record *record = (const struct sect_record *)at;
		char *path = at + sizeof(*record), *data = path + record->path_bytes;

		at = path + ((record->path_bytes + record->data_bytes + 7) & ~7U);
		switch (record->type) {
		case SECT_RECORD_FILE:
			close(write_file(path, record->mode, data, record->data_bytes));
			break;
		case SECT_RECORD_DIRECTORY:
			make_parents(path);
			mkdir(path, record->mode);
			break;
		case SECT_RECORD_SYMLINK:
			snprintf(target, sizeof(target), "%.*s", (int)record->data_bytes, data);
			make_link(path, target);
			break;
		case SECT_RECORD_DISK:
			make_disk(path, disks++, data, record->data_bytes);
			break;
		default:
			argv[argc++] = path;
		}
	}
	return argv;
}
