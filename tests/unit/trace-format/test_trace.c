// SPDX-License-Identifier: GPL-2.0-or-later
#include <zlib.h>

#include "trace-format/trace.h"
#include "unit.h"

#define GOLDEN "tests/golden/v1.sect"
#define END_BYTES 24

static GBytes *bytes_of(const char *text)
{
	return g_bytes_new(text, strlen(text));
}

static const struct trace_anchor lock_entry = {
	.thread = "thread 1",
	.call = "ioctl",
	.occurrence = 2,
	.point = TRACE_LOCK,
	.size = 3,
	.function = "widget_flush",
	.helper = "mutex_lock",
	.field = "struct widget.lock",
	.text = "mutex_lock(&widget->lock);",
	.callers = { "widget_ioctl", "vfs_ioctl", "__do_sys_ioctl", "__se_sys_ioctl" },
	.nth = 1,
	.file = "drivers/misc/widget.c",
	.line = 120,
};

// What the golden file holds. Every field has a value of its own.
static struct trace *sample(void)
{
	struct trace *t = trace_new();
	const struct trace_file files[] = {
		{ "/etc/widget", TRACE_FILE, 0644, bytes_of("on\n") },
		{ "/sect/disk0", TRACE_DISK, 0600, NULL, 1ULL << 33, "00ff",
		  "/home/someone/disk.img" },
	};
	const struct trace_patch patch = { "undo.patch", bytes_of("--- a/w.c\n+++ b/w.c\n") };
	const struct trace_switch switches[] = {
		{ 0x1122334455667788, 0x99aabbccddeeff00, 50, 1, lock_entry, "thread 2", true },
		{ .key = 7, .position = 0 },
	};

	t->program.kind = TRACE_PROGRAM_SYZ;
	t->program.name = "widget.syz";
	t->program.source = bytes_of("ioctl(r0, 1, 0)\n");
	t->program.binary = g_bytes_new("\177ELF\0\1", 6);
	g_ptr_array_add(t->program.args, "--twice");
	g_array_append_vals(t->program.files, files, G_N_ELEMENTS(files));
	t->program.cmdline = "widget.debug=1";
	t->program.memory_mib = 512;
	t->scope = (struct trace_scope){ { 1, 2 }, 3, 4, 5, 6, 7, 8, 9 };
	t->kernel = (struct trace_kernel){
		"0123456789abcdef",
		"6.12.1",
		"c0ffee",
		"clang 19",
		"b1d",
		"h00c",
		bytes_of("CONFIG_X86=y\nCONFIG_WIDGET=y\n"),
		"/home/someone/linux",
		"beef",
		"d1",
		bytes_of("CONFIG_WIDGET=y\n"),
		t->kernel.patches,
		t->kernel.module_files,
	};
	g_array_append_val(t->kernel.patches, patch);
	t->machine = (struct trace_machine){ "0.1.0", "e0e0", "7.2.0", "microvm" };
	t->policy = "pct";
	t->seed = UINT64_MAX;
	g_array_append_vals(t->switches, switches, G_N_ELEMENTS(switches));
	t->outcome = (struct trace_outcome){
		TRACE_CANONICAL,
		0xfeedfacecafef00d,
		1234,
		"WARNING in widget_flush",
		t->outcome.alternates,
		"WARNING: CPU: 0 PID: 1 at widget_flush\n",
		"a detail",
	};
	g_ptr_array_add(t->outcome.alternates, "WARNING in widget_ioctl");
	t->race[0] = t->race[1] = lock_entry;
	t->race[0].point = TRACE_READ;
	t->race[1].point = TRACE_WRITE;
	t->race[1].thread = "thread 2";
	t->race_confirmed = true;
	return t;
}

static GByteArray *encode(const struct trace *t)
{
	GBytes *bytes = trace_encode(t, NULL);

	assert_non_null(bytes);
	return g_bytes_unref_to_array(bytes);
}

static GByteArray *sample_bytes(void)
{
	g_autoptr(trace) t = sample();

	return encode(t);
}

static void assert_decodes_as(const void *data, size_t len, const GByteArray *expected)
{
	g_autoptr(trace) decoded = trace_decode(data, len, NULL);

	assert_non_null(decoded);

	g_autoptr(GByteArray) again = encode(decoded);

	assert_int_equal(again->len, expected->len);
	assert_memory_equal(again->data, expected->data, expected->len);
}

static void assert_refused(const void *data, size_t len, const char *part)
{
	g_autoptr(GError) error = NULL;

	assert_null(trace_decode(data, len, &error));
	assert_contains(error->message, part);
}

static void append_u32(GByteArray *bytes, unsigned long value)
{
	uint32_t little = GUINT32_TO_LE((uint32_t)value);

	g_byte_array_append(bytes, (uint8_t *)&little, sizeof(little));
}

static void append_chunk(GByteArray *bytes, const char *tag, uint32_t flags, const void *data,
			 uint32_t stored, uint32_t size)
{
	size_t start = bytes->len;

	g_byte_array_append(bytes, (const uint8_t *)tag, 4);
	append_u32(bytes, flags);
	append_u32(bytes, stored);
	append_u32(bytes, size);
	g_byte_array_append(bytes, data, stored);
	append_u32(bytes, crc32_z(0, bytes->data + start, bytes->len - start));
}

// The sample, less its race, with one more chunk.
static GByteArray *with_chunk(const char *tag, uint32_t flags, const void *data, uint32_t stored,
			      uint32_t size)
{
	g_autoptr(trace) t = sample();

	memset(t->race, 0, sizeof(t->race));

	GByteArray *bytes = encode(t);

	g_byte_array_set_size(bytes, bytes->len - END_BYTES);
	append_chunk(bytes, tag, flags, data, stored, size);

	uint32_t sum = GUINT32_TO_LE((uint32_t)adler32_z(1, bytes->data, bytes->len));

	append_chunk(bytes, "END ", 1, &sum, 4, 4);
	return bytes;
}

static void assert_chunk_refused(const char *tag, uint32_t flags, const char *data, uint32_t stored,
				 uint32_t size, const char *part)
{
	g_autoptr(GByteArray) bytes = with_chunk(tag, flags, data, stored, size);

	assert_refused(bytes->data, bytes->len, part);
}

// Compression differs between versions of zstd, so the contents are compared, and not the bytes.
static void released_version_still_reads(void **state)
{
	g_autoptr(GByteArray) expected = sample_bytes();
	g_autofree char *golden = NULL;
	size_t len;

	assert_true(g_file_get_contents(GOLDEN, &golden, &len, NULL));
	assert_decodes_as(golden, len, expected);
}

static void fields_come_back(void **state)
{
	g_autoptr(GByteArray) bytes = sample_bytes();
	g_autoptr(trace) t = trace_decode(bytes->data, bytes->len, NULL);
	const struct trace_switch *sw = &g_array_index(t->switches, struct trace_switch, 0);

	assert_int_equal(sw->key, 0x1122334455667788);
	assert_int_equal(sw->hold_ms, 50);
	assert_string_equal(sw->at.callers[3], "__se_sys_ioctl");
	assert_int_equal(sw->at.line, 120);
	assert_null(sw[1].at.thread);
	assert_int_equal(trace_preemptions(t), 1);
	assert_int_equal(g_array_index(t->program.files, struct trace_file, 1).size, 1ULL << 33);
	assert_int_equal(g_bytes_get_size(t->program.binary), 6);
	assert_int_equal(t->scope.linger_ms, 9);
	assert_int_equal(t->seed, UINT64_MAX);
	assert_true(t->race_confirmed);
	assert_in_range(t->schedule_bytes, 100, 300);
}

static void every_truncation_is_refused(void **state)
{
	g_autoptr(GByteArray) bytes = sample_bytes();

	assert_refused("", 0, "empty");
	for (size_t len = 1; len < bytes->len; len++) {
		g_autofree void *cut = g_memdup2(bytes->data, len);

		assert_refused(cut, len, "truncated");
	}
}

static void every_flipped_bit_is_refused(void **state)
{
	g_autoptr(GByteArray) bytes = sample_bytes();

	for (size_t bit = 0; bit < 8 * (size_t)bytes->len; bit++) {
		bytes->data[bit / 8] ^= 1 << bit % 8;
		assert_refused(bytes->data, bytes->len, "trace");
		bytes->data[bit / 8] ^= 1 << bit % 8;
	}
}

static void other_files_are_named(void **state)
{
	g_autoptr(GByteArray) bytes = sample_bytes();

	assert_refused("int main() {}\n", 14, "not a trace");
	assert_refused("\x89SECT\n\x1a\1\0\0\0", 11, "copied as text");
	g_byte_array_append(bytes, (const uint8_t *)"\n", 1);
	assert_refused(bytes->data, bytes->len, "more bytes follow");
	bytes->data[8] = 2;
	assert_refused(bytes->data, bytes->len, "version 2, and this program reads 1");
}

static void later_versions_may_add(void **state)
{
	static const char race[] = "\1\1a\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
				   "\2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1more";
	g_autoptr(GByteArray) optional = with_chunk("NEXT", 0, "abc", 3, 3);
	g_autoptr(GByteArray) longer = with_chunk("RACE", 0, race, sizeof(race), sizeof(race));
	g_autoptr(trace) skipped = trace_decode(optional->data, optional->len, NULL);
	g_autoptr(trace) extended = trace_decode(longer->data, longer->len, NULL);

	assert_non_null(skipped);
	assert_string_equal(extended->race[1].thread, "a");
	assert_true(extended->race_confirmed);
	assert_chunk_refused("NEXT", 1, "abc", 3, 3, "needs a newer program: chunk NEXT");
	assert_chunk_refused("RACE", 4, "abc", 3, 3, "needs a newer program");
}

static void bad_contents_are_refused(void **state)
{
	assert_chunk_refused("SCHD", 1, "\0", 1, 1, "occurs twice");
	assert_chunk_refused("RACE", 0, "\1\5ab", 4, 4, "ends too soon, at byte 2");
	assert_chunk_refused("RACE", 0, "\1\2a\0", 4, 4, "holds a NUL");
	assert_chunk_refused("RACE", 0, "\2", 1, 1, "out of range");
	assert_chunk_refused("RACE", 0, "\1\1a\0\0\11", 6, 6, "out of range");
	assert_chunk_refused("RACE", 0, "\0\0\0", 3, 3, "lacks an access");
	assert_chunk_refused("RACE", 0, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\2", 10, 10,
			     "64 bits");
	assert_chunk_refused("RACE", 0, "abc", 3, 4, "size that it states");
	assert_chunk_refused("RACE", 2, "abc", 3, 1 << 20, "size that it states");
	assert_chunk_refused("RACE", 2, "abc", 3, UINT32_MAX, "too large");
}

static void assert_not_written(const struct trace *t, const char *part)
{
	g_autoptr(GError) error = NULL;

	assert_null(trace_encode(t, &error));
	assert_contains(error->message, part);
}

static void what_cannot_be_read_is_not_written(void **state)
{
	g_autoptr(trace) t = sample();
	g_autofree char *long_name = g_strnfill(TRACE_MAX_NAME + 1, 'x');

	t->policy = long_name;
	assert_not_written(t, "too long");
	t->policy = NULL;
	g_array_index(t->switches, struct trace_switch, 1).position = 1;
	assert_not_written(t, "positions");
	t->program.name = "../../.profile";
	assert_not_written(t, "not a file's name");
}

static const char *random_text(struct trace *t, GRand *rand)
{
	char text[6] = "";

	for (int i = g_rand_int_range(rand, 0, sizeof(text)); i--;)
		text[i] = (char)g_rand_int_range(rand, 1, g_rand_boolean(rand) ? 3 : 256);
	return g_rand_int_range(rand, 0, 5) ? trace_intern(t, text) : NULL;
}

static uint32_t random_u32(GRand *rand)
{
	return g_rand_int(rand) >> g_rand_int_range(rand, 0, 32);
}

static void random_schedules_come_back(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (int round = 0; round < 200; round++) {
		g_autoptr(trace) t = sample();

		g_array_set_size(t->switches, (unsigned)g_rand_int_range(rand, 0, 30));
		array_each(struct trace_switch, sw, t->switches)
			*sw = (struct trace_switch){
				.key = (uint64_t)g_rand_int(rand) << 32 | g_rand_int(rand),
				.hold_ms = random_u32(rand),
				.position =
					(uint32_t)(sw - (struct trace_switch *)t->switches->data),
				.at = { "main", random_text(t, rand), random_u32(rand),
					.function = random_text(t, rand), .nth = random_u32(rand) },
				.next = random_text(t, rand),
			};

		g_autoptr(GByteArray) bytes = encode(t);
		g_autoptr(trace) back = trace_decode(bytes->data, bytes->len, NULL);

		assert_int_equal(back->switches->len, t->switches->len);
		for (unsigned i = 0; i < t->switches->len; i++) {
			const struct trace_switch *a =
				&g_array_index(t->switches, struct trace_switch, i);
			const struct trace_switch *b =
				&g_array_index(back->switches, struct trace_switch, i);

			assert_true(a->key == b->key && a->hold_ms == b->hold_ms);
			assert_true(a->at.occurrence == b->at.occurrence && a->at.nth == b->at.nth);
			assert_true(streq(a->at.call, b->at.call) && streq(a->next, b->next));
			assert_true(streq(a->at.function, b->at.function));
		}
	}
}

static void long_schedules_take_few_bytes_a_switch(void **state)
{
	g_autoptr(trace) t = sample();
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);

	g_array_set_size(t->switches, 0);
	for (uint32_t i = 0; i < TRACE_MAX_SWITCHES; i++) {
		struct trace_switch sw = {
			(uint64_t)g_rand_int(rand) << 32 | g_rand_int(rand),
			0x1234567 + i % 2,
			0,
			i,
			lock_entry,
			i % 2 ? "thread 1" : "thread 2",
			true,
		};

		sw.at.nth = i;
		g_array_append_val(t->switches, sw);
	}

	g_autoptr(GByteArray) bytes = encode(t);

	assert_in_range(bytes->len / TRACE_MAX_SWITCHES, 8, 18);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(released_version_still_reads),
		cmocka_unit_test(fields_come_back),
		cmocka_unit_test(every_truncation_is_refused),
		cmocka_unit_test(every_flipped_bit_is_refused),
		cmocka_unit_test(other_files_are_named),
		cmocka_unit_test(later_versions_may_add),
		cmocka_unit_test(bad_contents_are_refused),
		cmocka_unit_test(what_cannot_be_read_is_not_written),
		cmocka_unit_test(random_schedules_come_back),
		cmocka_unit_test(long_schedules_take_few_bytes_a_switch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
