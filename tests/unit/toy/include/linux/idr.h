/* SPDX-License-Identifier: GPL-2.0-or-later */
// A container, at a path that marks it as one.
struct idr {
	struct idr_node {
		void *slot;
	} *root;
};

__attribute__((noinline)) void *idr_find(struct idr *idr)
{
	struct idr_node *node = idr->root; // @root

	return node->slot; // @slot
}

__attribute__((noinline)) void idr_remove(struct idr *idr)
{
	idr->root->slot = 0; // @slot
	idr->root = 0; // @root
}
