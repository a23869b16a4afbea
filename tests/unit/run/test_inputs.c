// SPDX-License-Identifier: GPL-2.0-or-later
// Loading programs and their files. Nothing that is loaded here is ever executed.
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/binary.h"
#include "run/inputs.h"
#include "run/overlay.h"
#include "unit.h"
#include "util/file.h"
#include "util/proc.h"

#define LIST(...) ((char *[]){ __VA_ARGS__, NULL })
#define TRIVIAL "int main(void) { return 0; }\n"

static struct temp_dir *scratch;

static void put(const char *path, const char *text, mode_t mode)
{
	g_autofree char *dir = g_path_get_dirname(path);

	assert_ok(file_make_dir(dir));
	assert_ok(file_write(path, text, strlen(text)));
	assert_int_equal(chmod(path, mode), 0);
}

static void tool(const char *const *argv)
{
	assert_ok(proc_output(&(struct proc_opts){ .argv = argv }, NULL));
}

static struct program *load(const char *path, const struct program_inputs *inputs)
{
	struct program *loaded = NULL;

	assert_ok(program_load_with(path, inputs, &loaded));
	return loaded;
}

static void refuse(const char *path, const struct program_inputs *inputs, const char *message)
{
	g_autoptr(program) loaded = NULL;

	assert_fails(program_load_with(path, inputs, &loaded), message);
	assert_null(loaded);
}

static void assert_file(struct program *loaded, const char *path, const char *text)
{
	g_autoptr(overlay) files = overlay_new(loaded);
	g_autoptr(GBytes) expected = g_bytes_new_static(text, strlen(text));
	const struct guest_file *file = overlay_find(files, path);

	assert_non_null(file);
	assert_true(g_bytes_equal(file->data, expected));
}

static char *listing(const struct program *loaded)
{
	GString *paths = g_string_new(NULL);

	ptr_array_each(struct guest_file, file, loaded->files)
		g_string_append_printf(paths, "%s ", file->path);
	return g_string_free(paths, false);
}

static int set_up(void **state)
{
	assert_ok(temp_dir_create(NULL, &scratch));
	g_setenv("XDG_CACHE_HOME", scratch->path, true);
	assert_int_equal(chdir(scratch->path), 0);
	put("trivial.c", TRIVIAL, 0644);

	g_autoptr(program) built = load("trivial.c", NULL);

	assert_ok(file_write("static", g_bytes_get_data(built->binary, NULL),
			     g_bytes_get_size(built->binary)));
	put("root/usr/bin/sh", "shell", 0755);
	put("root/proc/version", "the host's", 0644);
	put("root/etc/motd", "old", 0644);
	assert_int_equal(symlink("usr/bin", "root/bin"), 0);
	assert_int_equal(symlink("loop", "root/loop"), 0);
	assert_int_equal(link("root/usr/bin/sh", "root/usr/bin/twin"), 0);
	put("script", "#! /bin/sh -e\ntrue\n", 0644);
	return 0;
}

static int tear_down(void **state)
{
	temp_dir_destroy(scratch);
	return 0;
}

static void test_the_same_source_gives_the_same_binary(void **state)
{
	put("a folder/trivial.c", "\xef\xbb\xbf" TRIVIAL, 0644);
	assert_ok(file_remove_tree("sect-replay/programs"));

	g_autoptr(program) rebuilt = load("a folder/trivial.c", NULL);
	g_autoptr(program) binary = load("static", NULL);

	assert_int_equal(binary->kind, PROGRAM_BINARY);
	assert_null(binary->source);
	assert_true(g_bytes_equal(rebuilt->binary, binary->binary));
}

static void test_source_is_told_by_its_contents(void **state)
{
	put("downloads/-text", TRIVIAL, 0644);
	g_autoptr(program) loaded = load("downloads/-text", NULL);

	assert_int_equal(loaded->kind, PROGRAM_C);
	assert_string_equal(loaded->name, "-text");
}

static void test_the_source_that_is_kept_is_plain_text(void **state)
{
	static const char plain[] = "int main(void)\n{\n\treturn 0;\n}\n";

	put("quoted.c", "> int main(void)\r\n> {\r\n> \treturn 0;\r\n> }\r\n", 0644);
	g_autoptr(program) loaded = load("quoted.c", NULL);

	assert_int_equal(g_bytes_get_size(loaded->source), strlen(plain));
	assert_memory_equal(g_bytes_get_data(loaded->source, NULL), plain, strlen(plain));
}

static void test_the_cache_sees_a_changed_header(void **state)
{
	put("own/main.c", "#include \"own.h\"\nmain() { return getpid() + N; }\n", 0644);
	put("own/own.h", "#define N 1\n", 0644);
	g_autoptr(program) first = load("own/main.c", NULL);
	put("own/own.h", "#define N 2\n", 0644);
	g_autoptr(program) second = load("own/main.c", NULL);

	assert_false(g_bytes_equal(first->binary, second->binary));
}

static void test_bad_source(void **state)
{
	put("bad.c", "int main(void)\n{\n\treturn nothing;\n}\n", 0644);
	refuse("bad.c", NULL, "does not compile");
	refuse("bad.c", NULL, "bad.c:3:");
	put("i386.c", "int main(void) { return __NR_mmap2; }\n", 0644);
	refuse("i386.c", NULL, "32-bit");
	put("empty.c", "", 0644);
	refuse("empty.c", NULL, "is empty");
	refuse("absent.c", NULL, "No such file");
	refuse("root", NULL, "Is a directory");
}

static void test_bad_binaries(void **state)
{
	g_autoptr(GBytes) good = NULL;

	assert_ok(file_read("static", PROGRAM_MAX_BYTES, &good));

	size_t size = g_bytes_get_size(good);
	g_autofree Elf64_Ehdr *header = g_memdup2(g_bytes_get_data(good, NULL), size);

	for (size_t cut = SELFMAG; cut < size / 2; cut *= 3) {
		assert_ok(file_write("cut", header, cut));
		refuse("cut", NULL, "truncated");
	}
	header->e_machine = EM_AARCH64;
	assert_ok(file_write("foreign", header, size));
	refuse("foreign", NULL, "for arm64");
	tool(STRV("cc", "-o", "dynamic", "trivial.c"));
	refuse("dynamic", &(struct program_inputs){ .rootfs = "root" }, "root holds no executable");
	tool(STRV("cc", "-c", "trivial.c"));
	refuse("trivial.o", NULL, "object file");
}

static void test_scripts_need_their_interpreter(void **state)
{
	put("awk-script", "#!/usr/bin/awk -f\n", 0644);
	refuse("awk-script", NULL, "the guest has no /usr/bin/awk");
	put("dos", "#!/bin/sh\r\n", 0644);
	refuse("dos", NULL, "Windows line endings");
	put("looping", "#!/loop\n", 0644);
	refuse("looping", &(struct program_inputs){ .rootfs = "root" }, "no executable /loop");
}

static void test_a_folder_and_its_archive_agree(void **state)
{
	tool(STRV("tar", "-C", "root", "--sort=name", "-czf", "root.tgz", "."));
	for (char **rootfs = LIST("root", "root.tgz"); *rootfs; rootfs++) {
		g_autoptr(program) loaded =
			load("script", &(struct program_inputs){ .rootfs = *rootfs });
		g_autofree char *paths = listing(loaded);

		assert_int_equal(loaded->kind, PROGRAM_SCRIPT);
		assert_string_equal(
			paths,
			"/bin /etc /etc/motd /loop /usr /usr/bin /usr/bin/sh /usr/bin/twin ");
		assert_file(loaded, "/bin/twin", "shell");
	}
	assert_int_equal(truncate("root.tgz", 100), 0);
	refuse("script", &(struct program_inputs){ .rootfs = "root.tgz" }, "cannot unpack");
	refuse("script", &(struct program_inputs){ .rootfs = "static" }, "tar or cpio");
}

static void test_files_go_over_the_root(void **state)
{
	put("data", "new", 0640);

	const struct program_inputs inputs = {
		.rootfs = "root",
		.files = LIST("data:/etc/motd", "data:/bin/", "root/etc:/a/../../b"),
		.args = LIST("one"),
	};
	g_autoptr(program) loaded = load("static", &inputs);

	assert_file(loaded, "/etc/motd", "new");
	assert_file(loaded, "/usr/bin/data", "new");
	assert_file(loaded, "/b/motd", "old");
	assert_string_equal(loaded->args[0], "one");
	assert_int_equal(loaded->memory_mib, 0);
}

static void test_bad_files(void **state)
{
	static const struct {
		char *specs[3];
		const char *message;
	} cases[] = {
		{ { "script:relative" }, "must start with /" },
		{ { "absent:/a" }, "cannot read absent" },
		{ { "script:/sect/program" }, "belongs to the guest" },
		{ { "script:/a/../proc/x" }, "belongs to the guest" },
		{ { "script:/a", "script:/a/b" }, "/a is not a folder" },
		{ { "script:/a/b", "script:/a" }, "both a file and a folder" },
		{ { "huge:/a" }, "limit of 760 MiB" },
	};

	put("huge", "", 0644);
	assert_int_equal(truncate("huge", 1L << 30), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		refuse("static", &(struct program_inputs){ .files = (char **)cases[i].specs },
		       cases[i].message);
}

static void test_disks(void **state)
{
	put("packed", "image", 0644);
	tool(STRV("gzip", "packed"));
	put("sparse", "", 0644);
	refuse("static", &(struct program_inputs){ .disks = LIST("sparse") }, "empty");
	assert_int_equal(truncate("sparse", 20 << 20), 0);

	g_autoptr(program) loaded =
		load("static", &(struct program_inputs){ .disks = LIST("sparse", "packed.gz") });

	assert_file(loaded, "/sect/disk1", "image");
	assert_in_range(loaded->memory_mib, 256 + 20, 512);
	put("qcow", "QFI\xfb", 0644);
	refuse("static", &(struct program_inputs){ .disks = LIST("qcow") }, "qemu-img");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_same_source_gives_the_same_binary),
		cmocka_unit_test(test_source_is_told_by_its_contents),
		cmocka_unit_test(test_the_cache_sees_a_changed_header),
		cmocka_unit_test(test_the_source_that_is_kept_is_plain_text),
		cmocka_unit_test(test_bad_source),
		cmocka_unit_test(test_bad_binaries),
		cmocka_unit_test(test_scripts_need_their_interpreter),
		cmocka_unit_test(test_a_folder_and_its_archive_agree),
		cmocka_unit_test(test_files_go_over_the_root),
		cmocka_unit_test(test_bad_files),
		cmocka_unit_test(test_disks),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
