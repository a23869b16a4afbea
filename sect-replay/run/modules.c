// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/modules.h"

#include "abi/module.h"
#include "run/wire.h"
#include "symbols/image.h"
#include "util/file.h"

static struct module_place place_of(const struct kernel *kernel, unsigned slot)
{
	const struct kernel_module *module = kernel->modules->pdata[slot];

	return (struct module_place){ module->path, slot, kernel->version };
}

struct sr_error *modules_add_symbols(const struct kernel *kernel, struct symtab *st)
{
	for (unsigned slot = 0; slot < kernel->modules->len; slot++) {
		const struct module_place where = place_of(kernel, slot);

		SR_TRY(symtab_add_module(st, &where));
	}
	return NULL;
}

struct sr_error *modules_list(const struct kernel *kernel, char **ret)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned slot = 0; slot < kernel->modules->len; slot++) {
		const struct kernel_module *module = kernel->modules->pdata[slot];
		const struct module_place where = place_of(kernel, slot);

		g_string_append(list, module->name);
		SR_TRY(image_module_layout(&where, list));
		g_string_append_c(list, '\n');
	}
	*ret = g_string_free(g_steal_pointer(&list), FALSE);
	return NULL;
}

struct sr_error *modules_send(const struct kernel *kernel, struct sect_shm *shm)
{
	g_autofree char *text = NULL;

	if (!kernel->modules->len)
		return NULL;
	ptr_array_each(const struct kernel_module, module, kernel->modules) {
		g_autofree char *from = g_strconcat(module->path, KERNEL_MODULE_STRIPPED, NULL);
		g_autofree char *to = g_strdup_printf(SECT_MODULE_FOLDER "/%s.ko", module->name);
		g_autoptr(GBytes) contents = NULL;

		SR_TRY(file_read(from, SECT_PAYLOAD_BYTES, &contents));
		SR_TRY(wire_add_file(shm, to, contents));
	}
	SR_TRY(modules_list(kernel, &text));

	g_autoptr(GBytes) list = g_bytes_new(text, strlen(text));

	return wire_add_file(shm, SECT_MODULE_LIST, list);
}
