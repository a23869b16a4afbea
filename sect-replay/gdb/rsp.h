// SPDX-License-Identifier: GPL-2.0-or-later
// The framing and encodings of gdb's remote serial protocol ("Overview" in the appendix "GDB Remote
// Serial Protocol" of its manual). Bytes in, values out: nothing here does any I/O.
#pragma once

#include "util/base.h"

/** The longest payload that is accepted, before and after runs are expanded. */
#define RSP_MAX_PAYLOAD 16384

enum rsp_kind {
	RSP_INCOMPLETE, // more bytes are needed
	RSP_PACKET,
	RSP_CORRUPT, // a packet with a wrong checksum or a bad run, or one that is too long
	RSP_ACK,
	RSP_NAK,
	RSP_INTERRUPT, // Ctrl-C
};

/**
 * Decode the first message in @buf. *@consumed is how many bytes to drop, noise included, even if
 * the message is incomplete. For RSP_PACKET, @payload is set to its data. Escapes stay in that,
 * since only some packets have them. Runs are expanded if @runs: only a stub may send those.
 */
enum rsp_kind rsp_decode(const char *buf, size_t len, bool runs, GString *payload,
			 size_t *consumed);

/** Append the packet that carries @payload, which holds no '$' or '#'. */
void rsp_encode(GString *out, const char *payload, size_t len);

/** Append binary data, with the bytes escaped that a packet cannot carry. */
void rsp_append_escaped(GString *out, const void *data, size_t len);
/** Append two hex digits for each byte. */
void rsp_append_hex(GString *out, const void *data, size_t len);

/** Read 2 * @len hex digits into @data. False if @text has fewer. */
bool rsp_parse_hex(const char *text, void *data, size_t len);
/** The text that all of @hex spells, or NULL if it is malformed. */
char *rsp_parse_text(const char *hex);
/**
 * Read @n hex numbers with commas between them, as in "addr,length". Returns what follows, or NULL
 * if one is missing or does not fit.
 */
const char *rsp_parse_numbers(const char *text, uint64_t *numbers, size_t n);

/** What a vCont packet asks of an all-stop target. */
struct rsp_resume {
	bool step;
	uint64_t thread; // that steps, or alone continues; 0 for any
	bool alone; // no action covers the other threads
};

/** Parse the ";ACTION[:THREAD]..." after "vCont". Signals are dropped. */
bool rsp_parse_resume(const char *actions, struct rsp_resume *ret);
