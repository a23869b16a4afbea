// SPDX-License-Identifier: GPL-2.0-or-later
// The lines in which two kernels differ. Their sources are compared, and not their patches, whose
// line numbers may be off.
#include "kbuild/diff.h"
#include "kbuild/kernel.h"
#include "verify/verify.h"
#include "util/proc.h"

#define MAX_TARGETS 64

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
	const struct proc_opts diff = {
		.argv = STRV("diff", "-r", "-U0", "--", before->source_dir, "."),
		.package = "diffutils",
		.cwd = after->source_dir,
	};

	SR_TRY(proc_run(&diff, &result));

	g_autoptr(GArray) hunks = diff_hunks(result.out->str);

	array_each(const struct diff_hunk, hunk, hunks) {
		// One more line, since a change that only removes has none of its own.
		const struct target target = {
			.file = g_strdup(hunk->file),
			.first_line = hunk->first_line,
			.last_line = hunk->first_line + MAX(hunk->n_lines, 1),
			.pause = true,
		};

		g_array_append_val(targets, target);
	}
	if (targets->len > MAX_TARGETS)
		for (unsigned i = targets->len; i--;)
			if (!is_race_file(control->trace,
					  g_array_index(targets, struct target, i).file))
				g_array_remove_index(targets, i);
	*ret = g_steal_pointer(&targets);
	return NULL;
}
