// SPDX-License-Identifier: GPL-2.0-or-later
#include "abi/syz/code.h"
#include "report/report.h"
#include "run/syz_program.h"
#include "syz/files.h"
#include "syz/log.h"
#include "syz/options.h"
#include "util/assets.h"
#include "util/file.h"
#include "util/proc.h"
#include "util/term.h"
#include "util/text.h"

#define PROG2C "syz-prog2c"
#define PROG2C_TIMEOUT_MS 60000

static GBytes *take_text(char *text)
{
	return g_bytes_new_take(text, strlen(text));
}

struct sr_error *program_from_syz(const struct syz_table *table, const struct syz_prog *prog,
				  const char *name, struct program **ret)
{
	const struct asset *interpreter = asset_get("guest/syz");
	g_autoptr(GBytes) code = NULL;

	SR_TRY(syz_lower(table, prog, &code));
	*ret = program_new(PROGRAM_SYZ, name);
	(*ret)->source = take_text(syz_prog_print(prog));
	(*ret)->binary = g_bytes_new_static(interpreter->data, interpreter->size);
	program_add_file(*ret, CODE_PATH, GUEST_FILE, 0444, code);
	return NULL;
}

static GStrv prog2c_command(const struct syz_options *options, const char *path)
{
	static const char *const sandboxes[] = { "-sandbox=", "-sandbox=none", "-sandbox=setuid",
						 "-sandbox=namespace" };
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	g_autoptr(GString) features = g_string_new(options->close_fds ? ",close_fds" : "");

	for (unsigned feature = 1; feature <= options->features; feature <<= 1)
		if (options->features & feature)
			g_string_append_printf(features, ",%s",
					       feature == SYZ_FEATURE_NETDEV
						       ? "net_dev"
						       : syz_feature_name(feature));

	g_autofree char *enable =
		g_strconcat("-enable=", features->len ? features->str + 1 : "none", NULL);

	g_strv_builder_add_many(argv, PROG2C, "-os=linux", "-arch=amd64", "-segv", "-tmpdir",
				enable, sandboxes[options->sandbox], "-prog", path, NULL);
	if (options->threaded)
		g_strv_builder_add(argv, "-threaded");
	// It makes several copies only of a program that repeats.
	if (options->procs > 1 || options->repeat)
		g_strv_builder_add_many(argv, "-repeat=0",
					options->procs > 1 ? "-procs=2" : "-procs=1", NULL);
	return g_strv_builder_end(argv);
}

static struct sr_error *run_prog2c(const struct syz_prog *prog, const char *name,
				   struct program **ret)
{
	g_autoptr(temp_dir) dir = NULL;

	SR_TRY(temp_dir_create(NULL, &dir));

	g_autofree char *path = g_build_filename(dir->path, "program.syz", NULL);
	g_autofree char *text = syz_prog_print(prog);
	g_auto(GStrv) argv = prog2c_command(&prog->options, path);
	char *source;

	SR_TRY(file_write(path, text, strlen(text)));
	SR_TRY(proc_output(&(struct proc_opts){ .argv = (const char *const *)argv,
						.timeout_ms = PROG2C_TIMEOUT_MS },
			   &source));
	*ret = program_new(PROGRAM_C, name);
	(*ret)->source = take_text(source);
	return NULL;
}

// Takes @refusal.
static struct sr_error *hand_over(struct sr_error *refusal, const struct syz_prog *prog,
				  const char *name, struct program **ret)
{
	g_autoptr(sr_error) why = refusal;
	g_autofree char *installed = g_find_program_in_path(PROG2C);

	// It knows neither joined programs nor collide mode, and would run something else.
	if (!installed || syz_prog_processes(prog) > 1 || prog->options.collide)
		return sr_error_new(
			SR_ERR_INPUT,
			"%s\nhint: give the C reproducer instead, %sor describe the call "
			"in a file for --descriptions",
			why->message, installed ? "" : "put " PROG2C " in PATH, ");
	term_note("%s; handing the program to " PROG2C, why->message);
	return run_prog2c(prog, name, ret);
}

static void note_differences(const struct syz_prog *prog)
{
	g_autoptr(GString) skipped = g_string_new(NULL);

	if (prog->undefined_line)
		term_note(
			"line %u uses a result that no earlier call defines; its default stands in",
			prog->undefined_line);
	for (unsigned feature = 1; feature <= prog->options.features; feature <<= 1)
		if (prog->options.features & feature)
			g_string_append_printf(skipped, ", %s", syz_feature_name(feature));
	if (skipped->len)
		term_note("the header's set-up for %s is not done, beyond bringing up lo; "
			  "calls that need it will fail",
			  skipped->str + 2);
}

static struct sr_error *read_log(const char *path, GBytes *bytes, GPtrArray **entries,
				 struct report **crash)
{
	g_autoptr(text_reader) reader = NULL;
	g_autoptr(syz_log) log = syz_log_new();
	g_autoptr(report_parser) parser = report_parser_new();
	bool wanted = true;
	const char *line;
	size_t len;

	SR_TRY(text_open_bytes(path, bytes, 0, &reader));
	for (;;) {
		SR_TRY(text_next(reader, &line, &len));
		if (!line)
			break;
		syz_log_feed(log, line, len);
		wanted = wanted && report_parser_feed(parser, line, len);
	}
	*entries = syz_log_entries(log);
	*crash = report_parser_finish(parser);
	return NULL;
}

// The last program before the crash that its task name fits, or else the last before it.
static const struct syz_log_entry *likeliest(const GPtrArray *entries, const struct report *crash)
{
	const struct syz_log_entry *by_proc = NULL, *last = NULL;
	size_t before = crash ? crash->first_line : SIZE_MAX;

	ptr_array_each(struct syz_log_entry, entry, entries) {
		enum syz_comm_match match = syz_log_match_comm(entry, crash ? crash->comm : NULL);

		if (match == SYZ_COMM_SAME_PROGRAM)
			return entry;
		if (last && entry->line > before)
			break;
		if (match == SYZ_COMM_SAME_PROC)
			by_proc = entry;
		last = entry;
	}
	return by_proc ?: last;
}

static struct sr_error *read_any(const char *path, GBytes *bytes, struct syz_prog **ret)
{
	g_autoptr(sr_error) err = syz_read_program(path, bytes, ret);
	g_autoptr(GPtrArray) entries = NULL;
	g_autoptr(report) crash = NULL;

	if (!err)
		return NULL;
	SR_TRY(read_log(path, bytes, &entries, &crash));
	if (!entries->len && crash)
		return sr_error_new(SR_ERR_INPUT, "%s holds a crash report, and no program", path);
	if (!entries->len && g_str_has_suffix(path, ".syz"))
		return g_steal_pointer(&err);
	if (!entries->len)
		return sr_error_new(SR_ERR_INPUT,
				    "%s is neither C source nor an executable, a .syz program or a "
				    "fuzzer's log\nread as a .syz program: %s",
				    path, err->message);

	const struct syz_log_entry *entry = likeliest(entries, crash);

	term_note("taking the program at line %u of the log alone; triage tries the others too",
		  entry->line);
	*ret = syz_prog_copy(entry->prog);
	return NULL;
}

struct sr_error *program_load_syz(const char *path, GBytes *bytes, char *const *descriptions,
				  struct program **ret)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(syz_table) table = NULL;
	g_autoptr(syz_prog) prog = NULL;

	SR_TRY(read_any(path, bytes, &prog));
	SR_TRY(syz_table_load(descriptions, &table));

	struct sr_error *refusal = program_from_syz(table, prog, name, ret);

	if (refusal)
		return hand_over(sr_error_wrap(refusal, "%s", path), prog, name, ret);
	note_differences(prog);
	return NULL;
}
