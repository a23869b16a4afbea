// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/capture.h"

#include "analysis/describe.h"
#include "kbuild/kernel.h"
#include "report/report.h"
#include "trace/anchor.h"
#include "util/file.h"
#include "vm/identity.h"

G_STATIC_ASSERT(TRACE_MAX_SWITCHES == SECT_MAX_RULES);

static struct sr_error *capture_kernel(struct trace *trace, const struct kernel *kernel)
{
	const struct kernel_spec *spec = kernel->spec;
	struct trace_kernel *to = &trace->kernel;

	to->id = trace_intern(trace, kernel->id);
	to->version = trace_intern(trace, kernel->version);
	to->commit = trace_intern(trace, kernel->commit);
	to->compiler = trace_intern(trace, kernel->compiler);
	to->build_id = trace_intern(trace, kernel->build_id);
	to->hook = trace_intern(trace, kernel->hook);
	to->source = trace_intern_base_name(trace, spec->source);
	to->source_commit = trace_intern(trace, spec->commit);
	to->source_digest = trace_intern(trace, spec->source_digest);
	to->config = spec->config ? g_bytes_ref(spec->config) : NULL;
	ptr_array_each(struct kernel_patch, patch, spec->patches) {
		const struct trace_patch copy = {
			.name = trace_intern_base_name(trace, patch->name),
			.text = g_bytes_ref(patch->text),
		};

		g_array_append_val(to->patches, copy);
	}
	ptr_array_each(struct module_file, file, spec->module_files) {
		const struct trace_patch copy = { trace_intern(trace, file->path),
						  g_bytes_ref(file->contents) };

		g_array_append_val(to->module_files, copy);
	}
	return file_read(kernel->config, TRACE_MAX_BYTES, &to->full_config);
}

static struct sr_error *capture_machine(struct trace *trace)
{
	const struct vm_identity *identity;

	SR_TRY(vm_identity(&identity));
	trace->machine.executor = trace_intern(trace, identity->executor);
	trace->machine.qemu = trace_intern(trace, identity->qemu);
	trace->machine.machine = trace_intern(trace, identity->machine);
	return NULL;
}

static struct trace_switch switch_of(const GArray *rules, const struct sect_rule *rule)
{
	return (struct trace_switch){
		.key = rule->key,
		.to = rule->to,
		.hold_ms = rule->hold_ms,
		.position = (uint32_t)(rule - (const struct sect_rule *)(void *)rules->data),
	};
}

// Rules that had no effect are kept too, since the job's bytes must repeat.
static void capture_schedule(struct trace *trace, struct symtab *st, const struct run *run,
			     const GArray *rules)
{
	g_autoptr(anchor_index) index = anchor_index_new(st, run);
	g_autoptr(GHashTable) by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autofree bool *used = g_new0(bool, rules->len);

	array_each(struct sect_rule, rule, rules)
		g_hash_table_add(by_key, rule);
	for (const struct sect_switch *made = run->switches; made < run->switches + run->n_switches;
	     made++) {
		const struct sect_rule *rule = g_hash_table_lookup(by_key, &made->at.key);

		if (!rule)
			continue;

		struct trace_switch sw = switch_of(rules, rule);
		struct trace_anchor at = anchor_of_switch(index, made);
		unsigned next = made->wanted != SECT_NO_THREAD ? made->wanted : made->to;

		sw.at = anchor_copy(&at, trace->strings);
		sw.next = trace_intern(trace, anchor_thread_label(index, next));
		sw.preemption = run_is_preemption(run, made);
		g_array_append_val(trace->switches, sw);
		g_hash_table_remove(by_key, rule);
		used[sw.position] = true;
	}
	array_each(const struct sect_rule, rule, rules) {
		struct trace_switch sw = switch_of(rules, rule);

		if (!used[sw.position])
			g_array_append_val(trace->switches, sw);
	}
}

static void capture_outcome(struct trace *trace, struct symtab *st, const struct run *run)
{
	struct trace_outcome *outcome = &trace->outcome;
	g_autofree char *trouble = run_trouble(run);

	outcome->flags = run->fresh ? TRACE_CANONICAL : 0;
	outcome->hash = run->hash;
	outcome->n_events = run->n_events;
	outcome->title = trace_intern(trace, run->title);
	if (trouble)
		trace_set_inconclusive(trace, trouble);
	if (!run->report) {
		if (run->title && run->output && *run->output)
			outcome->detail = trace_intern(trace, run->output);
		return;
	}

	g_autofree char *report = describe_report(st, run->report);

	outcome->report = trace_intern(trace, report);
	for (char **title = run->report->alternates; *title; title++)
		g_ptr_array_add(outcome->alternates, (void *)trace_intern(trace, *title));
}

struct sr_error *trace_capture(struct session *session, const struct run *run, const GArray *rules,
			       const char *policy, uint64_t seed, struct trace **ret)
{
	g_autoptr(trace) captured = trace_new();

	captured->machine.tool = SR_VERSION;
	captured->policy = trace_intern(captured, policy);
	captured->seed = seed;
	trace_set_program(captured, session->program, &session->scope);
	if (session->kernel) {
		SR_TRY(capture_kernel(captured, session->kernel));
		SR_TRY(capture_machine(captured));
	}
	if (rules)
		capture_schedule(captured, session->symtab, run, rules);
	capture_outcome(captured, session->symtab, run);
	*ret = g_steal_pointer(&captured);
	return NULL;
}

void trace_set_race(struct trace *trace, struct session *session, const struct run *run,
		    uint32_t first, uint32_t second, bool confirmed)
{
	g_autoptr(anchor_index) index = anchor_index_new(session->symtab, run);
	struct trace_anchor sides[] = { anchor_of_event(index, first),
					anchor_of_event(index, second) };

	if (!sides[0].thread || !sides[1].thread)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
		trace->race[i] = anchor_copy(&sides[i], trace->strings);
	trace->race_confirmed = confirmed;
}

void trace_set_data_race(struct trace *trace, const char *title)
{
	trace->outcome.flags = (trace->outcome.flags & TRACE_CANONICAL) | TRACE_DATA_RACE;
	trace->outcome.title = trace_intern(trace, title);
}

void trace_set_inconclusive(struct trace *trace, const char *reason)
{
	trace->outcome.flags |= TRACE_INCONCLUSIVE;
	trace->outcome.detail = trace_intern(trace, reason);
}

struct sr_error *trace_load(const char *path, struct trace **ret)
{
	g_autoptr(GBytes) bytes = NULL;
	GError *gerr = NULL;

	SR_TRY(file_read(path, TRACE_MAX_BYTES, &bytes));
	*ret = trace_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &gerr);
	return *ret ? NULL : sr_error_wrap(sr_error_from_glib(SR_ERR_INPUT, gerr), "%s", path);
}

struct sr_error *trace_save(const struct trace *trace, const char *path)
{
	GError *gerr = NULL;
	g_autoptr(GBytes) bytes = trace_encode(trace, &gerr);

	if (!bytes)
		return sr_error_wrap(sr_error_from_glib(SR_ERR_INPUT, gerr), "%s", path);
	return file_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

struct sr_error *trace_save_or_name(const struct trace *trace, const char *stem, char **path)
{
	if (*path)
		return trace_save(trace, *path);
	SR_TRY(file_create_numbered(stem, ".sect", path));

	struct sr_error *err = trace_save(trace, *path);

	if (err) {
		sr_error_free(file_remove_tree(*path));
		g_clear_pointer(path, g_free);
	}
	return err;
}

GArray *trace_get_rules(const struct trace *trace)
{
	GArray *rules = g_array_new(FALSE, TRUE, sizeof(struct sect_rule));

	g_array_set_size(rules, trace->switches->len);
	array_each(const struct trace_switch, sw, trace->switches)
		g_array_index(rules, struct sect_rule, sw->position) =
			(struct sect_rule){ .key = sw->key, .to = sw->to, .hold_ms = sw->hold_ms };
	return rules;
}
