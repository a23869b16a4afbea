// SPDX-License-Identifier: GPL-2.0-or-later
// A driver with two races. A letter can be read while it is burnt. And since its file operations
// lack an owner, it can be unloaded while a call is inside it.
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "mailbox.h"

struct letter {
	long postage, weight;
};

static struct mailbox {
	struct mutex lock;
	struct letter *letter;
} box = { .lock = __MUTEX_INITIALIZER(box.lock) };

static long weight = 20;
module_param(weight, long, 0444);

static long mailbox_post(void)
{
	guard(mutex)(&box.lock);
	if (!box.letter)
		box.letter = kzalloc(sizeof(*box.letter), GFP_KERNEL);
	if (!box.letter)
		return -ENOMEM;
	box.letter->weight = weight;
	return 0;
}

static noinline long mailbox_weigh(void)
{
	struct letter *letter = READ_ONCE(box.letter);

	if (!letter)
		return -ENOENT;
	return letter->weight;
}

static long mailbox_burn(void)
{
	guard(mutex)(&box.lock);
	kfree(box.letter);
	WRITE_ONCE(box.letter, NULL);
	return 0;
}

static long mailbox_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	switch (command) {
	case MAILBOX_POST:
		return mailbox_post();
	case MAILBOX_WEIGH:
		return mailbox_weigh();
	case MAILBOX_BURN:
		return mailbox_burn();
	default:
		return -ENOTTY;
	}
}

static const struct file_operations mailbox_fops = {
	.unlocked_ioctl = mailbox_ioctl,
};

static struct miscdevice mailbox_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "mailbox",
	.fops = &mailbox_fops,
};

static int __init mailbox_init(void)
{
	return misc_register(&mailbox_device);
}
module_init(mailbox_init);

static void __exit mailbox_exit(void)
{
	misc_deregister(&mailbox_device);
	mailbox_burn();
}
module_exit(mailbox_exit);

MODULE_DESCRIPTION("A racy driver for sect-replay's tests");
MODULE_LICENSE("GPL");
