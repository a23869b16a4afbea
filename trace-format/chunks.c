// SPDX-License-Identifier: GPL-2.0-or-later
// What each chunk holds, in the order of SPEC.md. A released field never moves or changes meaning.
#include <string.h>

#include "trace-format/codec.h"

#define MAX_FILES (1u << 20)
#define MAX_PATCHES 4096
#define MAX_MODE 07777

static void code_file(struct codec *c, void *element)
{
	struct trace_file *file = element;

	codec_name(c, &file->path);
	codec_check(c, file->path && file->path[0] == '/', "a file's path is not absolute");
	codec_field(c, file->type, TRACE_FILE_TYPES - 1);
	codec_field(c, file->mode, MAX_MODE);
	codec_blob(c, &file->data);
	if (file->data)
		return;
	codec_field(c, file->size, UINT64_MAX);
	codec_name(c, &file->sha256);
	codec_name(c, &file->origin);
	codec_check(c, file->sha256, "a file has neither contents nor a hash");
}

static void code_program(struct codec *c)
{
	struct trace_program *program = &c->trace->program;

	codec_field(c, program->kind, TRACE_PROGRAM_KINDS - 1);
	codec_name(c, &program->name);
	codec_check(c, program->name && !strchr(program->name, '/'),
		    "the program's name is not a file's name");
	codec_blob(c, &program->source);
	codec_blob(c, &program->binary);
	codec_check(c, program->binary, "the program has no binary");
	codec_names(c, program->args);
	codec_array(c, program->files, MAX_FILES, code_file);
	codec_name(c, &program->cmdline);
	codec_field(c, program->memory_mib, TRACE_MAX_MEMORY_MIB);
}

static void code_scope(struct codec *c)
{
	struct trace_scope *scope = &c->trace->scope;

	codec_hash(c, &scope->loops[0]);
	codec_hash(c, &scope->loops[1]);
	codec_hash(c, &scope->spawner);
	codec_u32(c, &scope->copies);
	codec_u32(c, &scope->first_iteration);
	codec_u32(c, &scope->flags);
	codec_u32(c, &scope->max_calls);
	codec_u32(c, &scope->max_ms);
	codec_u32(c, &scope->linger_ms);
}

static void code_patch(struct codec *c, void *element)
{
	struct trace_patch *patch = element;

	codec_name(c, &patch->name);
	codec_blob(c, &patch->text);
	codec_check(c, patch->name && patch->text, "a patch lacks its name or its text");
}

static void code_kernel(struct codec *c)
{
	struct trace_kernel *kernel = &c->trace->kernel;

	codec_name(c, &kernel->id);
	codec_name(c, &kernel->version);
	codec_name(c, &kernel->commit);
	codec_name(c, &kernel->compiler);
	codec_name(c, &kernel->build_id);
	codec_name(c, &kernel->hook);
	codec_blob(c, &kernel->full_config);
	codec_name(c, &kernel->source);
	codec_name(c, &kernel->source_commit);
	codec_name(c, &kernel->source_digest);
	codec_blob(c, &kernel->config);
	codec_array(c, kernel->patches, MAX_PATCHES, code_patch);
}

static void code_modules(struct codec *c)
{
	codec_array(c, c->trace->kernel.module_files, MAX_FILES, code_patch);
}

static bool has_modules(const struct trace *trace)
{
	return trace->kernel.module_files->len;
}

static void code_recorder(struct codec *c)
{
	struct trace *trace = c->trace;

	codec_name(c, &trace->machine.tool);
	codec_name(c, &trace->machine.executor);
	codec_name(c, &trace->machine.qemu);
	codec_name(c, &trace->machine.machine);
	codec_name(c, &trace->policy);
	codec_field(c, trace->seed, UINT64_MAX);
}

static void code_anchor(struct codec *c, struct trace_anchor *anchor)
{
	codec_name(c, &anchor->thread);
	if (!anchor->thread)
		return;
	codec_name(c, &anchor->call);
	codec_u32(c, &anchor->occurrence);
	codec_field(c, anchor->point, TRACE_POINTS - 1);
	codec_u32(c, &anchor->size);
	codec_name(c, &anchor->function);
	codec_name(c, &anchor->helper);
	codec_name(c, &anchor->field);
	codec_name(c, &anchor->text);
	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++)
		codec_name(c, &anchor->callers[i]);
	codec_u32(c, &anchor->nth);
	codec_name(c, &anchor->file);
	codec_u32(c, &anchor->line);
}

static void code_switch(struct codec *c, void *element)
{
	struct trace_switch *sw = element;

	codec_hash(c, &sw->key);
	codec_hash(c, &sw->to);
	codec_u32(c, &sw->hold_ms);
	codec_u32(c, &sw->position);
	code_anchor(c, &sw->at);
	codec_name(c, &sw->next);
	codec_field(c, sw->preemption, 1);
}

static void code_schedule(struct codec *c)
{
	GArray *switches = c->trace->switches;

	codec_array(c, switches, TRACE_MAX_SWITCHES, code_switch);

	g_autofree bool *taken = g_new0(bool, switches->len);

	for (unsigned i = 0; i < switches->len && !c->problem; i++) {
		uint32_t position = g_array_index(switches, struct trace_switch, i).position;

		codec_check(c, position < switches->len && !taken[position],
			    "the switches' positions are not each used once");
		if (!c->problem)
			taken[position] = true;
	}
}

static void code_outcome(struct codec *c)
{
	struct trace_outcome *outcome = &c->trace->outcome;

	codec_u32(c, &outcome->flags);
	codec_hash(c, &outcome->hash);
	codec_field(c, outcome->n_events, UINT64_MAX);
	codec_name(c, &outcome->title);
	codec_names(c, outcome->alternates);
	codec_string(c, &outcome->report);
	codec_string(c, &outcome->detail);
}

static void code_race(struct codec *c)
{
	struct trace *trace = c->trace;

	code_anchor(c, &trace->race[0]);
	code_anchor(c, &trace->race[1]);
	codec_check(c, trace->race[0].thread && trace->race[1].thread, "the race lacks an access");
	codec_field(c, trace->race_confirmed, 1);
}

static bool has_race(const struct trace *trace)
{
	return trace->race[0].thread || trace->race[1].thread;
}

const struct chunk_type chunk_types[] = {
	{ "PROG", true, code_program },
	{ "SCOP", true, code_scope },
	{ "KERN", true, code_kernel },
	{ "RECD", true, code_recorder },
	{ "SCHD", true, code_schedule },
	{ "OUTC", true, code_outcome },
	{ "RACE", false, code_race, has_race },
	{ "MODS", true, code_modules, has_modules },
	{ "" },
};
