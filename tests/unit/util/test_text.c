// SPDX-License-Identifier: GPL-2.0-or-later
#define ZLIB_CONST
#include <zlib.h>

#include "unit.h"
#include "util/text.h"

static struct sr_error *decode(const void *data, size_t len, char **ret)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, len);
	g_autoptr(text_reader) reader = NULL;

	SR_TRY(text_open_bytes("sample", bytes, 0, &reader));
	return text_read_all(reader, 2 * TEXT_MAX_LINE_BYTES, ret);
}

static void assert_decodes(const void *data, size_t len, const char *expected)
{
	g_autofree char *text = NULL;

	assert_ok(decode(data, len, &text));
	assert_string_equal(text, expected);
}

static void append_gzip(GString *out, const char *data, size_t len)
{
	z_stream stream = { .next_in = (const Bytef *)data, .avail_in = len };
	size_t start = out->len;

	deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
	stream.avail_out = deflateBound(&stream, len);
	stream.next_out = (Bytef *)g_string_set_size(out, start + stream.avail_out)->str + start;
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	g_string_truncate(out, start + stream.total_out);
	deflateEnd(&stream);
}

/** Several chunks of lines, with characters of each UTF-8 length. */
static GString *random_text(unsigned seed)
{
	static const char *const pieces[] = { "a", "bc", " ", "=", "\n", "é", "€", "𝄞" };
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	GString *text = g_string_new("start\n");

	while (text->len < 200000)
		g_string_append(text, pieces[g_rand_int_range(rand, 0, G_N_ELEMENTS(pieces))]);
	return g_string_append_c(text, '\n');
}

static void test_small_cases(void **state)
{
	// clang-format off
	static const char *const cases[][2] = {
		{ "", "" },
		{ "a\nb", "a\nb\n" },
		{ "\xef\xbb\xbf" "a\r\n\r\nb\r\r\n", "a\n\nb\n" },
		{ "a\rb\r", "a\nb\n" },
		{ "\033[32m[ 1.0] \033[0ma\n", "[ 1.0] a\n" },
		{ "On Friday, A wrote:\n> a\n>\n>  b\n> > c\nd\n-- \nA\n", "a\n\n b\nc\nd\n" },
		{ "r0 =3D f()\ng(r0, =\n0x1)\n", "r0 = f()\ng(r0, 0x1)\n" },
		{ "From a@b Fri\nSubject: x\n y\nContent-Transfer-Encoding: quoted-printable\n\n"
		  "> a=20=\nb\n> c\n", "a b\nc\n" },
		{ "Subject: x\nContent-Type: text/plain; format=flowed\n\n> a \n> b\n>  c\n  d\n",
		  "a b\n c\n d\n" },
		{ "From: a\nContent-Type: multipart/mixed; boundary=\"B\"\n\nnote\n--B\n\na\n--B\n"
		  "Content-Type: text/html\n\n<p>\n--B\nContent-Transfer-Encoding: base64\n\nYgpj\nCmQ=\n"
		  "--B--\n", "a\nb\nc\nd\n" },
		// Text that only looks a little like mail stays as it is.
		{ "TITLE: a\n\nb\n", "TITLE: a\n\nb\n" },
		{ "a=3D\nb = c\n", "a=3D\nb = c\n" },
		{ " ffff00: fa fb\n>ffff80: fb fb\n", " ffff00: fa fb\n>ffff80: fb fb\n" },
	};
	// clang-format on

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_decodes(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	assert_decodes("ab\0\0c\n", 6, "abc\n");
}

static void test_encodings_round_trip(void **state)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE" };

	for (unsigned i = 0; i < G_N_ELEMENTS(encodings); i++) {
		g_autoptr(GString) text = random_text(i), packed = g_string_new(NULL);
		size_t len;
		g_autofree char *encoded =
			g_convert(text->str, text->len, encodings[i], "UTF-8", NULL, &len, NULL);

		assert_decodes(encoded, len, text->str);
		append_gzip(packed, encoded, 1001);
		append_gzip(packed, encoded + 1001, len - 1001);
		assert_decodes(packed->str, packed->len, text->str);
	}
}

static void test_refusals(void **state)
{
	g_autoptr(GString) text = random_text(0), packed = g_string_new(NULL);
	g_autofree char *huge = g_strnfill(TEXT_MAX_LINE_BYTES + 1, 'a');
	g_autoptr(text_reader) reader = NULL;
	char *out;

	append_gzip(packed, text->str, text->len);
	assert_fails(decode(packed->str, packed->len / 2, &out),
		     "sample: its gzip data is cut short");
	packed->str[packed->len - 6] ^= 1;
	assert_fails(decode(packed->str, packed->len, &out), "damaged");
	assert_fails(decode("\xfd\x37zXZ\0", 6, &out), "xz");
	assert_fails(decode(huge, strlen(huge), &out), "sample:1: the line is longer than 16 MiB");
	assert_fails(text_open("tests", 0, &reader), "tests: Is a directory");
}

static void test_line_numbers_are_the_files(void **state)
{
	static const char mail[] =
		"Subject: x\nContent-Transfer-Encoding: quoted-printable\n\na=\nb\nc\n";
	g_autoptr(GBytes) bytes = g_bytes_new_static(mail, strlen(mail));
	g_autoptr(text_reader) reader = NULL;
	const char *line;

	assert_ok(text_open_bytes("sample", bytes, 0, &reader));
	assert_ok(text_next(reader, &line, NULL));
	assert_int_equal(text_line_number(reader), 4);
	assert_ok(text_next(reader, &line, NULL));
	assert_int_equal(text_line_number(reader), 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_small_cases),
		cmocka_unit_test(test_encodings_round_trip),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_line_numbers_are_the_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
