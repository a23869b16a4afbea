// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/syzkaller.h"

#include "run/compile.h"
#include "run/generated.h"
#include "run/userland.h"
#include "syz/options.h"
#include "util/file.h"
#include "util/proc.h"

#define PROG2C "syz-prog2c"
#define TIMEOUT_MS 120000
#define PROCESS_PATH "/sect/process.%u"

struct sr_error *syzkaller_find(char **ret)
{
	const char *dir = g_getenv(SYZKALLER_VARIABLE);

	if (!dir || !*dir) {
		*ret = g_find_program_in_path(PROG2C);
		return NULL;
	}

	g_autofree char *top = g_canonicalize_filename(dir, NULL);
	g_autofree char *built = g_build_filename(top, "bin", PROG2C, NULL);
	g_autofree char *beside = g_build_filename(top, PROG2C, NULL);

	*ret = g_find_program_in_path(built) ?: g_find_program_in_path(beside);
	if (*ret)
		return NULL;
	return sr_error_new(SR_ERR_INPUT,
			    "%s holds neither bin/" PROG2C " nor " PROG2C "\n"
			    "hint: --syzkaller and " SYZKALLER_VARIABLE
			    " name syzkaller's folder, in which 'make prog2c' builds it",
			    dir);
}

bool syzkaller_is_at_hand(void)
{
	g_autofree char *path = NULL;

	sr_error_free(syzkaller_find(&path));
	return path;
}

// A fuzzer's log has no header. These helpers do nothing without the set-up that the fuzzer had.
static unsigned implied_features(const struct syz_prog *prog)
{
	static const struct {
		const char *prefix;
		unsigned feature;
	} helpers[] = {
		{ "syz_emit_ethernet", SYZ_FEATURE_TUN },
		{ "syz_extract_tcp_res", SYZ_FEATURE_TUN },
		{ "syz_emit_vhci", SYZ_FEATURE_VHCI },
		{ "syz_80211_", SYZ_FEATURE_WIFI },
	};
	unsigned features = 0;

	ptr_array_each(const struct syz_call, call, prog->calls)
		for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
			if (g_str_has_prefix(call->name, helpers[i].prefix))
				features |= helpers[i].feature;
	return features;
}

// syz-prog2c refuses some combinations that older headers have.
static struct syz_options acceptable_options(const struct syz_prog *prog)
{
	const unsigned need_sandbox = SYZ_FEATURE_TUN | SYZ_FEATURE_NETDEV | SYZ_FEATURE_CGROUPS |
				      SYZ_FEATURE_BINFMT_MISC | SYZ_FEATURE_VHCI | SYZ_FEATURE_WIFI;
	struct syz_options options = prog->options;

	options.features |= implied_features(prog);
	if (options.sandbox == SYZ_SANDBOX_EMPTY && options.features & need_sandbox)
		options.sandbox = SYZ_SANDBOX_NONE;
	options.repeat |= options.procs > 1;
	options.tmpdir |=
		options.sandbox == SYZ_SANDBOX_NAMESPACE || options.features & SYZ_FEATURE_CGROUPS;
	if (!options.repeat || options.sandbox == SYZ_SANDBOX_EMPTY ||
	    options.sandbox == SYZ_SANDBOX_SETUID)
		options.features &= ~SYZ_FEATURE_RESETNET;
	return options;
}

G_GNUC_PRINTF(2, 3) static void add_word(GPtrArray *argv, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	g_ptr_array_add(argv, g_strdup_vprintf(format, ap));
	va_end(ap);
}

// Flags that would change nothing are left out, since an older syz-prog2c may not know them.
static void add_options(GPtrArray *argv, const struct syz_options *options)
{
	g_autoptr(GString) features = g_string_new(options->close_fds ? ",close_fds" : "");

	for (unsigned feature = 1; feature <= options->features; feature <<= 1)
		if (options->features & feature)
			g_string_append_printf(features, ",%s", syz_feature_flag(feature));
	add_word(argv, "-enable=%s", features->len ? features->str + 1 : "none");
	add_word(argv, "-sandbox=%s", syz_sandbox_name(options->sandbox));
	if (options->threaded)
		add_word(argv, "-threaded");
	if (options->segv)
		add_word(argv, "-segv");
	if (options->tmpdir)
		add_word(argv, "-tmpdir");
	if (options->slowdown > 1)
		add_word(argv, "-slowdown=%u", options->slowdown);
	if (options->repeat)
		add_word(argv, "-repeat=%u", options->repeat_times > 1 ? options->repeat_times : 0);
	if (options->procs > 1)
		add_word(argv, "-procs=%u", options->procs);
}

static struct sr_error *write_c(const struct syz_prog *prog, const char *dir, char **ret)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(syz_prog) spelt_out = syz_prog_spell_out_collide(prog);
	g_autofree char *path = g_build_filename(dir, "program.syz", NULL);
	g_autofree char *text = syz_prog_print(spelt_out), *tool = NULL;
	const struct syz_options options = acceptable_options(prog);
	g_auto(proc_result) result = { 0 };

	SR_TRY(syzkaller_find(&tool));
	SR_TRY(file_write(path, text, strlen(text)));
	add_word(argv, "%s", tool ?: PROG2C);
	add_word(argv, "-os=linux");
	add_word(argv, "-arch=amd64");
	add_options(argv, &options);
	add_word(argv, "-prog=%s", path);
	g_ptr_array_add(argv, NULL);
	SR_TRY(proc_run(&(struct proc_opts){ .argv = (const char *const *)argv->pdata,
					     .tree = true,
					     .timeout_ms = TIMEOUT_MS },
			&result));
	if (result.status)
		return sr_error_new(SR_ERR_INPUT, "%s rejects the program: %.300s%s", tool,
				    g_strstrip(result.err->str),
				    strstr(result.err->str, "unknown syscall")
					    ? "\nhint: use the version of syzkaller that wrote it"
					    : "");
	*ret = g_strdup(result.out->str);
	return NULL;
}

static struct sr_error *compile_text(const char *dir, const char *text, GBytes **ret)
{
	g_autofree char *path = g_build_filename(dir, "repro.c", NULL);

	return sr_error_wrap(compile_program(path, text, ret), "the C that " PROG2C " wrote");
}

static struct sr_error *convert_one(const struct syz_prog *prog, const char *dir,
				    struct program *program)
{
	g_autofree char *path = g_build_filename(dir, "repro.c", NULL);
	char *text = NULL;

	SR_TRY(write_c(prog, dir, &text));
	program->source = g_bytes_new_take(text, strlen(text));
	generated_equip(program, text);
	SR_TRY(compile_text(dir, text, &program->binary));
	return userland_add(program, path, NULL);
}

static void take_new_files(struct program *to, const struct program *from)
{
	ptr_array_each(const struct guest_file, file, from->files) {
		bool known = false;

		ptr_array_each(const struct guest_file, old, to->files)
			known |= streq(old->path, file->path);
		if (!known)
			program_add_file(to, file->path, file->type, file->mode, file->data);
	}
}

// syzkaller has no words for different programs side by side, so each becomes a binary of its own.
static struct sr_error *convert_each(const struct syz_prog *prog, const char *dir,
				     struct program *whole)
{
	g_autoptr(GString) launcher = g_string_new("#include <sys/wait.h>\n#include <unistd.h>\n"
						   "int main(void)\n{\n");

	for (unsigned process = 0; process < syz_prog_processes(prog); process++) {
		g_autoptr(syz_prog) own = syz_prog_copy(prog);
		g_autofree char *path = g_strdup_printf(PROCESS_PATH, process);
		g_autoptr(program) part = program_new(PROGRAM_C, whole->name);

		for (unsigned i = own->calls->len; i--;) {
			if (syz_prog_call(own, i)->process == process)
				syz_prog_call(own, i)->process = 0;
			else
				syz_prog_remove_call(own, i);
		}
		if (!own->calls->len)
			continue;
		own->options.tmpdir = true;
		own->options.procs = 1;
		SR_TRY(convert_one(own, dir, part));
		take_new_files(whole, part);
		program_add_file(whole, path, GUEST_FILE, 0755, part->binary);
		g_string_append_printf(launcher,
				       "\tif (!fork())\n\t\treturn execl(\"%s\", \"%s\", NULL);\n",
				       path, path);
	}
	g_string_append(launcher, "\twhile (wait(NULL) > 0)\n\t\t;\n\treturn 0;\n}\n");
	return compile_text(dir, launcher->str, &whole->binary);
}

struct sr_error *syzkaller_convert(const struct syz_prog *prog, const char *name,
				   struct program **ret)
{
	bool several = syz_prog_processes(prog) > 1;
	g_autoptr(program) made = program_new(several ? PROGRAM_BINARY : PROGRAM_C, name);
	g_autoptr(temp_dir) dir = NULL;

	SR_TRY(temp_dir_create(NULL, &dir));
	SR_TRY((several ? convert_each : convert_one)(prog, dir->path, made));
	*ret = g_steal_pointer(&made);
	return NULL;
}
