// SPDX-License-Identifier: GPL-2.0-or-later
// Loading the kernel's modules, and loading again those that a program has unloaded.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/module.h"
#include "executor/executor.h"

#define CMDLINE_BYTES 2048
#define SETTLE_MICROSECONDS 200000

static struct module {
	char *name, *sections;
} modules[SECT_MAX_MODULES];
static unsigned int n_modules;

static void read_list(void)
{
	char names[SECT_MAX_MODULES * 64] = "";
	FILE *list = fopen(SECT_MODULE_LIST, "re");

	if (!list)
		return;
	for (size_t size; n_modules < SECT_MAX_MODULES; n_modules++) {
		struct module *module = &modules[n_modules];

		if (getline(&module->sections, &size, list) < 0)
			break;
		module->name = strsep(&module->sections, " \n");
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s,", module->name);
	}
	fclose(list);

	int fd = open(SECT_MODULE_NAMES, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, names, strlen(names)) < 0)
		fail("cannot set " SECT_MODULE_NAMES);
	close(fd);
}

static bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

// As modprobe does, take each "NAME.PARAMETER=VALUE" from the kernel's command line.
static void find_parameters(const char *name, char *parameters)
{
	char cmdline[CMDLINE_BYTES], *rest = cmdline;
	size_t length = strlen(name);

	read_text("/proc/cmdline", cmdline, sizeof(cmdline));
	*parameters = '\0';
	for (char *word; (word = strsep(&rest, " \n"));) {
		for (char *at = word; *at && *at != '.'; at++)
			if (*at == '-')
				*at = '_';
		if (!strncmp(word, name, length) && word[length] == '.')
			parameters += sprintf(parameters, "%s ", word + length + 1);
	}
}

// If the host's idea of the layout were wrong, it would name the wrong lines and variables.
static void check_addresses(const struct module *module)
{
	char section[NAME_MAX + 1], path[PATH_MAX], text[32];
	const char *at = module->sections;

	for (int used; at && sscanf(at, " %255[^=]=%31s%n", section, text, &used) == 2;
	     at += used) {
		unsigned long long expected = strtoull(text, NULL, 16);

		snprintf(path, sizeof(path), "/sys/module/%s/sections/%s", module->name, section);
		if (!read_text(path, text, sizeof(text)) || strtoull(text, NULL, 16) != expected) {
			errno = 0;
			fail("the kernel did not put %s of the module %s at %#llx", section,
			     module->name, expected);
		}
	}
}

static void load(const struct module *module)
{
	char path[PATH_MAX], parameters[CMDLINE_BYTES];

	snprintf(path, sizeof(path), SECT_MODULE_FOLDER "/%s.ko", module->name);
	find_parameters(module->name, parameters);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || syscall(SYS_finit_module, fd, parameters, 0))
		fail("cannot load the module %s", module->name);
	close(fd);
	check_addresses(module);
}

void modules_load(void)
{
	static bool listed;
	char path[PATH_MAX];
	bool loaded = false;

	if (!listed)
		read_list();
	listed = true;
	for (const struct module *module = modules; module < modules + n_modules; module++) {
		snprintf(path, sizeof(path), "/sys/module/%s/initstate", module->name);
		if (access(path, F_OK)) {
			load(module);
			loaded = true;
		}
	}
	// Let the work that loading left pending finish, so that it is in no run.
	if (loaded)
		usleep(SETTLE_MICROSECONDS);
}
