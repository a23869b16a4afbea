// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/proxy.h"

#include "analysis/describe.h"
#include "gdb/monitor.h"
#include "util/interrupt.h"
#include "util/term.h"

#define IDLE_POLL_MS 200
#define MAX_DATA_BYTES 4096 // in one reply, where each may take two characters
#define MAX_WATCH_BYTES (1U << 20)
#define BAD_REQUEST "E16" // EINVAL
#define BAD_ADDRESS "E0e" // EFAULT

// gdb's own numbers.
enum gdb_signal {
	GDB_NO_SIGNAL = 0,
	GDB_SIGINT = 2,
	GDB_SIGTRAP = 5,
	GDB_SIGABRT = 6,
	GDB_SIGSEGV = 11
};

// The protocol's thread ids are the timeline's numbers plus one: 0 is "any".
struct proxy {
	struct channel *gdb;
	struct timeline *tl;
	struct stepper *stepper;
	GString *reply;
	GArray *traps;
	unsigned thread; // whose registers and memory gdb reads
	uint64_t resume_id; // the one thread that "Hc" lets run, or 0
	bool interrupted; // Ctrl-C has come, and no stop has answered it yet
	bool leaving;
};

static struct sr_error *answer(struct proxy *proxy, const char *text)
{
	g_string_assign(proxy->reply, text);
	return NULL;
}

static void print_on_console(struct proxy *proxy, const char *text)
{
	g_autoptr(GString) packet = g_string_new(NULL);

	for (size_t left = strlen(text), n; left; left -= n, text += n) {
		n = MIN(left, MAX_DATA_BYTES);
		rsp_append_hex(g_string_assign(packet, "O"), text, n);
		channel_send(proxy->gdb, packet->str);
	}
}

static bool is_thread(const struct proxy *proxy, uint64_t id)
{
	return id >= 1 && id <= timeline_other_thread(proxy->tl) + 1;
}

static enum gdb_signal signal_of(const struct proxy *proxy, const struct motion *motion,
				 const struct stop *stop)
{
	switch (stop->reason) {
	case STOP_FAILURE:
		if (!proxy->stepper->run->title) // a data race
			return GDB_NO_SIGNAL;
		return proxy->stepper->run->report ? GDB_SIGSEGV : GDB_SIGABRT;
	case STOP_INTERRUPTED:
		return GDB_SIGINT;
	case STOP_FREE:
		return GDB_NO_SIGNAL; // gdb would pass over a watchpoint whose value is the same
	case STOP_ARRIVED: // in another thread, on the way into or out of a softirq
		return stop->thread == motion->thread ? GDB_SIGTRAP : GDB_NO_SIGNAL;
	default:
		return GDB_SIGTRAP;
	}
}

static void report_stop(struct proxy *proxy, const struct motion *motion, const struct stop *stop)
{
	static const char *const traps[TRAP_KINDS] = { "swbreak", "hwbreak", "watch", "rwatch",
						       "awatch" };
	g_autofree char *note = monitor_describe_stop(proxy->stepper, proxy->tl, stop);

	print_on_console(proxy, note);
	proxy->thread = stop->thread;
	proxy->interrupted = false;
	g_string_printf(proxy->reply, "T%02xthread:%x;", signal_of(proxy, motion, stop),
			stop->thread + 1);
	if (stop->reason == STOP_BEGINNING || stop->reason == STOP_END)
		g_string_append_printf(proxy->reply, "replaylog:%s;",
				       stop->reason == STOP_END ? "end" : "begin");
	else if (stop->reason == STOP_TRAP && trap_is_watch(&stop->trap))
		g_string_append_printf(proxy->reply, "%s:%" PRIx64 ";", traps[stop->trap.kind],
				       stop->trap.address);
	else if (stop->reason == STOP_TRAP)
		g_string_append_printf(proxy->reply, "%s:;", traps[stop->trap.kind]);
}

static bool is_cancelled(void *context)
{
	struct proxy *proxy = context;

	if (channel_receive(proxy->gdb, 0) == RSP_INTERRUPT)
		proxy->interrupted = true;
	return proxy->interrupted || proxy->gdb->closed;
}

static struct sr_error *resume(struct proxy *proxy, const struct rsp_resume *request, bool reverse)
{
	if (request->thread && !is_thread(proxy, request->thread))
		return answer(proxy, BAD_REQUEST);

	// A reverse step names no thread. gdb has just looked at the frame of the one that it
	// means.
	const struct motion motion = {
		.reverse = reverse,
		.step = request->step,
		.thread = request->thread ? request->thread - 1 : proxy->thread,
		.alone = request->alone && request->step,
		.traps = proxy->traps,
	};
	struct stop stop = { STOP_INTERRUPTED, motion.thread };

	// A step never waits, so a `next` that loops has to be interrupted between two.
	if (!is_cancelled(proxy))
		SR_TRY(timeline_move(proxy->tl, &motion, &stop));
	report_stop(proxy, &motion, &stop);
	return NULL;
}

static struct sr_error *on_vcont(struct proxy *proxy, const char *args)
{
	struct rsp_resume request;

	if (streq(args, "?"))
		return answer(proxy, "vCont;c;C;s;S");
	return rsp_parse_resume(args, &request) ? resume(proxy, &request, false)
						: answer(proxy, BAD_REQUEST);
}

static struct sr_error *refuse_write(struct proxy *proxy, const char *args)
{
	term_note(
		"a replay is read-only: writing to memory or a register would make it another run");
	return answer(proxy, "E.a replay is read-only");
}

// "c", "s", "C SIGNAL", "S SIGNAL", "bc" and "bs". An address to resume at is a write to the pc.
static struct sr_error *on_resume(struct proxy *proxy, const char *args)
{
	const char *packet = proxy->gdb->packet->str;
	bool reverse = *packet == 'b';
	const struct rsp_resume request = { .step = g_ascii_tolower(packet[reverse]) == 's',
					    .thread = proxy->resume_id,
					    .alone = proxy->resume_id };

	if (g_ascii_isupper(*packet) ? !!strchr(args, ';') : *args)
		return refuse_write(proxy, args);
	return resume(proxy, &request, reverse);
}

static struct sr_error *on_why(struct proxy *proxy, const char *args)
{
	proxy->thread = timeline_status(proxy->tl).thread;
	g_string_printf(proxy->reply, "T%02xthread:%x;", GDB_SIGTRAP, proxy->thread + 1);
	return NULL;
}

static struct sr_error *on_registers(struct proxy *proxy, const char *args)
{
	return timeline_registers(proxy->tl, proxy->thread, proxy->reply);
}

static struct sr_error *on_read(struct proxy *proxy, const char *args)
{
	uint8_t bytes[MAX_DATA_BYTES];
	uint64_t range[2];

	if (!streq(rsp_parse_numbers(args, range, 2), ""))
		return answer(proxy, BAD_REQUEST);

	size_t len = MIN(range[1], sizeof(bytes));
	g_autoptr(sr_error) err = timeline_read(proxy->tl, proxy->thread, range[0], bytes, len);

	if (err)
		return err->code == SR_ERR_INPUT ? answer(proxy, BAD_ADDRESS)
						 : g_steal_pointer(&err);
	rsp_append_hex(proxy->reply, bytes, len);
	return NULL;
}

static struct sr_error *on_trap(struct proxy *proxy, const char *args)
{
	uint64_t field[3];

	if (!streq(rsp_parse_numbers(args, field, 3), ""))
		return answer(proxy, BAD_REQUEST);
	if (field[0] >= TRAP_KINDS)
		return NULL;

	const struct trap trap = { field[0], field[1], field[0] >= TRAP_WRITE ? field[2] : 1 };
	const struct trap *known = traps_find(proxy->traps, &trap);
	bool insert = *proxy->gdb->packet->str == 'Z';

	if (!trap.size || trap.size > MAX_WATCH_BYTES || trap.address + trap.size < trap.address)
		return answer(proxy, BAD_REQUEST);
	if (insert && !known)
		g_array_append_val(proxy->traps, trap);
	if (!insert && known)
		g_array_remove_index(proxy->traps,
				     known - (struct trap *)(void *)proxy->traps->data);
	return answer(proxy, "OK");
}

static struct sr_error *on_select(struct proxy *proxy, const char *args)
{
	uint64_t id = 0;

	if (!*args || (!streq(args + 1, "-1") && !streq(rsp_parse_numbers(args + 1, &id, 1), "")) ||
	    (id && !is_thread(proxy, id)))
		return answer(proxy, BAD_REQUEST);
	if (*args == 'c')
		proxy->resume_id = id;
	else if (id)
		proxy->thread = id - 1;
	return answer(proxy, "OK");
}

static struct sr_error *on_alive(struct proxy *proxy, const char *args)
{
	uint64_t id;

	return answer(proxy,
		      rsp_parse_numbers(args, &id, 1) && is_thread(proxy, id) ? "OK" : BAD_REQUEST);
}

static struct sr_error *on_current(struct proxy *proxy, const char *args)
{
	if (!*args) // and not qCRC
		g_string_printf(proxy->reply, "QC%x", proxy->thread + 1);
	return NULL;
}

// Every participant is listed throughout, since gdb renumbers a thread that goes and comes back.
static struct sr_error *on_threads(struct proxy *proxy, const char *args)
{
	g_autoptr(GString) xml = g_string_new("<threads>");
	uint64_t range[2];

	if (!rsp_parse_numbers(args, range, 2))
		return answer(proxy, BAD_REQUEST);
	for (unsigned i = 0; i <= timeline_other_thread(proxy->tl); i++) {
		g_autofree char *name = monitor_thread_name(proxy->stepper, i);
		g_autofree char *element =
			g_markup_printf_escaped("<thread id=\"%x\" name=\"%s\">%s</thread>", i + 1,
						name, timeline_thread_state(proxy->tl, i));

		g_string_append(xml, element);
	}
	g_string_append(xml, "</threads>");

	size_t offset = MIN(range[0], xml->len);
	size_t len = MIN(MIN(range[1], MAX_DATA_BYTES), xml->len - offset);

	answer(proxy, offset + len < xml->len ? "m" : "l");
	rsp_append_escaped(proxy->reply, xml->str + offset, len);
	return NULL;
}

static struct sr_error *on_features(struct proxy *proxy, const char *args)
{
	const char *reply;

	// QEMU's buffer is smaller than ours, and it does not answer what overflows that.
	if (strlen(args) > 256 || strpbrk(args, "}*"))
		return answer(proxy, BAD_REQUEST);
	SR_TRY(timeline_ask(proxy->tl, proxy->gdb->packet->str, &reply));
	return answer(proxy, reply);
}

static struct sr_error *on_monitor(struct proxy *proxy, const char *args)
{
	g_autofree char *line = rsp_parse_text(args);
	g_autofree char *output = NULL;

	if (!line)
		return answer(proxy, BAD_REQUEST);
	SR_TRY(monitor_execute(proxy->stepper, proxy->tl, line, &output));
	proxy->interrupted = false;
	print_on_console(proxy, output);
	return answer(proxy, "OK");
}

static struct sr_error *on_no_acks(struct proxy *proxy, const char *args)
{
	proxy->gdb->acks = false;
	return answer(proxy, "OK");
}

static struct sr_error *on_leave(struct proxy *proxy, const char *args)
{
	proxy->leaving = true;
	return answer(proxy, "OK");
}

// Any other packet gets the empty reply, which means "not supported".
static const struct request {
	const char *prefix;
	struct sr_error *(*handle)(struct proxy *proxy, const char *args);
	const char *reply; // without @handle
} requests[] = {
	{ "m", on_read },
	{ "g", on_registers },
	{ "vCont", on_vcont },
	{ "bs", on_resume },
	{ "bc", on_resume },
	{ "c", on_resume },
	{ "C", on_resume },
	{ "s", on_resume },
	{ "S", on_resume },
	{ "Z", on_trap },
	{ "z", on_trap },
	{ "H", on_select },
	{ "T", on_alive },
	{ "?", on_why },
	{ "M", refuse_write },
	{ "G", refuse_write },
	{ "P", refuse_write },
	{ "D", on_leave },
	{ "k", on_leave },
	{ "vKill", on_leave },
	{ "qC", on_current },
	{ "qRcmd,", on_monitor },
	{ "qXfer:threads:read::", on_threads },
	{ "qXfer:features:read:", on_features },
	{ "QStartNoAckMode", on_no_acks },
	{ "qAttached", .reply = "0" },
	{ "qSupported", .reply = "PacketSize=2400;QStartNoAckMode+;qXfer:features:read+;"
				 "qXfer:threads:read+;swbreak+;hwbreak+;vContSupported+;"
				 "ReverseStep+;ReverseContinue+" },
};

static struct sr_error *handle_packet(struct proxy *proxy)
{
	const char *packet = proxy->gdb->packet->str;

	answer(proxy, "");
	for (const struct request *it = requests; it < requests + G_N_ELEMENTS(requests); it++)
		if (g_str_has_prefix(packet, it->prefix))
			return it->handle ? it->handle(proxy, packet + strlen(it->prefix))
					  : answer(proxy, it->reply);
	return NULL;
}

static struct sr_error *serve(struct proxy *proxy)
{
	while (!proxy->leaving && !proxy->gdb->closed) {
		enum rsp_kind kind = channel_receive(proxy->gdb, IDLE_POLL_MS);

		SR_TRY(interrupt_check());
		if (kind == RSP_INTERRUPT) {
			proxy->interrupted = true;
		} else if (kind == RSP_PACKET) {
			SR_TRY(handle_packet(proxy));
			channel_send(proxy->gdb, proxy->reply->str);
		} else {
			proxy->interrupted = false;
			SR_TRY(timeline_check(proxy->tl));
		}
	}
	return NULL;
}

struct sr_error *proxy_serve(struct channel *gdb, struct timeline *tl, struct stepper *stepper)
{
	g_autoptr(GString) reply = g_string_new(NULL);
	g_autoptr(GArray) traps = g_array_new(FALSE, FALSE, sizeof(struct trap));
	struct proxy proxy = { gdb, tl, stepper, reply, traps, timeline_status(tl).thread };

	timeline_set_canceller(tl, &(struct canceller){ is_cancelled, &proxy });

	struct sr_error *err = serve(&proxy);

	timeline_set_canceller(tl, &(struct canceller){ 0 });
	return err;
}
