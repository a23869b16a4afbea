// SPDX-License-Identifier: GPL-2.0-or-later
#include "isolate/isolate.h"

#include <sched.h>
#include <stdlib.h>

#include "abi/isolate.h"
#include "abi/syz/code.h"
#include "analysis/channel.h"
#include "analysis/describe.h"
#include "analysis/missing.h"
#include "kbuild/kernel.h"
#include "run/inputs.h"
#include "util/assets.h"
#include "util/file.h"

#define OWN_FOLDER "/sect/"
#define MAX_CONFIG_BYTES (16 << 20)
#define MAX_CALLS 60000
#define SPARE_MS 2000
#define EXPERIMENT_MS                                                                 \
	(2 * SECT_ISOLATE_ROUNDS * (SECT_ISOLATE_GAP_MS + SECT_ISOLATE_RECEIVER_MS) + \
	 SECT_ISOLATE_SENDER_MS)

// A .syz program closes its descriptors as it ends, and runs a sandbox in a child that exits. The
// sender's would be gone before the receiver looks, and the container is a sandbox already.
static GBytes *contents_in_container(const struct program *side, const struct guest_file *file)
{
	size_t size = g_bytes_get_size(file->data);

	if (side->kind != PROGRAM_SYZ || !streq(file->path, CODE_PATH) ||
	    size < sizeof(struct code_header))
		return g_bytes_ref(file->data);

	struct code_header *code = g_memdup2(g_bytes_get_data(file->data, NULL), size);

	code->flags &=
		~(CODE_CLOSE_FDS | CODE_CONFINE | CODE_UNSHARE | CODE_NOBODY | CODE_USER_NAMESPACE);
	return g_bytes_new_take(code, size);
}

// Files under /sect are private to one side. The others are the guest's, and both see them.
static struct sr_error *add_side(struct program *both, const struct program *side,
				 const char *folder, GHashTable *shared)
{
	g_autofree char *binary = g_build_filename(folder, "program", NULL);

	program_add_file(both, folder, GUEST_DIRECTORY, 0755, NULL);
	program_add_file(both, binary, GUEST_FILE, 0755, side->binary);
	ptr_array_each(struct guest_file, file, side->files) {
		bool own = g_str_has_prefix(file->path, OWN_FOLDER);
		const struct guest_file *other = g_hash_table_lookup(shared, file->path);
		g_autofree char *path =
			own ? g_build_filename(folder, file->path + strlen(OWN_FOLDER), NULL)
			    : g_strdup(file->path);

		if (file->type == GUEST_DISK)
			return sr_error_new(SR_ERR_INPUT, "a container cannot use a disk");
		if (other && !g_bytes_equal(other->data, file->data))
			return sr_error_new(
				SR_ERR_INPUT,
				"the sender and the receiver need different files at %s", path);
		if (other)
			continue;

		g_autoptr(GBytes) data = contents_in_container(side, file);
		// A container's root is not the owner of its files.
		struct guest_file *added = program_add_file(both, path, file->type,
							    file->mode | (own ? 0444 : 0), data);

		added->origin = g_strdup(file->origin);
		if (!own)
			g_hash_table_insert(shared, added->path, added);
	}
	both->memory_mib = MAX(both->memory_mib, side->memory_mib);
	return NULL;
}

struct sr_error *isolate_program(const struct program *sender, const struct program *receiver,
				 struct program **ret)
{
	const struct asset *launcher = asset_get("guest/isolate");
	g_autofree char *count = g_strdup_printf("%u", g_strv_length(sender->args));
	g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GStrvBuilder) args = g_strv_builder_new();
	g_autoptr(program) both = program_new(PROGRAM_BINARY, "isolate");

	both->binary = g_bytes_new_static(launcher->data, launcher->size);
	both->cmdline = g_strdup(receiver->cmdline ?: sender->cmdline);
	g_strv_builder_add(args, count);
	g_strv_builder_addv(args, (const char **)sender->args);
	g_strv_builder_addv(args, (const char **)receiver->args);
	g_strfreev(both->args);
	both->args = g_strv_builder_end(args);
	SR_TRY(add_side(both, sender, SECT_ISOLATE_SENDER, shared));
	SR_TRY(add_side(both, receiver, SECT_ISOLATE_RECEIVER, shared));
	program_fit_memory(both);
	*ret = g_steal_pointer(&both);
	return NULL;
}

static unsigned namespace_flag(const char *name)
{
	static const struct {
		const char *name;
		unsigned flag;
	} namespaces[] = {
		{ "cgroup", CLONE_NEWCGROUP }, { "ipc", CLONE_NEWIPC },
		{ "mnt", CLONE_NEWNS },        { "net", CLONE_NEWNET },
		{ "pid", CLONE_NEWPID },       { "pid_for_children", CLONE_NEWPID },
		{ "time", CLONE_NEWTIME },     { "time_for_children", CLONE_NEWTIME },
		{ "user", CLONE_NEWUSER },     { "uts", CLONE_NEWUTS },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++)
		if (streq(name, namespaces[i].name))
			return namespaces[i].flag;
	return 0;
}

struct sr_error *isolate_set_namespaces(struct program *program, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	unsigned flags = 0;

	for (char **name = names; *name; name++) {
		unsigned flag = namespace_flag(g_strstrip(*name));

		if (!flag)
			return sr_error_new(
				SR_ERR_INPUT,
				"'%s' is none of cgroup, ipc, mnt, net, pid, time, user and uts",
				*name);
		flags |= flag;
	}
	if (!(flags & CLONE_NEWNS) || !(flags & CLONE_NEWPID))
		return sr_error_new(
			SR_ERR_INPUT,
			"the list needs mnt and pid, since each container has its own files and its own init");

	g_autofree char *count = program->args[0];

	program->args[0] = g_strdup_printf("%s:%x", count, flags);
	return NULL;
}

static void difference_clear(void *data)
{
	struct difference *difference = data;

	g_free(difference->what);
	g_free(difference->alone);
	g_free(difference->beside);
}

void isolation_free(struct isolation *isolation)
{
	if (!isolation)
		return;
	g_free(isolation->title);
	g_free(isolation->reason);
	g_free(isolation->sender_output);
	g_array_unref(isolation->differences);
	g_clear_pointer(&isolation->channels, g_array_unref);
	run_unref(isolation->run);
	g_free(isolation);
}

static int number(const char *field)
{
	gint64 value = -1;

	g_ascii_string_to_signed(field, 10, -1, G_MAXINT, &value, NULL);
	return (int)value;
}

static void add_difference(struct isolation *isolation, char **fields)
{
	struct difference difference = {
		.nr = number(fields[1]),
		.fd = number(fields[2]),
		.alone = g_strdup(g_strstrip(fields[4])),
		.beside = g_strdup(g_strstrip(fields[5])),
	};

	difference.what = difference.nr < 0
				  ? g_strdup(fields[3])
				  : g_strdup_printf("%s %s%s", call_name(difference.nr),
						    difference.fd < 0 ? "" : "of ", fields[3]);
	g_array_append_val(isolation->differences, difference);
}

// Returns whether the launcher came to its end.
static bool read_report(struct isolation *isolation, const char *output)
{
	g_auto(GStrv) lines = g_strsplit(output ?: "", "\n", -1);
	bool complete = false;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, "\t", -1);
		unsigned n = g_strv_length(fields);

		if (n == 6 && streq(fields[0], SECT_ISOLATE_DIFFERS)) {
			add_difference(isolation, fields);
		} else if (n == 2 && streq(fields[0], SECT_ISOLATE_TROUBLE) && !isolation->reason) {
			isolation->reason = g_strdup(fields[1]);
		} else if (n == 2 && streq(fields[0], SECT_ISOLATE_OUTPUT)) {
			g_autofree char *before = isolation->sender_output;

			isolation->sender_output =
				g_strconcat(before ?: "", before ? "\n" : "", fields[1], NULL);
		} else if (n == 3 && streq(fields[0], SECT_ISOLATE_COMPARED)) {
			isolation->compared = MAX(number(fields[1]), 0);
			isolation->masked = MAX(number(fields[2]), 0);
			complete = true;
		}
	}
	return complete;
}

// A new array with, for each thread, the number of the container whose program it is in; or -1.
static int *containers_of(const struct run *run)
{
	int *containers = g_new(int, run->n_threads), count = 0;

	// A parent precedes its children, so an init's number is there for them to take.
	for (unsigned i = 0; i < run->n_threads; i++) {
		const struct sect_thread *thread = &run->threads[i];

		if (thread->parent >= i)
			containers[i] = -1;
		else if (thread->parent == 0)
			containers[i] = thread->process == i ? count++ : -1;
		else
			containers[i] = containers[thread->parent];
	}
	for (unsigned i = 0; i < run->n_threads; i++)
		if (run->threads[i].parent == 0)
			containers[i] = -1;
	return containers;
}

static GArray *find_channels(const struct run *run, const struct difference *difference)
{
	g_autofree enum channel_role *roles = g_new0(enum channel_role, run->n_calls);
	g_autofree int *containers = containers_of(run);

	for (size_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];
		int container = containers[call->thread];
		bool differs = (difference->nr < 0 || call->nr == difference->nr) &&
			       (difference->fd < 0 || (int)call->args[0] == difference->fd);

		if (container == 0)
			roles[i] = CHANNEL_SENDS;
		else if (container == SECT_ISOLATE_ROUNDS && differs)
			roles[i] = CHANNEL_BASELINE;
		else if (container == SECT_ISOLATE_ROUNDS + 1 && differs)
			roles[i] = CHANNEL_RECEIVES;
	}
	return channels_find(run, roles);
}

static void name_failure(struct symtab *st, struct isolation *isolation)
{
	const struct run *run = isolation->run;
	const struct difference *first = (void *)isolation->differences->data;
	const struct source_frame *frame = NULL;

	g_array_unref(isolation->channels);
	isolation->channels = find_channels(run, first);
	if (isolation->channels->len)
		frame = describe_frame(
			st, run,
			&run->events[g_array_index(isolation->channels, struct conflict, 0)
					     .second]);
	isolation->verdict = VERDICT_FAILURE;
	isolation->title =
		g_strdup_printf("isolation leak in %s", frame ? frame->function : first->what);
	g_clear_pointer(&isolation->reason, g_free);
}

static char *why_inconclusive(const struct isolation *isolation, const char *config, bool complete)
{
	const struct run *run = isolation->run;
	char *reason = NULL;

	if (run->report)
		return g_strdup_printf("the kernel failed during the experiment: %s", run->title);
	if ((reason = missing_reason(run, config)) || (reason = g_strdup(isolation->reason)) ||
	    (reason = run_trouble(run)))
		return reason;
	if (run->title)
		return g_strdup("one of the programs aborted");
	return complete ? NULL : g_strdup("the experiment did not come to its end");
}

struct isolation *isolate_judge(struct symtab *st, const char *config, struct run *run)
{
	struct isolation *new = g_new0(struct isolation, 1);

	new->run = run_ref(run);
	new->runs = 1;
	new->channels = g_array_new(false, false, sizeof(struct conflict));
	new->differences = g_array_new(false, false, sizeof(struct difference));
	g_array_set_clear_func(new->differences, difference_clear);

	bool complete = read_report(new, run->output);

	if (complete && new->differences->len && run->title && !run->report) {
		name_failure(st, new);
		return new;
	}

	char *reason = why_inconclusive(new, config, complete);

	g_free(new->reason);
	new->reason = reason;
	new->verdict = reason ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN;
	new->title = run->report ? g_strdup(run->title) : NULL;
	return new;
}

static struct sr_error *perform(struct session *session, bool fresh, struct isolation **ret)
{
	g_autoptr(GBytes) config = NULL;
	g_autoptr(run) done = NULL;

	if (session->kernel)
		SR_TRY(file_read(session->kernel->config, MAX_CONFIG_BYTES, &config));
	SR_TRY(fresh ? session_confirm(session, NULL, &done) : session_try(session, NULL, &done));
	*ret = isolate_judge(session->symtab, config ? g_bytes_get_data(config, NULL) : NULL, done);
	return NULL;
}

struct sr_error *isolate_check(struct session *session, bool screen, struct isolation **ret)
{
	g_autoptr(isolation) first = NULL;

	session->scope = (struct sect_scope){ .flags = SECT_SCOPE_FROM_THREAD,
					      .max_calls = MAX_CALLS,
					      .max_ms = EXPERIMENT_MS + SPARE_MS };
	SR_TRY(perform(session, !screen, &first));
	if (first->run->fresh || first->verdict != VERDICT_FAILURE) {
		*ret = g_steal_pointer(&first);
		return NULL;
	}
	SR_TRY(perform(session, true, ret));
	(*ret)->runs++;
	return NULL;
}
