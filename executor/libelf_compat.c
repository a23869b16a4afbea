// SPDX-License-Identifier: GPL-2.0-or-later
// The static libelf of elfutils 0.192, as in Debian 13, calls these two and lacks them.
#include <search.h>
#include <stddef.h>
#include <elfutils/version.h>

#if _ELFUTILS_PREREQ(0, 192)
// Its search_tree starts with the root. The lock that follows is of no use to our one thread.
void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void **root)
{
	*root = NULL;
}

__attribute__((weak)) void eu_search_tree_fini(void **root, void (*free_node)(void *))
{
	tdestroy(*root, free_node);
	*root = NULL;
}
#endif
