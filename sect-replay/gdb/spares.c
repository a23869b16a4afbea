// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/spares.h"

// A reverse-next over a call takes one to find the call, one to step to it and one to look around.
#define SPARES 3

struct spares {
	const struct recording *recording;
	GThread *thread; // lives to the end: a child dies with the thread that started it
	GMutex lock;
	GCond changed;
	GPtrArray *ready; // struct replayer
	uint64_t park;
	bool busy; // the thread is bringing one to @busy_to
	uint64_t busy_to;
	bool failed; // then spares_take() meets the same error, and reports it
	gint ending;
};

static bool is_ending(void *context)
{
	struct spares *spares = context;

	return g_atomic_int_get(&spares->ending);
}

// Bring @r, which may be NULL, to @icount. Returns it or its replacement, or NULL on failure.
static struct replayer *prepare(struct spares *spares, struct replayer *r, uint64_t icount)
{
	g_autoptr(sr_error) err = NULL;

	if (r && r->cpu.icount > icount)
		g_clear_pointer(&r, replayer_destroy);
	if (!r)
		err = replayer_create(spares->recording, false, &r);
	if (!err)
		err = replayer_seek(r, icount, 0, &(struct canceller){ is_ending, spares });
	if (err)
		g_clear_pointer(&r, replayer_destroy);
	return r;
}

static struct replayer *steal_misplaced(struct spares *spares)
{
	for (unsigned i = 0; i < spares->ready->len; i++)
		if (((struct replayer *)spares->ready->pdata[i])->cpu.icount != spares->park)
			return g_ptr_array_steal_index(spares->ready, i);
	return NULL;
}

static void *keep_ready(void *context)
{
	struct spares *spares = context;

	g_mutex_lock(&spares->lock);
	while (!is_ending(spares)) {
		bool short_of_one = spares->ready->len < SPARES;
		struct replayer *r = spares->failed ? NULL : steal_misplaced(spares);

		if (spares->failed || (!r && !short_of_one)) {
			g_cond_wait(&spares->changed, &spares->lock);
			continue;
		}
		spares->busy = true;
		spares->busy_to = spares->park;
		g_mutex_unlock(&spares->lock);
		r = prepare(spares, r, spares->busy_to);
		g_mutex_lock(&spares->lock);
		if (r)
			g_ptr_array_add(spares->ready, r);
		spares->failed = !r;
		spares->busy = false;
		g_cond_broadcast(&spares->changed);
	}
	g_mutex_unlock(&spares->lock);
	return NULL;
}

struct spares *spares_create(const struct recording *recording)
{
	struct spares *spares = g_new0(struct spares, 1);

	spares->recording = recording;
	spares->ready = g_ptr_array_new_with_free_func((GDestroyNotify)replayer_destroy);
	g_mutex_init(&spares->lock);
	g_cond_init(&spares->changed);
	spares->thread = g_thread_new("spares", keep_ready, spares);
	return spares;
}

void spares_destroy(struct spares *spares)
{
	if (!spares)
		return;
	g_atomic_int_set(&spares->ending, 1);
	spares_park(spares, 0);
	g_thread_join(spares->thread);
	g_ptr_array_unref(spares->ready);
	g_cond_clear(&spares->changed);
	g_mutex_clear(&spares->lock);
	g_free(spares);
}

void spares_park(struct spares *spares, uint64_t icount)
{
	g_mutex_lock(&spares->lock);
	spares->park = icount;
	spares->failed = false;
	g_cond_broadcast(&spares->changed);
	g_mutex_unlock(&spares->lock);
}

static struct replayer *steal_nearest(struct spares *spares, uint64_t max_icount, size_t max_events)
{
	struct replayer *nearest = NULL;
	unsigned index = 0;

	for (unsigned i = 0; i < spares->ready->len; i++) {
		struct replayer *r = spares->ready->pdata[i];
		g_autoptr(sr_error) dead = replayer_check(r);

		if (!dead && r->cpu.icount <= max_icount && r->shm->status.n_events <= max_events &&
		    (!nearest || r->cpu.icount > nearest->cpu.icount)) {
			nearest = r;
			index = i;
		}
	}
	return nearest ? g_ptr_array_steal_index(spares->ready, index) : NULL;
}

struct sr_error *spares_take(struct spares *spares, uint64_t max_icount, size_t max_events,
			     struct replayer **ret)
{
	g_mutex_lock(&spares->lock);
	*ret = steal_nearest(spares, max_icount, max_events);
	// The one that is under way has a head start on a new one.
	if (!*ret && !spares->ready->len && spares->busy && spares->busy_to <= max_icount) {
		g_cond_wait(&spares->changed, &spares->lock);
		*ret = steal_nearest(spares, max_icount, max_events);
	}
	g_cond_broadcast(&spares->changed);
	g_mutex_unlock(&spares->lock);
	return *ret ? NULL : replayer_create(spares->recording, false, ret);
}
