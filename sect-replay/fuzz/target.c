// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/target.h"
#include "search/aim.h"
#include "util/text.h"

// Only lines that touch memory have points, so a line stands for its neighbours too.
#define HIT_LINES 2
#define CLOSE_LINES 80
#define MAX_PATCH_BYTES (64 << 20)

struct target {
	struct symtab *symtab;
	GArray *aims;
	GHashTable *known; // a pc -> its nearness, plus 1
};

static struct sr_error *add_place(struct target *target, const char *place)
{
	SR_TRY(aims_add_pause(target->aims, place));

	struct aim *aim = &g_array_index(target->aims, struct aim, target->aims->len - 1);
	g_autoptr(GPtrArray) symbols = symtab_lookup(target->symtab, place);

	// A function that is always inlined has no symbol, and its file stays unknown.
	if (aim->function && symbols->len) {
		const struct symbol *symbol = symbols->pdata[0];
		const struct inline_chain *chain = symtab_locate(target->symtab, symbol->address);

		aim->file = g_strdup(chain->frames[chain->n_frames - 1].file);
	}
	return NULL;
}

static struct sr_error *add_patch(struct target *target, const char *path)
{
	g_autoptr(GRegex) mark =
		g_regex_new("^\\+\\+\\+ [^/\\s]*/(\\S+)|^@@ -\\S+ \\+(\\d{1,8})(?:,(\\d{1,8}))? @@",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(text_reader) reader = NULL;
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *text = NULL, *file = NULL;
	unsigned before = target->aims->len;

	SR_TRY(text_open(path, 0, &reader));
	SR_TRY(text_read_all(reader, MAX_PATCH_BYTES, &text));
	for (g_regex_match(mark, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);

		if (*parts[1]) {
			g_free(file);
			file = g_strdup(parts[1]);
		} else if (file) {
			unsigned first = g_ascii_strtoull(parts[2], NULL, 10);
			unsigned count = parts[3] ? g_ascii_strtoull(parts[3], NULL, 10) : 1;
			struct aim aim = { .file = g_strdup(file),
					   first,
					   first + MAX(count, 1) - 1 };

			g_array_append_val(target->aims, aim);
		}
	}
	if (target->aims->len == before)
		return sr_error_new(SR_ERR_INPUT, "%s has no hunk of a unified diff", path);
	return NULL;
}

struct sr_error *target_create(struct symtab *st, char *const *places, const char *patch,
			       struct target **ret)
{
	g_autoptr(target) new = g_new(struct target, 1);

	*new = (struct target){ st, aims_new(), g_hash_table_new(NULL, NULL) };
	for (; places && *places; places++)
		SR_TRY(add_place(new, *places));
	if (patch)
		SR_TRY(add_patch(new, patch));
	*ret = g_steal_pointer(&new);
	return NULL;
}

void target_destroy(struct target *target)
{
	if (!target)
		return;
	g_array_unref(target->aims);
	g_hash_table_unref(target->known);
	g_free(target);
}

// @given may leave out leading folders.
static bool is_file(const char *file, const char *given)
{
	if (!file || !given || !g_str_has_suffix(file, given))
		return false;

	size_t start = strlen(file) - strlen(given);

	return !start || file[start - 1] == '/';
}

static enum nearness frame_nearness(const struct source_frame *frame, const struct aim *aim)
{
	if (aim->function && streq(frame->function, aim->function))
		return NEARNESS_HIT;
	if (!is_file(frame->file, aim->file))
		return NEARNESS_NONE;
	if (aim->function)
		return NEARNESS_FILE;

	unsigned nearest = CLAMP(frame->line, aim->first_line, aim->last_line);
	unsigned distance = MAX(nearest, frame->line) - MIN(nearest, frame->line);

	return distance <= HIT_LINES     ? NEARNESS_HIT
	       : distance <= CLOSE_LINES ? NEARNESS_CLOSE
					 : NEARNESS_FILE;
}

enum nearness target_nearness(struct target *target, uint32_t pc)
{
	if (!target || !pc)
		return NEARNESS_NONE;

	unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(target->known, GUINT_TO_POINTER(pc)));

	if (known)
		return known - 1;

	const struct inline_chain *chain = symtab_locate_call(target->symtab, text_address(pc));
	enum nearness nearness = NEARNESS_NONE;

	for (size_t i = 0; i < chain->n_frames; i++)
		array_each(struct aim, aim, target->aims)
			nearness = MAX(nearness, frame_nearness(&chain->frames[i], aim));
	g_hash_table_insert(target->known, GUINT_TO_POINTER(pc), GUINT_TO_POINTER(nearness + 1));
	return nearness;
}

enum nearness target_approach(struct target *target, const struct run *run)
{
	enum nearness nearest = NEARNESS_NONE;

	for (size_t i = 0; target && i < run->n_events; i++)
		nearest = MAX(nearest, target_nearness(target, run->events[i].pc));
	for (size_t i = 0; target && i < run->n_stacks; i++)
		for (unsigned depth = 0; depth < run->stacks[i].depth; depth++)
			nearest =
				MAX(nearest, target_nearness(target, run->stacks[i].frames[depth]));
	return nearest;
}
