// SPDX-License-Identifier: GPL-2.0-or-later
// The remote protocol's codec, against the rules in gdb's manual and against random input.
#include <sys/socket.h>
#include <unistd.h>

#include "gdb/channel.h"
#include "unit.h"

#define SEED 6
#define ROUNDS 2000

static void assert_decodes(const char *bytes, bool runs, enum rsp_kind kind, const char *payload)
{
	g_autoptr(GString) got = g_string_new(NULL);
	size_t consumed;

	assert_int_equal(rsp_decode(bytes, strlen(bytes), runs, got, &consumed), kind);
	if (payload) {
		assert_string_equal(got->str, payload);
		assert_int_equal(consumed, strlen(bytes));
	}
}

static void assert_expands(const char *data, const char *payload)
{
	g_autoptr(GString) packet = g_string_new(NULL);

	rsp_encode(packet, data, strlen(data));
	assert_decodes(packet->str, true, payload ? RSP_PACKET : RSP_CORRUPT, payload);
	assert_decodes(packet->str, false, RSP_PACKET, data);
}

static void framing_is_as_documented(void **state)
{
	assert_decodes("$#00", false, RSP_PACKET, "");
	assert_decodes("$OK#9a", false, RSP_PACKET, "OK");
	assert_decodes("$OK#9A", false, RSP_PACKET, "OK");
	assert_decodes("$vMustReplyEmpty#3a", false, RSP_PACKET, "vMustReplyEmpty");
	assert_decodes("noise$g#67", false, RSP_PACKET, "g");
	assert_decodes("$\003#03", false, RSP_PACKET, "\003"); // no interrupt, inside a packet
	assert_decodes("$OK#9b", false, RSP_CORRUPT, NULL);
	assert_decodes("$OK#zz", false, RSP_CORRUPT, NULL);
	assert_decodes("$OK$g#67", false, RSP_CORRUPT, NULL);
	assert_decodes("$OK#9", false, RSP_INCOMPLETE, NULL);
	assert_decodes("+", false, RSP_ACK, NULL);
	assert_decodes("-", false, RSP_NAK, NULL);
	assert_decodes("\003", false, RSP_INTERRUPT, NULL);
}

static void runs_are_as_documented(void **state)
{
	assert_expands("0* ", "0000");
	assert_expands("0*\"00", "00000000"); // since a count cannot be '#' or '$'
	assert_expands("* ", NULL);
	assert_expands("0*", NULL);
	assert_expands("0*\x01", NULL);
}

static void escapes_are_as_documented(void **state)
{
	g_autoptr(GString) out = g_string_new(NULL);

	rsp_append_escaped(out, "a}#$*b", 6);
	assert_string_equal(out->str, "a}]}\003}\004}\nb");
}

static GString *random_bytes(GRand *rand, const char *alphabet, int max)
{
	GString *bytes = g_string_new(NULL);

	for (int n = g_rand_int_range(rand, 0, max); n; n--)
		g_string_append_c(bytes, alphabet ? alphabet[g_rand_int(rand) % strlen(alphabet)]
						  : (char)g_rand_int(rand));
	return bytes;
}

static void unescape(GString *text)
{
	for (size_t i = 0; i < text->len; i++)
		if (text->str[i] == '}')
			g_string_erase(text, i, 1)->str[i] ^= 0x20;
}

static void any_data_survives_a_round_trip(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GString) data = random_bytes(rand, NULL, 200);
		g_autoptr(GString) body = g_string_new(NULL), packet = g_string_new(NULL);
		uint8_t back[200];
		size_t consumed;

		rsp_append_escaped(body, data->str, data->len);
		rsp_encode(packet, body->str, body->len);
		assert_int_equal(rsp_decode(packet->str, g_rand_int(rand) % packet->len, true, body,
					    &consumed),
				 RSP_INCOMPLETE);
		assert_int_equal(consumed, 0);
		assert_int_equal(rsp_decode(packet->str, packet->len, true, body, &consumed),
				 RSP_PACKET);
		unescape(body);
		assert_true(g_string_equal(body, data));

		packet->str[g_rand_int_range(rand, 1, packet->len - 2)] ^= 1;
		assert_int_not_equal(rsp_decode(packet->str, packet->len, true, body, &consumed),
				     RSP_PACKET);

		rsp_append_hex(g_string_truncate(body, 0), data->str, data->len);
		assert_true(rsp_parse_hex(body->str, back, data->len));
		assert_memory_equal(back, data->str, data->len);
	}
}

// The messages in @stream, when it arrives in pieces of @piece bytes.
static char *transcript(const GString *stream, size_t piece)
{
	g_autoptr(GString) payload = g_string_new(NULL);
	GString *out = g_string_new(NULL);
	size_t at = 0, consumed;

	for (size_t have = 0; have < stream->len;) {
		have = MIN(have + piece, stream->len);
		for (enum rsp_kind kind = RSP_ACK; kind != RSP_INCOMPLETE; at += consumed) {
			kind = rsp_decode(stream->str + at, have - at, true, payload, &consumed);
			assert_true(consumed <= have - at && (consumed || kind == RSP_INCOMPLETE));
			if (kind != RSP_INCOMPLETE)
				g_string_append_printf(out, "%d %s\n", kind,
						       kind == RSP_PACKET ? payload->str : "");
		}
	}
	return g_string_free(out, FALSE);
}

static void how_a_stream_is_cut_makes_no_difference(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GString) stream = random_bytes(rand, "$$##003+-*} \003", 40);

		g_string_insert(stream, g_rand_int(rand) % (stream->len + 1), "$0* #7a");

		g_autofree char *whole = transcript(stream, stream->len);
		g_autofree char *pieces = transcript(stream, 1 + round % 5);

		assert_string_equal(whole, pieces);
	}
}

static void a_packet_is_bounded(void **state)
{
	g_autofree char *filler = g_strnfill(RSP_MAX_PAYLOAD + 1, 'a');
	g_autofree char *endless = g_strconcat("$", filler, NULL);
	g_autoptr(GString) runs = g_string_new("0");

	assert_decodes(endless, false, RSP_CORRUPT, NULL);
	assert_expands(filler + 1, filler + 1);
	for (int i = 0; i < 200; i++)
		g_string_append(runs, "*~");
	assert_expands(runs->str, NULL);
}

static void numbers_and_text_are_checked(void **state)
{
	g_autofree char *text = rsp_parse_text("6869");
	uint64_t n[2];

	assert_string_equal(rsp_parse_numbers("ffffffff81000000,1F:x", n, 2), ":x");
	assert_true(n[0] == 0xffffffff81000000 && n[1] == 31);
	assert_non_null(rsp_parse_numbers("00000000000000000001", n, 1));
	assert_null(rsp_parse_numbers("10000000000000000", n, 1));
	assert_null(rsp_parse_numbers("1", n, 2));
	assert_null(rsp_parse_numbers("1,", n, 2));
	assert_null(rsp_parse_numbers("-1", n, 1));
	assert_string_equal(text, "hi");
	assert_null(rsp_parse_text("686"));
	assert_null(rsp_parse_text("6x"));
}

static void vcont_names_who_steps_and_who_runs(void **state)
{
	static const struct {
		const char *actions;
		struct rsp_resume resume;
	} good[] = {
		{ ";c", { false, 0, false } },       { ";c:-1", { false, 0, false } },
		{ ";s:2", { true, 2, true } },       { ";s:1a;c", { true, 26, false } },
		{ ";C0b:3;c", { false, 3, false } }, { ";c:1;S05:2", { true, 2, false } },
		{ ";c;s:2", { false, 0, false } },   { ";s:2;c:2", { true, 2, true } },
	};
	static const char *const bad[] = { "",   ";",     "c",       ";x", ";s:",
					   ";C", ";s:2;", ";s:p1.2", ";cc" };
	struct rsp_resume got;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
		assert_true(rsp_parse_resume(good[i].actions, &got));
		assert_int_equal(got.step, good[i].resume.step);
		assert_int_equal(got.thread, good[i].resume.thread);
		assert_int_equal(got.alone, good[i].resume.alone);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(rsp_parse_resume(bad[i], &got));
}

static void assert_peer_gets(int fd, const char *expected)
{
	char got[64] = "";

	recv(fd, got, sizeof(got) - 1, MSG_DONTWAIT);
	assert_string_equal(got, expected);
}

static void a_channel_acknowledges_and_resends(void **state)
{
	static const char input[] = "$g#00$g#67-\003$g#67";
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);

	g_autoptr(channel) gdb = channel_create(ends[0], false);

	assert_int_equal(write(ends[1], input, strlen(input)), strlen(input));
	assert_int_equal(channel_receive(gdb, 0), RSP_PACKET);
	assert_peer_gets(ends[1], "-+");
	channel_send(gdb, "OK");
	assert_int_equal(channel_receive(gdb, 0), RSP_INTERRUPT);
	assert_peer_gets(ends[1], "$OK#9a$OK#9a");
	gdb->acks = false;
	assert_int_equal(channel_receive(gdb, 0), RSP_PACKET);
	assert_peer_gets(ends[1], "");
	close(ends[1]);
	assert_int_equal(channel_receive(gdb, 0), RSP_INCOMPLETE);
	assert_true(gdb->closed);
	channel_send(gdb, "OK"); // and no SIGPIPE
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(framing_is_as_documented),
		cmocka_unit_test(runs_are_as_documented),
		cmocka_unit_test(escapes_are_as_documented),
		cmocka_unit_test(any_data_survives_a_round_trip),
		cmocka_unit_test(how_a_stream_is_cut_makes_no_difference),
		cmocka_unit_test(a_packet_is_bounded),
		cmocka_unit_test(numbers_and_text_are_checked),
		cmocka_unit_test(vcont_names_who_steps_and_who_runs),
		cmocka_unit_test(a_channel_acknowledges_and_resends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
