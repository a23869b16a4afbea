// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/noise.h"

struct noise {
	struct symtab *symtab;
	struct direction *direction;
	GHashTable *known; // a pc -> whether it is noise
};

struct noise *noise_new(struct symtab *st, struct direction *direction)
{
	struct noise *new = g_new(struct noise, 1);

	*new = (struct noise){ st, direction, g_hash_table_new(NULL, NULL) };
	return new;
}

void noise_free(struct noise *noise)
{
	if (!noise)
		return;
	g_hash_table_unref(noise->known);
	g_free(noise);
}

static bool is_machinery(const char *file)
{
	static const char *const prefixes[] = {
		"mm/page_alloc.c",
		"mm/vmstat.c",
		"mm/slub.c",
		"mm/slab_common.c",
		"mm/memcontrol.c",
		"mm/page_counter.c",
		"mm/percpu.c",
		"mm/mmzone.c",
		"lib/percpu_counter.c",
		"kernel/rcu/",
		"kernel/sched/core.c",
		"kernel/sched/build_policy.c",
		"kernel/sched/ext",
		"kernel/sched/fair.c",
		"kernel/locking/",
		"kernel/time/tick-",
		"kernel/time/clockevents.c",
		"kernel/time/timekeeping.c",
		"drivers/char/random.c",
		"lib/crypto/",
	};

	for (size_t i = 0; file && i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(file, prefixes[i]))
			return true;
	return false;
}

static bool is_noise(struct noise *noise, uint32_t pc)
{
	void *answer;

	if (g_hash_table_lookup_extended(noise->known, GUINT_TO_POINTER(pc), NULL, &answer))
		return answer;

	const struct inline_chain *chain = symtab_locate_call(noise->symtab, text_address(pc));

	answer = GINT_TO_POINTER(is_machinery(chain->frames[chain->n_frames - 1].file) &&
				 !direction_nearness(noise->direction, pc));
	g_hash_table_insert(noise->known, GUINT_TO_POINTER(pc), answer);
	return answer;
}

void noise_mask(struct noise *noise, struct run *run)
{
	// A free's pc is in the allocator too, but the free is its caller's.
	for (struct sect_event *e = run->events; e < run->events + run->n_events; e++)
		if ((e->kind == SECT_READ || e->kind == SECT_WRITE || e->kind == SECT_LOCK) &&
		    is_noise(noise, e->pc))
			e->flags |= SECT_PER_CPU;
}
