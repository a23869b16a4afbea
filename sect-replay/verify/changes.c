// SPDX-License-Identifier: GPL-2.0-or-later
// The lines in which two kernels differ. Their sources are compared, and not their patches, whose
// line numbers may be off.
#include <stdlib.h>

#include "kbuild/kernel.h"
#include "verify/verify.h"
#include "util/proc.h"

#define MAX_TARGETS 64

struct changes {
	GArray *targets;
	char *file;
};

static void take_line(void *context, const char *line)
{
	struct changes *changes = context;
	const char *range = g_str_has_prefix(line, "@@ ") ? strchr(line, '+') : NULL;

	if (g_str_has_prefix(line, "+++ ./")) {
		line += strlen("+++ ./");
		g_free(changes->file);
		changes->file = g_strndup(line, strcspn(line, "\t"));
	} else if (range && changes->file) {
		char *end;
		unsigned first = (unsigned)strtoul(range + 1, &end, 10);
		unsigned count = *end == ',' ? (unsigned)strtoul(end + 1, NULL, 10) : 1;
		// One more line, since a change that only removes has none of its own.
		const struct target target = {
			.file = g_strdup(changes->file),
			.first_line = first,
			.last_line = first + MAX(count, 1),
			.pause = true,
		};

		g_array_append_val(changes->targets, target);
	}
}

static bool is_race_file(const struct trace *trace, const char *file)
{
	array_each(const struct trace_switch, sw, trace->switches)
		if (streq(sw->at.file, file))
			return true;
	return streq(trace->race[0].file, file) || streq(trace->race[1].file, file);
}

struct sr_error *verify_changed_lines(const struct verify_control *control,
				      const struct kernel *before, const struct kernel *after,
				      GArray **ret)
{
	g_autoptr(GArray) targets = targets_new();
	g_auto(proc_result) result = { 0 };
	struct changes changes = { targets };
	const struct proc_opts diff = {
		.argv = STRV("diff", "-r", "-U0", "--", before->source_dir, "."),
		.package = "diffutils",
		.cwd = after->source_dir,
		.on_line = take_line,
		.context = &changes,
	};
	struct sr_error *err = proc_run(&diff, &result);

	g_free(changes.file);
	SR_TRY(err);
	if (targets->len > MAX_TARGETS)
		for (unsigned i = targets->len; i--;)
			if (!is_race_file(control->trace,
					  g_array_index(targets, struct target, i).file))
				g_array_remove_index(targets, i);
	*ret = g_steal_pointer(&targets);
	return NULL;
}
