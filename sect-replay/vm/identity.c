// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/identity.h"

#include "util/assets.h"
#include "vm/vm.h"

struct sr_error *vm_identity(const struct vm_identity **ret)
{
	static struct vm_identity known;
	static GMutex mutex;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

	if (!known.qemu) {
		const struct asset *init = asset_get("guest/init");
		char *version;

		SR_TRY(proc_output(&(struct proc_opts){ .argv = STRV(VM_QEMU, "--version"),
							.package = VM_QEMU_PACKAGE },
				   &version));
		version[strcspn(version, "\n")] = '\0';
		known.executor = g_compute_checksum_for_data(
			G_CHECKSUM_SHA256, (const guchar *)init->data, init->size);
		known.qemu = version;
		known.machine = VM_MACHINE ", revision " VM_REVISION;
	}
	*ret = &known;
	return NULL;
}
