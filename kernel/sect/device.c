// SPDX-License-Identifier: GPL-2.0-or-later
// The shared memory, and the two ways into it: the kernel's console, and /dev/sect.
#include <linux/console.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/uaccess.h>
#if __has_include(<linux/panic_notifier.h>)
#include <linux/panic_notifier.h>
#endif

#include "state.h"

#define MAX_WRITE_BYTES 4096

struct sect_shm *sect_shm;

// Room for @length more bytes. A flood must not push out the report that follows it. Lines go
// whole, since only its start tells a program's line on the console from the kernel's.
static char *text_extend(struct sect_text *text, u32 length)
{
	u32 half = sizeof(text->bytes) / 2, cut = half;

	if (text->length + length > sizeof(text->bytes)) {
		while (cut < half + MAX_WRITE_BYTES && text->bytes[cut - 1] != '\n')
			cut++;
		text->length -= cut;
		memmove(text->bytes, text->bytes + cut, text->length);
	}
	text->length += length;
	return text->bytes + text->length - length;
}

static void console_write(struct console *console, const char *bytes, unsigned int length)
{
	length = min(length, MAX_WRITE_BYTES);
	memcpy(text_extend(&sect_shm->console, length), bytes, length);
}

static struct console console = {
	.name = "sect",
	.write = console_write,
	.flags = CON_PRINTBUFFER | CON_ANYTIME,
	.index = -1,
};

static int on_panic(struct notifier_block *block, unsigned long action, void *message)
{
	++*sect_untraced_depth();
	console_flush_on_panic(CONSOLE_FLUSH_PENDING);
	sect_run_abandon(SECT_END_PANIC);
	return NOTIFY_DONE;
}

static struct notifier_block panic_block = { .notifier_call = on_panic };

static ssize_t device_write(struct file *file, const char __user *bytes, size_t length, loff_t *at)
{
	char piece[256];
	unsigned long flags;

	sect_untraced();
	for (size_t done = 0; done < length; done += sizeof(piece)) {
		u32 size = min(length - done, sizeof(piece));

		if (copy_from_user(piece, bytes + done, size))
			return done ?: -EFAULT;
		local_irq_save(flags);
		memcpy(text_extend(&sect_shm->output, size), piece, size);
		local_irq_restore(flags);
	}
	return length;
}

static long device_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	if (request == SECT_IOC_ENTER && !sect_program_tasks &&
	    is_global_init(current->real_parent)) {
		sect_enter_program();
		return 0;
	}
	if (!is_global_init(current))
		return -ENOTTY;
	switch (request) {
	case SECT_IOC_SNAPSHOT:
		sect_pause();
		return 0;
	case SECT_IOC_BEGIN:
		sect_run_begin();
		return 0;
	case SECT_IOC_WAIT:
		return sect_run_wait();
	case SECT_IOC_RING:
		smp_store_release(&sect_shm->status.number, sect_shm->job.number);
		sect_run_over();
		do
			sect_ring();
		while (smp_load_acquire(&sect_shm->job.number) == sect_shm->status.number);
		return 0;
	default:
		return -ENOTTY;
	}
}

// Pages are mapped as they are touched, since most of the shared memory never is.
static vm_fault_t device_fault(struct vm_fault *fault)
{
	if (fault->pgoff >= SECT_SHM_BYTES >> PAGE_SHIFT)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(fault->vma, fault->address,
			      (SECT_SHM_ADDRESS >> PAGE_SHIFT) + fault->pgoff);
}

static const struct vm_operations_struct shm_operations = { .fault = device_fault };

static int device_map_shm(struct file *file, struct vm_area_struct *vma)
{
	if (!is_global_init(current))
		return -ENODEV;
	vm_flags_set(vma, VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTCOPY);
	vma->vm_ops = &shm_operations;
	return 0;
}

static const struct file_operations device_operations = {
	.write = device_write,
	.unlocked_ioctl = device_ioctl,
	.mmap = device_map_shm,
	.llseek = noop_llseek,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sect",
	.fops = &device_operations,
};

bool sect_is_output(unsigned int fd)
{
	struct files_struct *files = current->files;
	struct file *file = files ? files_lookup_fd_raw(files, fd) : NULL;

	return file && file->f_op == &device_operations;
}

// Only a guest of ours is booted with this parameter; elsewhere the hook stays idle.
static bool has_shm __initdata;

static int __init parse_shm(char *value)
{
	has_shm = true;
	return 0;
}
early_param("sect.window", parse_shm);

static int __init shm_init(void)
{
	if (!has_shm)
		return 0;
	sect_shm = memremap(SECT_SHM_ADDRESS, SECT_SHM_BYTES, MEMREMAP_WB);
	if (!sect_shm)
		panic("sect: cannot map the window");
	register_console(&console);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	return 0;
}
early_initcall(shm_init);

static int __init device_init(void)
{
	if (!sect_shm)
		return 0;
	sect_switch_init();
	sect_threads_init();
	sect_interrupts_init();
	sect_sync_init();
	return misc_register(&device);
}
late_initcall(device_init);
