// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each module that the executor names the fixed addresses of abi/module.h.
#include <linux/execmem.h>
#include <linux/kasan.h>
#include <linux/moduleloader.h>
#include <linux/sect.h>
#include <linux/vmalloc.h>

#include "abi/module.h"

static_assert((int)SECT_MODULE_PARTS == (int)MOD_MEM_NUM_TYPES);
static_assert((int)SECT_MODULE_INIT_TEXT == (int)MOD_INIT_TEXT);

static char names[SECT_MAX_MODULES * MODULE_NAME_LEN + 1];

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "sect."
module_param_string(modules, names, sizeof(names), 0600);

static int slot_of(const char *name)
{
	const char *at = names, *end;

	for (int slot = 0; slot < SECT_MAX_MODULES && (end = strchr(at, ',')); slot++) {
		if (end - at == strlen(name) && !strncmp(at, name, end - at))
			return slot;
		at = end + 1;
	}
	return -1;
}

static void *allocate_at(unsigned long start, size_t size)
{
	void *memory = __vmalloc_node_range(size, PAGE_SIZE, start, start + size + PAGE_SIZE,
					    GFP_KERNEL | __GFP_NOWARN, PAGE_KERNEL,
					    VM_FLUSH_RESET_PERMS | VM_DEFER_KMEMLEAK, NUMA_NO_NODE,
					    __builtin_return_address(0));

	if (memory && kasan_alloc_module_shadow(memory, size, GFP_KERNEL)) {
		vfree(memory);
		return NULL;
	}
	return memory ? memset(memory, 0, size) : NULL;
}

// The place is taken while another copy of the module is being loaded or freed. This one then stays
// where the kernel put it, and has no symbols on the host.
void *sect_module_memory(const char *name, unsigned int part, void *memory, size_t size)
{
	int slot = slot_of(name);

	if (slot < 0 || size >= SECT_MODULE_PART_BYTES)
		return memory;
	if (mod_mem_type_is_init(part))
		flush_module_init_free_work();

	void *fixed = allocate_at(SECT_MODULE_ADDRESS(slot, part), size);

	if (!fixed)
		return memory;
	execmem_free(memory);
	return fixed;
}
