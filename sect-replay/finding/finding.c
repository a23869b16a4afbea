// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/render.h"
#include "finding/finding.h"

#include "kbuild/kernel.h"
#include "report/report.h"
#include "trace/capture.h"
#include "analysis/data_race.h"
#include "blame/explanation.h"
#include "minimize/minimize.h"
#include "util/file.h"
#include "util/term.h"

void finding_free(struct finding *finding)
{
	if (!finding)
		return;
	g_free(finding->title);
	g_strfreev(finding->alternates);
	g_strfreev(finding->races);
	g_clear_pointer(&finding->trace, trace_free);
	g_free(finding->mail);
	g_free(finding->page);
	g_free(finding);
}

/** With @given, the first race is the failure itself, and needs no experiment. */
static char **name_races(const struct explanation *ex, bool given)
{
	GPtrArray *names = g_ptr_array_new();

	array_each(const struct race, race, ex->races) {
		g_autofree char *name = race_identity(ex->symtab, ex->run, race);

		if ((race->confirmed || given) &&
		    !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, false);
}

static char *write_mail(const struct session *session, const struct finding *finding,
			const struct explanation *ex)
{
	const struct trace *trace = finding->trace;
	g_autofree char *story = explanation_text(ex);
	g_autoptr(GString) mail = g_string_new(NULL);

	g_string_printf(mail, "Subject: %s\n\n", finding->title);
	if (session->kernel) {
		g_string_append_printf(mail, "Kernel:   %s%s%s\nCompiler: %s\n",
				       session->kernel->version,
				       session->kernel->commit ? ", at " : "",
				       session->kernel->commit ?: "", session->kernel->compiler);
		if (trace->kernel.patches->len)
			g_string_append_printf(mail, "Patches:  %u, which the trace holds\n",
					       trace->kernel.patches->len);
	}
	g_string_append_printf(mail, "Replay:   sect-replay replay " FINDING_TRACE "\n\n%s", story);
	if (trace->outcome.report && !strstr(story, trace->outcome.report))
		g_string_append_printf(mail, "\nThe kernel's report:\n\n%s", trace->outcome.report);
	if (trace->program.kind == TRACE_PROGRAM_SYZ && trace->program.source) {
		size_t size;
		const char *text = g_bytes_get_data(trace->program.source, &size);

		g_string_append(mail, "\nThe program:\n\n");
		g_string_append_len(mail, text, size);
	}
	return term_escape(mail->str);
}

struct sr_error *finding_create(struct session *session, const struct search_opts *opts,
				const struct search_result *result, struct finding **ret)
{
	if (!result->run || !result->run->title || !result->run->fresh)
		return sr_error_new(SR_ERR_INCONCLUSIVE, "no failure repeated from a clean start");

	g_autoptr(finding) made = g_new0(struct finding, 1);
	g_autoptr(run) failed = run_ref(result->run);
	g_autoptr(GArray) rules = result->rules
					  ? g_array_copy(result->rules)
					  : g_array_new(false, false, sizeof(struct sect_rule));
	g_autoptr(explanation) ex = NULL;
	struct race shown;
	bool data_race =
		!failed->report && data_race_shows(session->symtab, failed, failed->title, &shown);

	if (data_race) {
		g_autoptr(GArray) races = g_array_new(false, false, sizeof(shown));

		g_array_append_val(races, shown);
		ex = explanation_new(session->symtab, failed, failed->title, races);
	} else {
		SR_TRY(minimize_schedule(session, &failed, &rules, &made->runs));
		SR_TRY(explanation_create(session, failed, rules, &ex));
	}
	SR_TRY(trace_capture(session, failed, rules, policy_names[opts->policy], opts->seed,
			     &made->trace));

	const struct race *race = explanation_logged_race(ex);

	if (race)
		trace_set_race(made->trace, session, failed, race->first, race->second,
			       race->confirmed || data_race);
	if (data_race)
		trace_set_data_race(made->trace, failed->title);
	made->title = g_strdup(failed->title);
	made->alternates =
		failed->report ? g_strdupv(failed->report->alternates) : g_new0(char *, 1);
	made->preemptions = run_preemptions(failed);
	made->races = name_races(ex, data_race);
	made->runs += ex->runs;
	made->mail = write_mail(session, made, ex);
	made->page = explanation_html(ex);
	*ret = g_steal_pointer(&made);
	return NULL;
}

static json_t *texts_to_json(char *const *texts)
{
	json_t *array = json_array();

	for (; *texts; texts++)
		json_array_append_new(array, json_text(*texts));
	return array;
}

static char **texts_from_json(const json_t *array)
{
	g_autoptr(GStrvBuilder) texts = g_strv_builder_new();

	for (size_t i = 0; i < json_array_size(array); i++)
		g_strv_builder_add(texts, json_string_value(json_array_get(array, i)) ?: "");
	return g_strv_builder_end(texts);
}

json_t *finding_json(const struct finding *finding)
{
	return json_pack("{so so so so si}", "title", json_text(finding->title), "alternates",
			 texts_to_json(finding->alternates), "race", json_text(finding->races[0]),
			 "races", texts_to_json(finding->races), "preemptions",
			 finding->preemptions);
}

/** With no @data, remove what an earlier finding left under that name. */
static struct sr_error *save_file(const char *dir, const char *name, const void *data, size_t len)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return data ? file_write(path, data, len) : file_remove_tree(path);
}

static struct sr_error *save_programs(const struct trace_program *program,
				      const struct syz_prog *prog, const char *c_source,
				      const char *dir)
{
	size_t size = 0;
	const void *source = program->source ? g_bytes_get_data(program->source, &size) : NULL;

	if (program->kind == TRACE_PROGRAM_SYZ) {
		SR_TRY(save_file(dir, FINDING_SYZ, source, size));
	} else {
		g_autofree char *text = prog ? syz_prog_print(prog) : NULL;

		SR_TRY(save_file(dir, FINDING_SYZ, text, text ? strlen(text) : 0));
	}
	if (c_source)
		return save_file(dir, FINDING_C, c_source, strlen(c_source));
	return save_file(dir, FINDING_C, program->kind == TRACE_PROGRAM_C ? source : NULL, size);
}

struct sr_error *finding_save(const struct finding *finding, const struct syz_prog *prog,
			      const char *c_source, const char *dir)
{
	g_autofree char *trace_path = g_build_filename(dir, FINDING_TRACE, NULL);
	g_autofree char *json_path = g_build_filename(dir, FINDING_JSON, NULL);
	g_autoptr(json_t) json = finding_json(finding);

	SR_TRY(file_make_dir(dir));
	SR_TRY(file_remove_tree(json_path));
	SR_TRY(trace_save(finding->trace, trace_path));
	SR_TRY(save_file(dir, FINDING_MAIL, finding->mail, strlen(finding->mail)));
	SR_TRY(save_file(dir, FINDING_PAGE, finding->page, strlen(finding->page)));
	SR_TRY(save_programs(&finding->trace->program, prog, c_source, dir));
	return json_save(json_path, json);
}

struct sr_error *finding_load(const char *dir, struct finding **ret)
{
	g_autofree char *path = g_build_filename(dir, FINDING_JSON, NULL);
	g_autoptr(json_t) json = json_load_file(path, 0, NULL);
	json_t *alternates, *races;
	const char *title;
	int preemptions;

	if (json_unpack(json, "{ss so so si}", "title", &title, "alternates", &alternates, "races",
			&races, "preemptions", &preemptions) ||
	    preemptions < 0)
		return sr_error_new(SR_ERR_INPUT, "%s is missing or damaged", path);
	*ret = g_new(struct finding, 1);
	**ret = (struct finding){
		.title = g_strdup(title),
		.alternates = texts_from_json(alternates),
		.races = texts_from_json(races),
		.preemptions = preemptions,
	};
	return NULL;
}

static bool has_race(const struct finding *finding, const char *race)
{
	return g_strv_contains((const char *const *)finding->races, race);
}

bool finding_same(const struct finding *a, const struct finding *b)
{
	bool titled = report_titles_meet(a->title, a->alternates, b->title, b->alternates);

	if (!a->races[0] || !b->races[0])
		return titled && !a->preemptions == !b->preemptions;
	// A window has two edges, and which of them is more to blame may depend on the schedule.
	if (has_race(a, b->races[0]) || has_race(b, a->races[0]))
		return true;
	// A lesser race alone is too little: many bugs need a lookup to beat a close().
	for (char **race = a->races; titled && *race; race++)
		if (has_race(b, *race))
			return true;
	return false;
}
