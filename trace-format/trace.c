// SPDX-License-Identifier: GPL-2.0-or-later
// The trace in memory.
#include "trace-format/trace.h"

GQuark trace_error_quark(void)
{
	return g_quark_from_static_string("trace-error");
}

const char *trace_point_name(enum trace_point point)
{
	static const char *const names[TRACE_POINTS] = {
		"read", "write", "free", "lock", "enter", "leave", "block", "exit", "spin",
	};

	return names[point];
}

static void file_clear(void *element)
{
	g_bytes_unref(((struct trace_file *)element)->data);
}

static void patch_clear(void *element)
{
	g_bytes_unref(((struct trace_patch *)element)->text);
}

static GArray *array_new(unsigned element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, TRUE, element_size);

	g_array_set_clear_func(array, clear);
	return array;
}

struct trace *trace_new(void)
{
	struct trace *trace = g_new0(struct trace, 1);

	trace->strings = g_string_chunk_new(4096);
	trace->program.args = g_ptr_array_new();
	trace->program.files = array_new(sizeof(struct trace_file), file_clear);
	trace->kernel.patches = array_new(sizeof(struct trace_patch), patch_clear);
	trace->kernel.module_files = array_new(sizeof(struct trace_patch), patch_clear);
	trace->switches = array_new(sizeof(struct trace_switch), NULL);
	trace->outcome.alternates = g_ptr_array_new();
	return trace;
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	g_bytes_unref(trace->program.source);
	g_bytes_unref(trace->program.binary);
	g_ptr_array_unref(trace->program.args);
	g_array_unref(trace->program.files);
	g_bytes_unref(trace->kernel.full_config);
	g_bytes_unref(trace->kernel.config);
	g_array_unref(trace->kernel.patches);
	g_array_unref(trace->kernel.module_files);
	g_array_unref(trace->switches);
	g_ptr_array_unref(trace->outcome.alternates);
	g_string_chunk_free(trace->strings);
	g_free(trace);
}

const char *trace_intern(struct trace *trace, const char *text)
{
	return text ? g_string_chunk_insert_const(trace->strings, text) : NULL;
}

const char *trace_intern_base_name(struct trace *trace, const char *path)
{
	g_autofree char *name = path ? g_path_get_basename(path) : NULL;

	return trace_intern(trace, name);
}

unsigned trace_preemptions(const struct trace *trace)
{
	unsigned count = 0;

	for (unsigned i = 0; i < trace->switches->len; i++)
		count += g_array_index(trace->switches, struct trace_switch, i).preemption;
	return count;
}
