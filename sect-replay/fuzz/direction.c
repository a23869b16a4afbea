// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/direction.h"
#include "kbuild/diff.h"
#include "search/target.h"
#include "util/file.h"

// Only lines that touch memory have points, so a line stands for its neighbours too.
#define HIT_LINES 2
#define CLOSE_LINES 80
#define MAX_PATCH_BYTES (64 << 20)

struct direction {
	struct symtab *symtab;
	GArray *targets;
	GHashTable *known; // a pc -> its nearness, plus 1
};

static struct sr_error *add_place(struct direction *direction, const char *place)
{
	SR_TRY(targets_add_pause(direction->targets, place));

	struct target *target =
		&g_array_index(direction->targets, struct target, direction->targets->len - 1);
	g_autoptr(GPtrArray) symbols = symtab_lookup(direction->symtab, place);

	// A function that is always inlined has no symbol, and its file stays unknown.
	if (target->function && symbols->len) {
		const struct symbol *symbol = symbols->pdata[0];
		const struct inline_chain *chain =
			symtab_locate(direction->symtab, symbol->address);

		target->file = g_strdup(chain->frames[chain->n_frames - 1].file);
	}
	return NULL;
}

static struct sr_error *add_patch(struct direction *direction, const char *path)
{
	g_autoptr(GBytes) file = NULL;
	g_autoptr(GPtrArray) diffs = NULL;
	unsigned before = direction->targets->len;

	SR_TRY(file_read(streq(path, "-") ? "/dev/stdin" : path, MAX_PATCH_BYTES, &file));
	SR_TRY(diff_split(path, file, &diffs));
	ptr_array_each(GBytes, diff, diffs) {
		g_autoptr(GArray) hunks = diff_hunks(g_bytes_get_data(diff, NULL));

		array_each(struct diff_hunk, hunk, hunks) {
			struct target target = { .file = g_strdup(hunk->file),
						 hunk->first_line,
						 hunk->first_line + MAX(hunk->n_lines, 1) - 1 };

			g_array_append_val(direction->targets, target);
		}
	}
	if (direction->targets->len == before)
		return sr_error_new(SR_ERR_INPUT, "%s has no hunk of a unified diff", path);
	return NULL;
}

struct sr_error *direction_create(struct symtab *st, char *const *places, const char *patch,
				  struct direction **ret)
{
	g_autoptr(direction) new = g_new(struct direction, 1);

	*new = (struct direction){ st, targets_new(), g_hash_table_new(NULL, NULL) };
	for (; places && *places; places++)
		SR_TRY(add_place(new, *places));
	if (patch)
		SR_TRY(add_patch(new, patch));
	*ret = g_steal_pointer(&new);
	return NULL;
}

void direction_destroy(struct direction *direction)
{
	if (!direction)
		return;
	g_array_unref(direction->targets);
	g_hash_table_unref(direction->known);
	g_free(direction);
}

// @given may leave out leading folders.
static bool is_file(const char *file, const char *given)
{
	if (!file || !given || !g_str_has_suffix(file, given))
		return false;

	size_t start = strlen(file) - strlen(given);

	return !start || file[start - 1] == '/';
}

static enum nearness frame_nearness(const struct source_frame *frame, const struct target *target)
{
	if (target->function && streq(frame->function, target->function))
		return NEARNESS_HIT;
	if (!is_file(frame->file, target->file))
		return NEARNESS_NONE;
	if (target->function)
		return NEARNESS_FILE;

	unsigned nearest = CLAMP(frame->line, target->first_line, target->last_line);
	unsigned distance = MAX(nearest, frame->line) - MIN(nearest, frame->line);

	return distance <= HIT_LINES     ? NEARNESS_HIT
	       : distance <= CLOSE_LINES ? NEARNESS_CLOSE
					 : NEARNESS_FILE;
}

enum nearness direction_nearness(struct direction *direction, uint32_t pc)
{
	if (!direction || !pc)
		return NEARNESS_NONE;

	unsigned known =
		GPOINTER_TO_UINT(g_hash_table_lookup(direction->known, GUINT_TO_POINTER(pc)));

	if (known)
		return known - 1;

	const struct inline_chain *chain = symtab_locate_call(direction->symtab, text_address(pc));
	enum nearness nearness = NEARNESS_NONE;

	for (size_t i = 0; i < chain->n_frames; i++)
		array_each(struct target, target, direction->targets)
			nearness = MAX(nearness, frame_nearness(&chain->frames[i], target));
	g_hash_table_insert(direction->known, GUINT_TO_POINTER(pc), GUINT_TO_POINTER(nearness + 1));
	return nearness;
}

enum nearness direction_approach(struct direction *direction, const struct run *run)
{
	enum nearness nearest = NEARNESS_NONE;

	for (size_t i = 0; direction && i < run->n_events; i++)
		nearest = MAX(nearest, direction_nearness(direction, run->events[i].pc));
	for (size_t i = 0; direction && i < run->n_stacks; i++)
		for (unsigned depth = 0; depth < run->stacks[i].depth; depth++)
			nearest = MAX(nearest,
				      direction_nearness(direction, run->stacks[i].frames[depth]));
	return nearest;
}
