// SPDX-License-Identifier: GPL-2.0-or-later
// Two steps: what each failed call shows to be lacking, then whether the program relied on that.
#include "analysis/missing.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <linux/netlink.h>

#include "analysis/feature.h"

#define MAX_ERRNO 4095
#define FIRST_INTERNAL_ERRNO 512
// Printing a message and exiting takes a few calls.
#define CALLS_BEFORE_GIVING_UP 8

struct lack {
	uint32_t call;
	int error; // of the call, or of its netlink reply
	bool in_reply;
	char *what;
	const char *option;
	const char *remedy; // where no option will do; or NULL
	enum feature_need need;
	const struct sect_call *relied_on_by; // or NULL
};

struct judge {
	const struct run *run;
	const char *config;
	GArray *lacks; // struct lack, in the order of their calls
	GHashTable *sockets; // by process and descriptor: the socket() call, or NULL once closed
};

int call_errno(const struct sect_call *call)
{
	bool failed = call->flags & SECT_CALL_DONE && call->nr < SECT_CALL_WORK &&
		      call->result < 0 && call->result >= -MAX_ERRNO;

	return failed ? (int)-call->result : 0;
}

const char *errno_name(int error)
{
	static const char *const internal[] = {
		"ERESTARTSYS",           "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK", "EPROBE_DEFER",   "EOPENSTALE",     "ENOPARAM",
		[12] = "ENOTSUPP",
	};
	size_t index = (size_t)error - FIRST_INTERNAL_ERRNO;
	const char *name = error > 0 ? strerrorname_np(error) : NULL;

	return (index < G_N_ELEMENTS(internal) ? internal[index] : name) ?: "E?";
}

static bool is_built_in(const struct judge *judge, const char *option)
{
	if (!judge->config || !option)
		return false;

	g_autofree char *line = g_strdup_printf("\nCONFIG_%s=y", option);

	return strstr(judge->config, line) || g_str_has_prefix(judge->config, line + 1);
}

static void *socket_key(unsigned process, uint64_t fd)
{
	return GSIZE_TO_POINTER((size_t)process << 32 | (uint32_t)fd);
}

static unsigned process_of(const struct run *run, const struct sect_call *call)
{
	return run->threads[call->thread].process;
}

static void track_sockets(struct judge *judge, const struct sect_call *call)
{
	unsigned process = process_of(judge->run, call);

	if (call->nr == SYS_socket && call->flags & SECT_CALL_DONE && call->result >= 0)
		g_hash_table_insert(judge->sockets, socket_key(process, call->result),
				    (void *)call);
	else if (call->nr == SYS_close)
		g_hash_table_insert(judge->sockets, socket_key(process, call->args[0]), NULL);
}

// The call that made the socket which is @call's first argument, here or in an ancestor.
static const struct sect_call *socket_of(const struct judge *judge, const struct sect_call *call)
{
	const struct run *run = judge->run;
	void *made = NULL;

	// Parents precede their children, which also ends the walk over a damaged log.
	for (unsigned thread = call->thread, last = SECT_NO_THREAD; thread < last;
	     last = thread, thread = run->threads[thread].parent) {
		void *key = socket_key(run->threads[thread].process, call->args[0]);

		if (g_hash_table_lookup_extended(judge->sockets, key, NULL, &made))
			break;
	}
	return made;
}

// Netlink refuses a request in its reply, while the call succeeds. The log shows the kernel
// storing the error there.
static bool replied_with(const struct run *run, const struct sect_call *call, int error)
{
	for (size_t i = call->begin; i < MIN(call->end, run->n_events); i++) {
		const struct sect_event *event = &run->events[i];

		if (event->thread == call->thread && event->kind == SECT_WRITE &&
		    event->size == sizeof(int) && (int32_t)event->value == -error &&
		    (event->flags & (SECT_HAS_VALUE | SECT_OWN_STACK)) == SECT_HAS_VALUE)
			return true;
	}
	return false;
}

static void diagnose_netlink(const struct judge *judge, const struct sect_call *call,
			     struct lack *lack)
{
	bool sends = call->nr == SYS_sendmsg || call->nr == SYS_sendto ||
		     call->nr == SYS_sendmmsg || call->nr == SYS_write || call->nr == SYS_writev;
	const struct sect_call *made = sends ? socket_of(judge, call) : NULL;

	if (!made || (int)made->args[0] != AF_NETLINK || !(call->flags & SECT_CALL_DONE))
		return;
	lack->in_reply = true;
	lack->remedy = "enable the subsystem or the kind of device that it names with --config";
	if ((int)made->args[2] == NETLINK_GENERIC && replied_with(judge->run, call, ENOENT)) {
		lack->error = ENOENT;
		lack->what = g_strdup("the generic netlink family, or the object, that it names");
	} else if (replied_with(judge->run, call, EOPNOTSUPP)) {
		lack->error = EOPNOTSUPP;
		lack->what = g_strdup("support for that netlink request");
	}
}

static void set_named(struct lack *lack, const struct named_feature *row, char *what)
{
	lack->what = what;
	lack->option = row ? row->option : NULL;
	lack->need = row ? row->need : NEED_ALWAYS;
}

static bool opens_path(unsigned nr)
{
	return nr == SYS_open || nr == SYS_openat || nr == SYS_openat2 || nr == SYS_creat;
}

static void diagnose_path(const struct sect_call *call, struct lack *lack)
{
	const char *path = call->text;
	bool executes = call->nr == SYS_execve || call->nr == SYS_execveat;
	bool cut = strlen(path) == sizeof(call->text) - 1;
	bool of_kernel = g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/proc/") ||
			 g_str_has_prefix(path, "/sys/");

	if (lack->error != ENOENT && !(opens_path(call->nr) && g_str_has_prefix(path, "/dev/")))
		return;
	set_named(lack, feature_of_path(path), g_strconcat(path, cut ? "..." : "", NULL));
	if (executes)
		lack->need = NEED_ALWAYS;
	else if (!opens_path(call->nr))
		lack->need = MAX(lack->need, NEED_IF_RELIED_ON);
	if (!of_kernel)
		lack->remedy = "give it with --file or --rootfs";
}

static void diagnose_name(const struct judge *judge, const struct sect_call *call,
			  struct lack *lack)
{
	const char *name = call->text;
	bool mounts = call->nr == SYS_mount || call->nr == SYS_fsopen;
	bool makes_key = call->nr == SYS_add_key || call->nr == SYS_request_key;

	if (mounts && lack->error == ENODEV)
		set_named(lack, feature_of_file_system(name),
			  g_strdup_printf("the file system \"%s\"", name));
	else if (makes_key &&
		 (lack->error == ENODEV || (lack->error == ENOKEY && feature_of_key_type(name))))
		set_named(lack, feature_of_key_type(name),
			  g_strdup_printf("the key type \"%s\"", name));
	else if (lack->error == ENOSYS)
		set_named(lack, feature_of_system_call(call_name(call->nr)),
			  g_strdup_printf("the system call %s", call_name(call->nr)));
	// With the option built in, the same errno has another cause.
	if (is_built_in(judge, lack->option))
		lack->need = NEED_NEVER;
}

static void diagnose_socket(const struct judge *judge, const struct sect_call *call,
			    struct lack *lack)
{
	const struct sect_call *made = call->nr == SYS_bind ? socket_of(judge, call) : NULL;
	const struct family_feature *family = feature_of_family(call->args[0]);
	bool makes = call->nr == SYS_socket || call->nr == SYS_socketpair;

	if (makes && lack->error == EAFNOSUPPORT && family && !is_built_in(judge, family->option)) {
		lack->what = g_strdup_printf("the address family %s", family->name);
		lack->option = family->option;
	} else if (made && (int)made->args[0] == AF_ALG && lack->error == ENOENT) {
		lack->what = g_strdup("that crypto algorithm");
	}
}

// Returns whether the tables account for the failure, as a lack or as none.
static bool diagnose_numbers(const struct judge *judge, const struct sect_call *call,
			     struct lack *lack)
{
	bool known = false;

	for (const struct call_feature *row = NULL;
	     (row = feature_of_call(call, lack->error, row));) {
		// EINVAL has too many causes to blame an option that may be set.
		bool doubtful = row->error == EINVAL && row->option && !judge->config;

		if (!doubtful && !is_built_in(judge, row->option) && (row->option || !known)) {
			lack->what = g_strdup(row->what);
			lack->option = row->option;
			lack->need = row->need;
			return true;
		}
		known = true;
	}
	return known;
}

static void diagnose(struct judge *judge, const struct sect_call *call)
{
	struct lack lack = { .call = call - judge->run->calls, .error = call_errno(call) };
	bool absent = lack.error == ENOENT || lack.error == ENODEV || lack.error == ENXIO;

	if (!lack.error) {
		diagnose_netlink(judge, call, &lack);
	} else if (!diagnose_numbers(judge, call, &lack)) {
		diagnose_name(judge, call, &lack);
		if (!lack.what && absent && call->text[0] == '/')
			diagnose_path(call, &lack);
		if (!lack.what)
			diagnose_socket(judge, call, &lack);
	}
	if (lack.what && lack.need != NEED_NEVER)
		g_array_append_val(judge->lacks, lack);
	else
		g_free(lack.what);
}

static bool gives_up(const struct sect_call *call)
{
	return (call->nr == SYS_exit_group && (uint8_t)call->args[0]) ||
	       (call->nr == SYS_tgkill && (int)call->args[2] == SIGABRT);
}

static struct lack *lack_of(const struct judge *judge, const struct sect_call *call)
{
	for (guint i = judge->lacks->len; i--;) {
		struct lack *lack = &g_array_index(judge->lacks, struct lack, i);

		if (lack->call <= call - judge->run->calls)
			return lack->call == call - judge->run->calls ? lack : NULL;
	}
	return NULL;
}

// The lack, if any, behind the last failure of the thread that makes @call.
static struct lack *last_failure(const struct judge *judge, const struct sect_call *call,
				 unsigned within)
{
	for (const struct sect_call *at = call; within && at > judge->run->calls;) {
		if ((--at)->thread != call->thread)
			continue;
		if (call_errno(at) && call_errno(at) != ENOTTY) // stdio's isatty()
			return lack_of(judge, at);
		within--;
	}
	return NULL;
}

// The lack that left the process of @call without a descriptor. Set-up writes to many files that
// may be absent, and keeps none of them open.
static struct lack *lost_descriptor(const struct judge *judge, const struct sect_call *call)
{
	for (guint i = judge->lacks->len; i--;) {
		struct lack *lack = &g_array_index(judge->lacks, struct lack, i);
		const struct sect_call *failed = &judge->run->calls[lack->call];
		bool own = process_of(judge->run, failed) == process_of(judge->run, call);

		if (opens_path(failed->nr) && (own || g_str_has_prefix(failed->text, "/dev/")))
			return lack;
	}
	return NULL;
}

static void find_reliance(struct judge *judge, const struct sect_call *call)
{
	struct lack *lack = NULL;

	if (gives_up(call))
		lack = last_failure(judge, call, CALLS_BEFORE_GIVING_UP);
	else if (call_errno(call) == EBADF && !(call->flags & SECT_CALL_QUIET) &&
		 call->nr != SYS_close && (int)call->args[0] == -1)
		lack = lost_descriptor(judge, call);
	if (lack && !lack->relied_on_by)
		lack->relied_on_by = call;
}

// A search of PATH fails in every folder but the last.
static void excuse_path_search(struct judge *judge, const struct sect_call *call)
{
	if (call->nr != SYS_execve || call_errno(call))
		return;
	for (struct lack *lack; (lack = last_failure(judge, call, 1));) {
		call = &judge->run->calls[lack->call];
		if (call->nr != SYS_execve)
			break;
		lack->need = NEED_IF_RELIED_ON;
	}
}

static bool lack_matters(const struct judge *judge, const struct lack *lack)
{
	bool quiet = judge->run->calls[lack->call].flags & SECT_CALL_QUIET;

	return lack->relied_on_by || lack->need == NEED_ALWAYS ||
	       (lack->need == NEED_OUTSIDE_SET_UP && !quiet);
}

static char *lack_sentence(const struct judge *judge, const struct lack *lack)
{
	const struct sect_call *call = &judge->run->calls[lack->call], *user = lack->relied_on_by;
	bool built_in = is_built_in(judge, lack->option);
	GString *text = g_string_new(call_name(call->nr));

	if (call->nr == SYS_setsockopt || call->nr == SYS_getsockopt)
		g_string_append_printf(text, " (level %d, option %d)", (int)call->args[1],
				       (int)call->args[2]);
	g_string_append_printf(text, " %s %s: the guest lacks %s",
			       lack->in_reply ? "was answered with" : "failed with",
			       errno_name(lack->error), lack->what);
	if (user && gives_up(user))
		g_string_append(text, ", and the program then gave up");
	else if (user)
		g_string_append_printf(text, ", and %s was then given the descriptor -1",
				       call_name(user->nr));
	if (built_in)
		g_string_append_printf(
			text,
			"; CONFIG_%s is set, so it needs a further option, a mount or "
			"a device",
			lack->option);
	else if (lack->option)
		g_string_append_printf(text, "; add CONFIG_%s=y and its dependencies with --config",
				       lack->option);
	else if (lack->remedy)
		g_string_append_printf(text, "; %s", lack->remedy);
	return g_string_free(text, false);
}

static void collect(const struct judge *judge, bool matters, GHashTable *seen, GArray *found)
{
	array_each(struct lack, lack, judge->lacks) {
		// What libraries look for and do without is not worth a word.
		if (lack_matters(judge, lack) != matters ||
		    (!matters && lack->need == NEED_IF_RELIED_ON) ||
		    !g_hash_table_add(seen, lack->what))
			continue;

		bool named = lack->option && !is_built_in(judge, lack->option);
		struct missing missing = {
			.call = lack->call,
			.text = lack_sentence(judge, lack),
			.option = named ? g_strconcat("CONFIG_", lack->option, NULL) : NULL,
			.matters = matters,
		};

		g_array_append_val(found, missing);
	}
}

static void lack_clear(void *data)
{
	g_free(((struct lack *)data)->what);
}

static void missing_clear(void *data)
{
	struct missing *missing = data;

	g_free(missing->text);
	g_free(missing->option);
}

GArray *missing_find(const struct run *run, const char *config)
{
	g_autoptr(GArray) lacks = g_array_new(false, false, sizeof(struct lack));
	g_autoptr(GHashTable) sockets = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *found = g_array_new(false, false, sizeof(struct missing));
	struct judge judge = { run, config, lacks, sockets };

	g_array_set_clear_func(lacks, lack_clear);
	g_array_set_clear_func(found, missing_clear);
	for (size_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call->nr >= SECT_CALL_WORK || call->thread >= run->n_threads)
			continue;
		diagnose(&judge, call);
		track_sockets(&judge, call);
		find_reliance(&judge, call);
		excuse_path_search(&judge, call);
	}
	collect(&judge, true, seen, found);
	collect(&judge, false, seen, found);
	return found;
}

char *missing_reason(const struct run *run, const char *config)
{
	g_autoptr(GArray) found = missing_find(run, config);
	struct missing *first = found->len ? &g_array_index(found, struct missing, 0) : NULL;

	return first && first->matters ? g_steal_pointer(&first->text) : NULL;
}
