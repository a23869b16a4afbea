// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/program_opts.h"

#include "run/syzkaller.h"
#include "vm/vm.h"

void program_opts_clear(struct program_opts *opts)
{
	g_strfreev(opts->inputs.files);
	g_strfreev(opts->inputs.disks);
	g_strfreev(opts->inputs.descriptions);
	g_free(opts->inputs.rootfs);
	g_free(opts->inputs.cmdline);
	g_free(opts->inputs.cflags);
	g_free(opts->memory);
}

gboolean program_opts_take_syzkaller(const char *option, const char *dir, void *data, GError **gerr)
{
	g_autofree char *tool = NULL;

	g_setenv(SYZKALLER_VARIABLE, *dir ? dir : ".", true);

	g_autoptr(sr_error) err = syzkaller_find(&tool);

	if (err)
		g_set_error_literal(gerr, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, err->message);
	return !err;
}

const GOptionEntry *program_opts_entries(struct program_opts *opts)
{
	struct program_inputs *inputs = &opts->inputs;
	const GOptionEntry entries[G_N_ELEMENTS(opts->entries)] = {
		{ "file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs->files,
		  "Copy a file or folder into the guest (repeatable)", "HOST:GUEST" },
		{ "disk", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs->disks,
		  "Give the guest a copy of an image, as /dev/loopN (repeatable)", "IMAGE" },
		{ "rootfs", 0, 0, G_OPTION_ARG_FILENAME, &inputs->rootfs,
		  "Lay a folder or tar archive over the guest's root", "PATH" },
		{ "cflags", 0, 0, G_OPTION_ARG_FILENAME, &inputs->cflags,
		  "Compile and link C source with these flags too", "FLAGS" },
		{ "cmdline", 0, 0, G_OPTION_ARG_FILENAME, &inputs->cmdline,
		  "Add to the kernel's command line", "TEXT" },
		{ "memory", 0, 0, G_OPTION_ARG_FILENAME, &opts->memory,
		  "The guest's memory in MiB, or with M or G (default: 512)", "SIZE" },
		{ "descriptions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs->descriptions,
		  "More call descriptions for a .syz program (repeatable)", "PATH" },
		SYZKALLER_OPTION,
	};

	return memcpy(opts->entries, entries, sizeof(entries));
}

static struct sr_error *parse_memory(const char *text, unsigned *ret)
{
	char *unit;
	guint64 mib = MIN(g_ascii_strtoull(text, &unit, 10), UINT32_MAX);

	if (!g_ascii_isdigit(*text) ||
	    !g_regex_match_simple("^([MG](i?B)?)?$", unit, G_REGEX_CASELESS, 0))
		return sr_error_new(SR_ERR_INPUT,
				    "--memory takes a size such as 512, 512M or 2G, not '%s'",
				    text);
	if (g_ascii_toupper(*unit) == 'G')
		mib *= 1024;
	if (mib < VM_MIN_MEMORY_MIB || mib > VM_MAX_MEMORY_MIB)
		return sr_error_new(SR_ERR_INPUT, "--memory must be %d to %d MiB, not %s",
				    VM_MIN_MEMORY_MIB, VM_MAX_MEMORY_MIB, text);
	*ret = mib;
	return NULL;
}

struct sr_error *program_opts_load(const struct program_opts *opts, const char *path, char **args,
				   struct program **ret)
{
	struct program_inputs inputs = opts->inputs;

	inputs.args = args;
	if (opts->memory)
		SR_TRY(parse_memory(opts->memory, &inputs.memory_mib));
	return program_load_with(path, &inputs, ret);
}
