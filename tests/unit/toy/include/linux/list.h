/* SPDX-License-Identifier: GPL-2.0-or-later */
// Generic helpers, at a path that marks them as such.
struct list_head {
	struct list_head *next, *prev;
};

static inline void list_clear(struct list_head *list)
{
	list->prev = list;
}

__attribute__((noinline)) int list_check(struct list_head *list)
{
	return list->next == list;
}
