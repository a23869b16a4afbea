// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "cli/command.h"
#include "kbuild/cache.h"
#include "kbuild/manage.h"
#include "kbuild/source.h"
#include "kbuild/toolchain.h"
#include "run/syzkaller.h"
#include "run/compile.h"
#include "run/guests.h"
#include "util/interrupt.h"
#include "util/proc.h"
#include "util/term.h"

#define PROBE_TIMEOUT_MS 60000
#define KERNELS_TRIED 3
#define FIRST_BUILD_GIB 7

extern const struct command cmd_doctor;

enum health {
	HEALTH_OK,
	HEALTH_WARNING, // some commands will not work
	HEALTH_PROBLEM,
};

struct checkup {
	json_t *checks, *packages;
	bool json;
	unsigned problems;
};

// @package is what mends it, or NULL.
static void report(struct checkup *checkup, const char *name, enum health health,
		   const char *detail, const char *package)
{
	static const char *const words[] = { "ok", "warning", "problem" };

	json_array_append_new(checkup->checks,
			      json_pack("{s:s, s:s, s:o}", "name", name, "status", words[health],
					"detail", json_text(detail)));
	if (health != HEALTH_OK && package)
		json_object_set_new(checkup->packages, package, json_true());
	checkup->problems += health == HEALTH_PROBLEM;
	if (!checkup->json)
		term_print("%-8s %-16s %s\n", words[health], name, detail);
}

static void report_error(struct checkup *checkup, const char *name, enum health health,
			 struct sr_error *err, const char *package)
{
	err->message[strcspn(err->message, "\n")] = '\0';
	report(checkup, name, health, err->message, package);
}

// The first number with a dot in @text, in hundredths: "v1.24" gives 124, and "7.2.19" gives 702.
static unsigned parse_version(const char *text)
{
	char *end;
	unsigned major = g_ascii_strtoull(text + strcspn(text, G_CSET_DIGITS), &end, 10);

	return major * 100 + (*end == '.' ? g_ascii_strtoull(end + 1, NULL, 10) : 0);
}

static const struct probe {
	const char *name, *package;
	const char *const *argv;
	const char *input;
	enum health otherwise;
	const char *failure; // what it means if the program runs and fails, or is too old
	unsigned min_version;
} probes[] = {
	{ "QEMU", "qemu-system-x86", STRV("qemu-system-x86_64", "--version"), NULL, HEALTH_PROBLEM,
	  "QEMU 7.2 or later is needed", 702 },
	{ "static programs", "gcc libc6-dev",
	  STRV("gcc", "-static", "-pthread", "-xc", "-o", "/dev/null", "-"),
	  "int main(void) { return 0; }", HEALTH_PROBLEM, "gcc cannot link a static program" },
	{ "libelf headers", "libelf-dev", STRV("gcc", "-fsyntax-only", "-xc", "-"),
	  "#include <gelf.h>", HEALTH_PROBLEM, "the kernel's own tools need them" },
	{ "OpenSSL headers", "libssl-dev", STRV("gcc", "-fsyntax-only", "-xc", "-"),
	  "#include <openssl/bio.h>", HEALTH_WARNING, "some kernel configs need them" },
	{ "pahole for 7.x", NULL, STRV("pahole", "--version"), NULL, HEALTH_WARNING,
	  "Linux 7.x needs pahole 1.26 or later, which Debian 13 has", 126 },
	{ "gdb", "gdb", STRV("gdb", "-nx", "-batch", "-ex", "python print('gdb', gdb.VERSION)"),
	  NULL, HEALTH_WARNING, "the gdb command needs a gdb with Python" },
	{ "zstd", "zstd", STRV("zstd", "-qV"), NULL, HEALTH_WARNING, "kernel export needs it" },
};

static void run_probe(struct checkup *checkup, const struct probe *probe)
{
	const struct proc_opts opts = {
		.argv = probe->argv,
		.input = probe->input,
		.input_len = probe->input ? strlen(probe->input) : 0,
		.timeout_ms = PROBE_TIMEOUT_MS,
	};
	g_auto(proc_result) result = { 0 };
	g_autoptr(sr_error) err = proc_run(&opts, &result);

	if (err) {
		report_error(checkup, probe->name, probe->otherwise, err, probe->package);
		return;
	}

	char *said = result.out->str;

	said[strcspn(said, "\n")] = '\0';
	if (result.status == 0 && parse_version(said) >= probe->min_version) {
		report(checkup, probe->name, HEALTH_OK, *said ? said : "yes", NULL);
		return;
	}

	g_autofree char *detail = g_strconcat(said, *said ? ": " : "", probe->failure, NULL);

	report(checkup, probe->name, probe->otherwise, detail, probe->package);
}

static void check_toolchain(struct checkup *checkup)
{
	g_auto(toolchain) tools = { 0 };
	g_autoptr(sr_error) err = toolchain_find(&tools);

	if (err)
		report_error(checkup, "compiler", HEALTH_PROBLEM, err, NULL);
	else
		report(checkup, "compiler", HEALTH_OK, tools.compiler, NULL);

	bool all_there = true;

	for (const struct tool *tool = toolchain_tools; tool->program; tool++) {
		g_autofree char *package = toolchain_package(&tools, tool);
		g_autoptr(sr_error) missing = toolchain_require(&tools, tool);

		if (missing)
			report_error(checkup, "build tools", HEALTH_PROBLEM, missing, package);
		all_there &= !missing;
	}
	if (all_there)
		report(checkup, "build tools", HEALTH_OK, "all are installed", NULL);
}

static void check_source(struct checkup *checkup)
{
	g_autofree char *path = NULL;
	g_autoptr(sr_error) err = source_find_default(&path);

	report(checkup, "kernel source", err ? HEALTH_WARNING : HEALTH_OK,
	       err ? "there is no default source, so each build needs --source" : path,
	       "linux-source-6.12");
}

// Everything that a command needs of QEMU: a boot or its snapshot, a restore, and one run.
static struct sr_error *run_empty_program(struct kernel *kernel)
{
	g_autoptr(program) empty = program_new(PROGRAM_C, "empty.c");
	g_autoptr(runner) guest = guests_create(kernel, 1, false);
	g_autoptr(run) result = NULL;

	SR_TRY(compile_program(empty->name, "int main(void) { return 0; }\n", &empty->binary));
	SR_TRY(runner_run(
		guest,
		&(struct run_job){ .program = empty, .policy = SECT_POLICY_RULES, .fresh = true },
		&result));

	g_autofree char *trouble = run_trouble(result);

	if (trouble || result->title)
		return sr_error_new(SR_ERR_SYSTEM, "%s", trouble ?: result->title);
	return NULL;
}

// One kernel that runs shows that the machine is fine, and that any other is itself at fault.
static void check_guest(struct checkup *checkup)
{
	g_autoptr(GPtrArray) all = kernel_list();
	g_autoptr(sr_error) first = NULL;
	unsigned tried = 0;

	ptr_array_each(struct listed_kernel, listed, all) {
		if (!listed->kernel || !kernel_is_current(listed->kernel) ||
		    tried++ >= KERNELS_TRIED)
			continue;

		g_autoptr(sr_error) err = run_empty_program(listed->kernel);
		g_autofree char *detail = g_strdup_printf("kernel %s runs a program", listed->id);

		term_progress_end();
		if (!err) {
			report(checkup, "guest", HEALTH_OK, detail, NULL);
			return;
		}
		if (!first)
			first = sr_error_wrap(g_steal_pointer(&err), "kernel %s", listed->id);
	}
	if (first)
		report_error(checkup, "guest", HEALTH_PROBLEM, first, NULL);
	else
		report(checkup, "guest", HEALTH_WARNING, "not tried, since no kernel is built yet",
		       NULL);
}

static void check_syzkaller(struct checkup *checkup)
{
	g_autofree char *tool = NULL;
	g_autoptr(sr_error) err = syzkaller_find(&tool);

	if (err)
		report_error(checkup, "syzkaller", HEALTH_WARNING, err, NULL);
	else
		report(checkup, "syzkaller", tool ? HEALTH_OK : HEALTH_WARNING,
		       tool
			       ?: "with its syz-prog2c in PATH or " SYZKALLER_VARIABLE
				  ", every .syz program runs whole; most now lack descriptions",
		       NULL);
}

static void check_cache(struct checkup *checkup)
{
	g_autofree char *dir = file_cache_path("");
	g_autoptr(sr_error) err = cache_make_dirs();

	if (!err && access(dir, W_OK))
		err = sr_error_errno("cannot write to %s", dir);
	if (err) {
		report_error(checkup, "cache", HEALTH_PROBLEM, err, NULL);
		return;
	}

	g_autoptr(GPtrArray) all = kernel_list();
	unsigned usable = 0;

	ptr_array_each(struct listed_kernel, listed, all)
		usable += listed->kernel && kernel_is_current(listed->kernel);

	g_autofree char *detail = g_strdup_printf(
		"%s holds %u usable kernel%s%s", dir, usable, plural(usable),
		usable < all->len ? "; 'sect-replay kernel prune' removes the others" : "");

	report(checkup, "cache", HEALTH_OK, detail, NULL);
	err = cache_require_space(dir, all->len ? 1 : FIRST_BUILD_GIB);
	if (err)
		report_error(checkup, "disk", usable ? HEALTH_WARNING : HEALTH_PROBLEM, err, NULL);
	else
		report(checkup, "disk", HEALTH_OK, "there is room for a build", NULL);
}

static char *install_command(json_t *packages)
{
	GString *line = g_string_new("apt-get install");
	const char *name;
	json_t *value;

	json_object_foreach(packages, name, value)
		g_string_append_printf(line, " %s", name);
	return g_string_free(line, !json_object_size(packages));
}

static struct sr_error *run_doctor(char **argv, enum exit_status *status)
{
	g_auto(args) line = { 0 };

	SR_TRY(args_parse(&(struct args_spec){ .command = &cmd_doctor }, argv, &line));

	g_autoptr(json_t) checks = json_array();
	g_autoptr(json_t) packages = json_object();
	struct checkup checkup = { checks, packages, line.json };

	check_toolchain(&checkup);
	check_source(&checkup);
	for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
		run_probe(&checkup, &probes[i]);
	check_syzkaller(&checkup);
	check_cache(&checkup);
	check_guest(&checkup);
	SR_TRY(interrupt_check());

	g_autofree char *install = install_command(packages);
	g_autoptr(json_t) json = json_pack("{s:b, s:O, s:o}", "ok", !checkup.problems, "checks",
					   checks, "install", json_text(install));

	if (line.json)
		json_print(json);
	else if (install)
		term_print("\nAs root, run:  %s\n", install);
	else if (!checkup.problems)
		term_print("\nThis machine has what sect-replay needs.\n");
	if (checkup.problems)
		*status = EXIT_ERROR;
	return NULL;
}

const struct command cmd_doctor = {
	.name = "doctor",
	.usage = "",
	.summary = "Check the machine, and say what to install",
	.description =
		"If a kernel is cached, it is booted and given a program to run.\n"
		"A problem stops kernels from being built or run, and gives exit status 128.\n"
		"A warning concerns only some commands or kernels.\n",
	.run = run_doctor,
};
