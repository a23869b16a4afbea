// SPDX-License-Identifier: GPL-2.0-or-later
// /dev/note keeps the last text that was written to it. It has a race: see tutorial-driver.md.
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

struct note {
	size_t length;
	char text[64];
};

static DEFINE_MUTEX(note_lock);
static struct note *latest;

static ssize_t note_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct note *note = latest;

	if (!note)
		return 0;
	return simple_read_from_buffer(to, size, position, note->text, note->length);
}

static ssize_t note_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct note *note = kzalloc(sizeof(*note), GFP_KERNEL);

	if (!note)
		return -ENOMEM;
	note->length = min(size, sizeof(note->text));
	if (copy_from_user(note->text, from, note->length)) {
		kfree(note);
		return -EFAULT;
	}
	mutex_lock(&note_lock);
	kfree(latest);
	latest = note;
	mutex_unlock(&note_lock);
	return size;
}

static const struct file_operations note_fops = {
	.owner = THIS_MODULE,
	.read = note_read,
	.write = note_write,
};

static struct miscdevice note_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "note",
	.fops = &note_fops,
};
module_misc_device(note_device);

MODULE_DESCRIPTION("The driver of sect-replay's tutorial");
MODULE_LICENSE("GPL");
