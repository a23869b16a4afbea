/* SPDX-License-Identifier: GPL-2.0-or-later */
struct seqcount {
	int sequence;
};

static inline int read_seqcount_begin(struct seqcount *count)
{
	return count->sequence;
}
