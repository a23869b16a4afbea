// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/identity.h"

#include "util/assets.h"
#include "vm/vm.h"

#define VM_MACHINE_VERSION 702

static unsigned parse_version(const char *text)
{
	char *end;
	unsigned major = g_ascii_strtoull(text + strcspn(text, G_CSET_DIGITS), &end, 10);

	return major * 100 + (*end == '.' ? g_ascii_strtoull(end + 1, NULL, 10) : 0);
}

// QEMU deprecates a machine type after three years, and removes it after six.
char *vm_choose_machine_type(const char *help)
{
	g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
	const char *best = NULL;
	unsigned newest = 0;

	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, VM_MACHINE_FAMILY) || strstr(*line, "(deprecated)"))
			continue;
		(*line)[strcspn(*line, " ")] = '\0';
		if (streq(*line, VM_MACHINE))
			return g_strdup(*line);

		unsigned version = parse_version(*line + strlen(VM_MACHINE_FAMILY));

		if (version > newest) {
			newest = version;
			best = *line;
		}
	}
	return g_strdup(best);
}

static struct sr_error *ask_qemu(const char *const *argv, char **ret)
{
	return proc_output(&(struct proc_opts){ .argv = argv, .package = VM_QEMU_PACKAGE }, ret);
}

static struct sr_error *find_machine_type(const char *qemu, char **ret)
{
	g_autofree char *help = NULL;

	if (parse_version(qemu) < VM_MACHINE_VERSION)
		return sr_error_new(SR_ERR_SYSTEM, "QEMU 7.2 or later is needed, and this is %s",
				    qemu);
	// A QEMU supports its own machine type, and asking would add to every command's time.
	if (parse_version(qemu) == VM_MACHINE_VERSION) {
		*ret = g_strdup(VM_MACHINE);
		return NULL;
	}
	SR_TRY(ask_qemu(STRV(VM_QEMU, "-machine", "help"), &help));
	*ret = vm_choose_machine_type(help);
	return *ret ? NULL
		    : sr_error_new(SR_ERR_SYSTEM,
				   "%s supports no machine type " VM_MACHINE_FAMILY "*", qemu);
}

struct sr_error *vm_identity(const struct vm_identity **ret)
{
	static struct vm_identity known;
	static GMutex mutex;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

	if (!known.qemu) {
		const struct asset *init = asset_get("guest/init");
		g_autofree char *version = NULL;
		char *type = NULL;

		SR_TRY(ask_qemu(STRV(VM_QEMU, "--version"), &version));
		version[strcspn(version, "\n")] = '\0';
		SR_TRY(find_machine_type(version, &type));
		known.executor = g_compute_checksum_for_data(
			G_CHECKSUM_SHA256, (const guchar *)init->data, init->size);
		known.machine_type = type;
		known.machine = g_strconcat(type, ", revision " VM_REVISION, NULL);
		known.qemu_version = parse_version(version);
		known.qemu = g_steal_pointer(&version);
	}
	*ret = &known;
	return NULL;
}
