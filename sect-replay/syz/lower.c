// SPDX-License-Identifier: GPL-2.0-or-later
#include <netinet/in.h>
#include <sys/mman.h>

#include "syz/emit.h"
#include "syz/lower.h"

#define MAX_ERRNO 133
#define MAX_SLOWDOWN 1000

static bool call_is(const struct syz_call *call, const char *base)
{
	return g_str_has_prefix(call->name, base) && strchr("$", call->name[strlen(base)]);
}

// syzkaller rewrites a few calls that would make runs differ, hide the console or stop the process.
static void defuse(const struct syz_call *call, struct code_op *args)
{
	enum {
		SYSLOG_CLEAR = 5,
		SYSLOG_CONSOLE_LEVEL = 8,
		SYSLOG_SIZE_UNREAD
	};
	uint32_t first = args[0].value;

	if (call_is(call, "mmap") && args[0].value - CODE_DATA_BASE < CODE_DATA_BYTES)
		args[3].value |= MAP_FIXED;
	else if (call_is(call, "mremap") && args[3].value & MREMAP_MAYMOVE)
		args[3].value |= MREMAP_FIXED;
	else if (call_is(call, "syslog") && first >= SYSLOG_CLEAR && first <= SYSLOG_CONSOLE_LEVEL)
		args[0].value = SYSLOG_SIZE_UNREAD;
	else if (call_is(call, "ptrace") && !first) // PTRACE_TRACEME
		args[0].value = UINT64_MAX;
}

// The set-up that a call needs. Doing it for every program would slow the others down.
static unsigned needs(const struct syz_prog *prog, const struct syz_call *call,
		      const struct code_op *args)
{
	unsigned flags = call->fail_nth ? CODE_FAULTS : 0;
	// On the machines that syzkaller tests, "lo" is up in the first network namespace.
	bool first_namespace = prog->options.sandbox == SYZ_SANDBOX_EMPTY;

	if (!call_is(call, "socket") || args[0].value == AF_UNIX)
		return flags;
	if (first_namespace)
		flags |= CODE_LOOPBACK;
	if (prog->options.features & SYZ_FEATURE_NETDEV)
		flags |= CODE_NETDEV;
	if (prog->options.features & SYZ_FEATURE_TUN)
		flags |= CODE_TUN;
	if (args[2].value == IPPROTO_ICMP || args[2].value == IPPROTO_ICMPV6)
		flags |= CODE_PING;
	return flags;
}

static unsigned expected_outcome(const char *comment)
{
	if (streq(comment, "blocked"))
		return CODE_BLOCKED;
	if (streq(comment, "unfinished") || streq(comment, "unexecuted"))
		return CODE_NEVER;
	for (int number = 1; comment && number <= MAX_ERRNO; number++)
		if (streq(comment, strerrorname_np(number)))
			return number;
	return 0;
}

struct lowering {
	const struct syz_prog *prog;
	GPtrArray *bound; // struct syz_node, for each call
	struct emitter *emitter;
	struct code_header header;
	GArray *calls; // struct code_call
};

static struct sr_error *in_call(struct sr_error *err, const struct syz_call *call)
{
	return call->line ? sr_error_wrap(err, "line %u: %s", call->line, call->name)
			  : sr_error_wrap(err, "%s", call->name);
}

static struct sr_error *lower_call(struct lowering *l, unsigned index, bool async)
{
	const struct syz_call *call = syz_prog_call(l->prog, index);
	GArray *ops = l->emitter->ops;
	struct code_call code = {
		.nr = syz_call_number(call->name),
		.process = l->emitter->process,
		.async = async && l->prog->options.threaded,
		.expect = l->prog->options.expect ? expected_outcome(call->comment) : 0,
		.rerun = call->rerun,
		.fail_nth = call->fail_nth,
		.line = l->prog->options.expect ? call->line : 0,
		.first_op = ops->len,
	};

	if (l->calls->len == CODE_MAX_CALLS)
		return sr_error_new(SR_ERR_INPUT,
				    "its options make more than %d calls of the program",
				    CODE_MAX_CALLS);
	SR_TRY(emitter_add_call(l->emitter, l->bound->pdata[index]));
	SR_TRY(emitter_slot(l->emitter, call->defines, &code.result));

	struct code_op *args = &g_array_index(ops, struct code_op, ops->len - CODE_ARGS);

	defuse(call, args);
	l->header.flags |= needs(l->prog, call, args);
	code.n_ops = ops->len - code.first_op;
	g_array_append_val(l->calls, code);
	return NULL;
}

// In collide mode a second pass did not wait for every other call. Which those were depends on the
// age of the reproducer, so there is a pass for each.
static struct sr_error *lower_process(struct lowering *l, unsigned process)
{
	unsigned passes = l->prog->options.collide && l->prog->options.threaded ? 3 : 1;

	l->emitter->process = l->header.n_processes++;
	for (unsigned pass = 0; pass < passes; pass++) {
		for (unsigned i = 0, nth = 0; i < l->prog->calls->len; i++) {
			const struct syz_call *call = syz_prog_call(l->prog, i);

			if (call->process != process)
				continue;

			bool collides = pass && nth++ % 2 == pass % 2;

			SR_TRY(in_call(lower_call(l, i, call->async || collides), call));
		}
	}
	return NULL;
}

static unsigned option_flags(const struct syz_options *options)
{
	static const unsigned sandboxes[] = {
		[SYZ_SANDBOX_NONE] = CODE_CONFINE | CODE_UNSHARE,
		[SYZ_SANDBOX_SETUID] = CODE_CONFINE | CODE_UNSHARE | CODE_NOBODY,
		[SYZ_SANDBOX_NAMESPACE] = CODE_CONFINE | CODE_UNSHARE | CODE_USER_NAMESPACE,
	};

	return sandboxes[options->sandbox] | (options->threaded ? CODE_THREADED : 0) |
	       (options->close_fds ? CODE_CLOSE_FDS : 0) | (options->expect ? CODE_EXPECT : 0) |
	       (options->features & SYZ_FEATURE_SYSCTL ? CODE_SYSCTL : 0) |
	       (options->features & SYZ_FEATURE_BINFMT_MISC ? CODE_BINFMT_MISC : 0);
}

static GBytes *serialise(struct lowering *l)
{
	GByteArray *out = g_byte_array_new();
	GArray *ops = l->emitter->ops;

	l->header.n_calls = l->calls->len;
	l->header.n_ops = ops->len;
	g_byte_array_append(out, (void *)&l->header, sizeof(l->header));
	g_byte_array_append(out, (void *)l->calls->data, l->calls->len * sizeof(struct code_call));
	g_byte_array_append(out, (void *)ops->data, ops->len * sizeof(struct code_op));
	g_byte_array_append(out, l->emitter->bytes->data, l->emitter->bytes->len);
	return g_byte_array_free_to_bytes(out);
}

struct sr_error *syz_lower(const struct syz_table *table, const struct syz_prog *prog, GBytes **ret)
{
	g_autoptr(GPtrArray) bound = g_ptr_array_new_with_free_func((GDestroyNotify)syz_node_free);
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct code_call));
	g_auto(emitter) e;
	struct lowering l = { .prog = prog, .bound = bound, .emitter = &e, .calls = calls };
	unsigned processes = syz_prog_processes(prog);

	emitter_init(&e);
	if (!processes)
		return sr_error_new(SR_ERR_INPUT, "the program has no calls");
	ptr_array_each(struct syz_call, call, prog->calls) {
		struct syz_node *root;

		SR_TRY(in_call(syz_bind(table, call, &root), call));
		g_ptr_array_add(bound, root);
		emitter_reserve(&e, root);
	}
	l.header.magic = CODE_MAGIC;
	l.header.flags = option_flags(&prog->options);
	l.header.slowdown = CLAMP(prog->options.slowdown, 1, MAX_SLOWDOWN);
	for (unsigned process = 0; process < processes; process++)
		SR_TRY(lower_process(&l, process));
	// Two copies are enough for a race between copies, and each slows the search.
	if (prog->options.procs > 1 && processes == 1)
		SR_TRY(lower_process(&l, 0));
	*ret = serialise(&l);
	return NULL;
}

static struct sr_error *check_call(const struct syz_table *table, const struct syz_call *call)
{
	g_autoptr(syz_node) root = NULL;
	g_auto(emitter) e;

	emitter_init(&e);
	SR_TRY(syz_bind(table, call, &root));
	return emitter_add_call(&e, root);
}

unsigned syz_drop_refused(const struct syz_table *table, struct syz_prog *prog, GPtrArray *names)
{
	unsigned before = prog->calls->len;

	for (unsigned i = 0; i < prog->calls->len;) {
		const struct syz_call *call = syz_prog_call(prog, i);
		g_autoptr(sr_error) refusal = check_call(table, call);

		if (refusal && names)
			g_ptr_array_add(names, g_strdup(call->name));
		if (refusal)
			syz_prog_remove_call(prog, i);
		else
			i++;
	}
	return before - prog->calls->len;
}
