// SPDX-License-Identifier: GPL-2.0-or-later
// A stand-in for a kernel, built as one is and never run. Tests find its lines by their "@" tags.
#include <linux/idr.h>
#include <linux/list.h>
#include <linux/seqlock.h>

#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))
#define data_race(x) (x)
#define ASSERT_EXCLUSIVE_BITS(var, mask)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define peek_state(toy) READ_ONCE((toy)->state)
#define container_of(p, type, member) ((type *)((char *)(p) - __builtin_offsetof(type, member)))

struct mutex {
	long owner;
};

struct part {
	int id;
	long weight;
};

struct toy {
	long flags;
	int state;
	volatile int ticks;
	struct mutex lock;
	struct list_head list;
	struct part *part;
	struct part slots[8];
	union {
		long serial;
		char *label;
	};
	unsigned ready : 1, broken : 1;
	char name[300];
};

struct big_toy {
	struct toy toy;
	long extra;
};

void mutex_lock(struct mutex *lock);
void mutex_unlock(struct mutex *lock);
void opaque(void *pointer);
void *__asan_memcpy(void *to, const void *from, unsigned long size);

struct toy the_toy;
struct mutex toy_mutex;

int toy_read(struct toy *toy)
{
	return toy->state; // @read
}

void toy_write(struct toy *toy, int state)
{
	mutex_lock(&toy->lock); // @lock
	toy->state = state; // @write <script>alert("&")</script>
	mutex_unlock(&toy->lock); // @unlock
}

long toy_weigh(struct toy *toy)
{
	return READ_ONCE(toy->part) ? ((struct part *)toy->part)[0].weight : 0; // @chased
}

long toy_slot(struct toy *toy, long i)
{
	return READ_ONCE(toy->slots[i].weight); // @indexed
}

long toy_extra(struct toy *toy)
{
	struct big_toy *big = (struct big_toy *)toy;

	opaque(big);
	WRITE_ONCE(toy->flags, 1); // @base
	return big->extra; // @derived
}

long toy_of_list(struct list_head *list)
{
	struct toy *toy = container_of(list, struct toy, list);

	opaque(list);
	return toy->flags; // @container
}

void toy_unlink(struct toy *toy)
{
	list_clear(&toy->list); // @inlined
	opaque(toy);
}

int toy_is_linked(struct toy *toy)
{
	return !list_check(&toy->list); // @caller
}

char *toy_label(struct toy *toy)
{
	return toy->label; // @union
}

#define either(toy) ((toy)->serial)
long toy_serial(struct toy *toy)
{
	return either(toy); // @in-macro
}

long toy_either(struct toy *toy)
{
	return ((long *)toy)[22]; // @ambiguous
}

int toy_broken(struct toy *toy)
{
	return toy->broken; // @bitfield
}

long toy_untyped(void *memory)
{
	return ((long *)memory)[3]; // @untyped
}

long toy_cast(void *memory, int is_toy)
{
	if (is_toy) {
		struct toy *toy = memory;

		opaque(toy->part);
		return 0;
	}
	return *(long *)memory; // @other-branch
}

long toy_punned(struct toy *toy)
{
	return ((struct part *)toy)->id; // @punned
}

void toy_copy(struct toy *toy, struct part *from)
{
	__asan_memcpy(&toy->slots[2], from, sizeof(*from)); // @copy
	opaque(toy);
}

void toy_copy_once(struct toy *toy, struct part *from)
{
	WRITE_ONCE(toy->slots[2], *from); // @copy-once
	opaque(toy);
}

int toy_low_bits(struct toy *toy)
{
	ASSERT_EXCLUSIVE_BITS(toy->state, 3);
	return toy->state & 3; // @exclusive-bits
}

int toy_sequenced(struct toy *toy, struct seqcount *count)
{
	int start = read_seqcount_begin(count); // @begin

	opaque(toy);
	return start + toy->state; // @sequenced
}

int toy_marks(struct toy *toy)
{
	int sum = READ_ONCE(toy->state); // @once

	opaque(toy);
	sum += peek_state(toy); // @macro
	opaque(toy);
	sum += data_race(toy->state); // @data-race
	opaque(toy);
	sum += toy->ticks; // @volatile
	if (unlikely(toy->state)) // @unlikely
		opaque(toy);
	return sum;
}

void toy_look_up(struct idr *idr)
{
	void *found = idr_find(idr); // @find

	opaque(found);
}

void toy_forget(struct idr *idr)
{
	idr_remove(idr); // @remove
	opaque(idr);
}

static inline __attribute__((always_inline)) void toy_reset(struct toy *toy)
{
	opaque(toy->name); // @reset
	opaque(toy);
}

long toy_ioctl(struct toy *toy, unsigned command, unsigned long flags)
{
	opaque(toy); // @ioctl
	if (command != 0x5412)
		return toy->state; // @refused
	opaque(toy->part); // @accepted
	if (flags & 0x40)
		toy_reset(toy);
	return 0;
}

const struct toy_operations {
	long (*ioctl)(struct toy *toy, unsigned command, unsigned long flags);
} toy_operations = { toy_ioctl };

long __x64_sys_open(struct toy *toy)
{
	opaque((void *)&toy_operations); // @open
	return 0;
}

#line 1 "mm/failslab.c"
int should_failslab(struct toy *toy)
{
	return toy->state;
}
