// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/trace_open.h"

#include "kbuild/place.h"
#include "run/inputs.h"

void trace_opts_clear(struct trace_opts *opts)
{
	kernel_opts_clear(&opts->kernel);
	g_strfreev(opts->files);
	g_strfreev(opts->disks);
	g_free(opts->rootfs);
}

const GOptionEntry *trace_opts_entries(struct trace_opts *opts)
{
	const GOptionEntry entries[G_N_ELEMENTS(opts->entries)] = {
		{ "file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts->files,
		  "A file that was too large for the trace", "HOST[:GUEST]" },
		{ "disk", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts->disks,
		  "A disk image that was too large for the trace", "IMAGE" },
		{ "rootfs", 0, 0, G_OPTION_ARG_FILENAME, &opts->rootfs,
		  "A root file system that was too large for the trace", "DIR|TAR" },
		{ "jobs", 'j', 0, G_OPTION_ARG_INT, &opts->jobs,
		  "Run up to N guests side by side (default: one a core)", "N" },
	};

	memcpy(opts->entries, entries, sizeof(entries));
	return opts->entries;
}

struct kernel_spec *trace_kernel_spec(const struct trace *trace)
{
	const struct trace_kernel *kernel = &trace->kernel;
	struct kernel_spec *spec = kernel_spec_new();

	if (kernel->source) {
		spec->source = source_locate(kernel->source, kernel->source_digest);
		spec->commit = g_strdup(kernel->source_commit);
	}
	spec->source_digest = g_strdup(kernel->source_digest);
	spec->config = kernel->config ? g_bytes_ref(kernel->config) : NULL;
	array_each(const struct trace_patch, patch, kernel->patches)
		kernel_spec_add_patch(spec, patch->name, patch->text);
	array_each(const struct trace_patch, file, kernel->module_files)
		kernel_spec_add_module_file(spec, file->name, file->text);
	return spec;
}

struct sr_error *trace_open_kernel(const struct trace *trace, const struct trace_opts *opts,
				   bool own, struct kernel **ret)
{
	g_autoptr(kernel_spec) spec = trace_kernel_spec(trace);
	const struct kernel_origin origin = { trace->kernel.id, spec };

	return own ? kernel_opts_resolve_origin(&opts->kernel, &origin, ret)
		   : kernel_opts_resolve(&opts->kernel, &origin, ret);
}

struct sr_error *trace_open_program(const struct trace *trace, const struct trace_opts *opts,
				    struct program **ret)
{
	const struct program_inputs inputs = {
		.files = opts->files,
		.disks = opts->disks,
		.rootfs = opts->rootfs,
	};
	g_autoptr(program) supplied = program_new(PROGRAM_BINARY, trace->program.name);

	if (opts->jobs < 0)
		return sr_error_new(SR_ERR_INPUT, "-j needs a positive number, not %d", opts->jobs);
	SR_TRY(program_add_inputs(supplied, &inputs));
	return trace_get_program(trace, supplied, ret);
}

static struct sr_error *start(const struct trace *trace, const struct trace_opts *opts,
			      struct kernel *kernel, struct program *program, struct session **ret)
{
	SR_TRY(session_create(kernel, program,
			      &(struct session_opts){ .jobs = (unsigned)opts->jobs }, ret));
	(*ret)->scope = trace_get_scope(trace);
	return NULL;
}

struct sr_error *trace_open_session(const struct trace *trace, const struct trace_opts *opts,
				    struct kernel *kernel, struct session **ret)
{
	g_autoptr(program) program = NULL;

	SR_TRY(trace_open_program(trace, opts, &program));
	return start(trace, opts, kernel, program, ret);
}

struct sr_error *trace_open(const char *path, const struct trace_opts *opts,
			    struct trace **trace_ret, struct session **session_ret)
{
	g_autoptr(trace) trace = NULL;
	g_autoptr(program) program = NULL;
	g_autoptr(kernel) kernel = NULL;

	SR_TRY(trace_load(path, &trace));
	// A missing input is worth knowing before a kernel is built.
	SR_TRY(trace_open_program(trace, opts, &program));
	SR_TRY(trace_open_kernel(trace, opts, false, &kernel));
	SR_TRY(start(trace, opts, kernel, program, session_ret));
	*trace_ret = g_steal_pointer(&trace);
	return NULL;
}
