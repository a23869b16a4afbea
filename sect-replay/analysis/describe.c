// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/describe.h"

#include <fnmatch.h>

// Code that stands between a caller and the log: the hook, KASAN and the allocators.
static const char *const wrapper_files[] = {
	"kernel/sect/*",
	"include/trace/events/*",
	"mm/kasan/*",
	"include/linux/kasan*.h",
	"mm/slub.c",
	"mm/slab.h",
	"mm/slab_common.c",
	"mm/page_alloc.c",
	"include/linux/slab.h",
	"include/linux/gfp.h",
	"include/linux/instrumented.h",
	NULL,
};

// Code that works on whatever it is handed, so that its name says nothing about the bug.
static const char *const helper_files[] = {
	"arch/x86/include/asm/*",
	"arch/x86/lib/*",
	"include/asm-generic/*",
	"include/linux/atomic/*",
	"include/linux/bit_spinlock.h",
	"include/linux/bitmap.h",
	"include/linux/bitops.h",
	"include/linux/cleanup.h",
	"include/linux/find.h",
	"include/linux/fortify-string.h",
	"include/linux/kref.h",
	"include/linux/list*.h",
	"include/linux/llist.h",
	"include/linux/mutex.h",
	"include/linux/rbtree*.h",
	"include/linux/rculist*.h",
	"include/linux/refcount.h",
	"include/linux/rwlock*.h",
	"include/linux/rwsem.h",
	"include/linux/seqlock.h",
	"include/linux/sockptr.h",
	"include/linux/spinlock*.h",
	"include/linux/string.h",
	"include/linux/uaccess.h",
	"include/linux/unaligned.h",
	"kernel/locking/*",
	"lib/dec_and_lock.c",
	"lib/find_bit.c",
	"lib/list_debug.c",
	"lib/llist.c",
	"lib/rbtree.c",
	"lib/refcount.c",
	"lib/string.c",
	"lib/usercopy.c",
	NULL,
};

static const char *const helper_functions[] = {
	"lock_sock",    "lock_sock_nested", "release_sock",       "kvfree",    "kvfree_sensitive",
	"kfree_const",  "kmemdup*",         "kstrdup*",           "kvmalloc*", "__kvmalloc*",
	"*might_fault", "rcu_read_lock*",   "*local_bh_disable*", NULL,
};

static const char *const softirq_names[] = {
	"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	"IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU",
};

// This runs for every frame of every event, so each text is matched against each list only once.
static bool matches_any(const char *text, const char *const *patterns)
{
	static GMutex mutex;
	static GHashTable *lists; // @patterns -> a table of its answers by text
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
	void *answer = NULL;

	lists = lists ?: g_hash_table_new(NULL, NULL);

	GHashTable *answers = g_hash_table_lookup(lists, patterns);

	if (!answers) {
		answers = g_hash_table_new(g_str_hash, g_str_equal);
		g_hash_table_insert(lists, (void *)patterns, answers);
	}
	if (!text || g_hash_table_lookup_extended(answers, text, NULL, &answer))
		return answer;
	while (*patterns && fnmatch(*patterns, text, 0))
		patterns++;
	g_hash_table_insert(answers, g_strdup(text), (void *)*patterns);
	return *patterns;
}

bool frame_is_helper(const struct source_frame *frame)
{
	return matches_any(frame->file, wrapper_files) || matches_any(frame->file, helper_files) ||
	       matches_any(frame->function, helper_functions);
}

bool frame_is_entry(const struct source_frame *frame)
{
	static const char *const names[] = {
		"__x64_sys_*",     "__se_sys_*",
		"x64_sys_call",    "do_syscall_*",
		"entry_SYSCALL_*", "process_one_work",
		"handle_softirqs", "ret_from_fork*",
		"task_work_run",   NULL,
	};

	return matches_any(frame->function, names);
}

static char *describe_task(const struct run *run, unsigned index)
{
	g_autoptr(GString) path = g_string_new(NULL);
	unsigned roots = 0;

	// A parent is born before its children; a log that says otherwise must not make us loop.
	for (; run->threads[index].parent < index; index = run->threads[index].parent) {
		g_autofree char *step = g_strdup_printf("%u%s", run->threads[index].ordinal + 1,
							path->len ? "." : "");

		g_string_prepend(path, step);
	}
	for (unsigned i = 0; i <= index; i++)
		roots += run->threads[i].kind == SECT_THREAD_TASK && run->threads[i].parent >= i;
	if (roots <= 1)
		return path->len ? g_strconcat("thread ", path->str, NULL) : g_strdup("main");
	return path->len ? g_strdup_printf("thread %u:%s", roots, path->str)
			 : g_strdup_printf("main %u", roots);
}

char *describe_thread(struct symtab *st, const struct run *run, unsigned thread)
{
	if (thread >= run->n_threads)
		return g_strdup("nobody");

	const struct sect_thread *info = &run->threads[thread];

	if (info->kind == SECT_THREAD_TASK)
		return describe_task(run, thread);
	if (info->kind != SECT_THREAD_WORK)
		return g_strdup(info->kind == SECT_THREAD_SOFTIRQ ? "softirq" : "hardirq");

	g_autofree char *function = symtab_format(st, text_address(info->function));

	return info->ordinal ? g_strdup_printf("kworker:%s#%u", function, info->ordinal + 1)
			     : g_strconcat("kworker:", function, NULL);
}

char *describe_call(struct symtab *st, const struct run *run, uint32_t call)
{
	if (call >= run->n_calls)
		return NULL;

	const struct sect_call *info = &run->calls[call];

	if (info->nr == SECT_CALL_SOFTIRQ && info->args[0] < G_N_ELEMENTS(softirq_names)) {
		g_autofree char *callback = symtab_format(st, text_address(info->args[1]));

		return g_strjoin(" ", "softirq", softirq_names[info->args[0]],
				 info->args[1] ? callback : NULL, NULL);
	}
	if (info->nr != SECT_CALL_WORK && info->nr != SECT_CALL_HRTIMER)
		return g_strdup(call_name(info->nr));

	g_autofree char *function = symtab_format(st, text_address(info->args[0]));

	return g_strconcat(info->nr == SECT_CALL_WORK ? "work " : "hrtimer ", function, NULL);
}

const char *describe_kind(const struct sect_event *event)
{
	static const char *const names[SECT_EVENT_KINDS] = {
		[SECT_READ] = "read",         [SECT_WRITE] = "write",
		[SECT_FREE] = "free",         [SECT_LOCK] = "lock",
		[SECT_ENTER] = "enter",       [SECT_LEAVE] = "leave",
		[SECT_BLOCK] = "block",       [SECT_EXIT] = "exit",
		[SECT_ACQUIRED] = "acquired", [SECT_UNLOCK] = "unlock",
		[SECT_ALLOC] = "alloc",       [SECT_SPIN] = "spin",
		[SECT_REPORT] = "report",     [SECT_WAKE] = "wake",
		[SECT_QUEUE] = "queue",       [SECT_GRACE_PERIOD] = "grace period",
	};

	if (event_is_user_access(event))
		return "user access";
	if (event_is_section_entry(event))
		return event->size == SECT_LOCK_RCU ? "rcu_read_lock" : "preempt_disable";
	return event->kind < SECT_EVENT_KINDS && names[event->kind] ? names[event->kind] : "event";
}

// The inline chain of the @depth-th real frame of @event, or NULL past the last.
static const struct inline_chain *chain_at(struct symtab *st, const struct run *run,
					   const struct sect_event *event, size_t depth)
{
	const struct sect_stack *stack =
		event->stack < run->n_stacks ? &run->stacks[event->stack] : NULL;

	// The hook's own stack ends at the exception that a warning or an oops comes through.
	if (st && run->report && event->kind == SECT_REPORT &&
	    (event->thread == SECT_NO_THREAD || event_position(run, event) == run->failed_at))
		return report_chain_at(st, run->report, depth);
	if (!event->pc || depth > (stack ? stack->depth : 0))
		return NULL;
	return symtab_locate_call(st, text_address(depth ? stack->frames[depth - 1] : event->pc));
}

// Judged by the real function, since anything may be inlined into it.
static bool is_wrapper(const struct inline_chain *chain)
{
	return matches_any(chain->frames[chain->n_frames - 1].file, wrapper_files);
}

// The depth of the first real frame that is worth showing.
static size_t first_depth(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	const struct inline_chain *chain;
	size_t depth = 0;

	while ((chain = chain_at(st, run, event, depth)) && is_wrapper(chain))
		depth++;
	return chain ? depth : 0;
}

GArray *describe_stack(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	GArray *frames = g_array_new(false, false, sizeof(struct source_frame));
	const struct inline_chain *chain;

	for (size_t depth = first_depth(st, run, event); (chain = chain_at(st, run, event, depth));
	     depth++) {
		for (size_t i = 0; i < chain->n_frames; i++) {
			const struct source_frame *frame = &chain->frames[i];

			if (frames->len || !frame->inlined ||
			    !matches_any(frame->file, wrapper_files))
				g_array_append_vals(frames, frame, 1);
		}
	}
	return frames;
}

const struct source_frame *describe_frame(struct symtab *st, const struct run *run,
					  const struct sect_event *event)
{
	size_t first = first_depth(st, run, event);
	const struct inline_chain *chain;

	for (size_t depth = first; (chain = chain_at(st, run, event, depth)); depth++) {
		if (frame_is_helper(&chain->frames[chain->n_frames - 1]))
			continue;
		for (size_t i = 0; i < chain->n_frames; i++) {
			// An inlined function whose line was lost is better shown where it is
			// called.
			if (!frame_is_helper(&chain->frames[i]) &&
			    (chain->frames[i].line || !chain->frames[i].inlined))
				return &chain->frames[i];
		}
	}
	chain = chain_at(st, run, event, first);
	return chain ? &chain->frames[chain->n_frames - 1] : NULL;
}

char *describe_location(const struct source_frame *frame)
{
	if (!frame->file)
		return g_strdup(frame->function);
	if (!frame->line)
		return g_strdup_printf("%s (%s)", frame->function, frame->file);
	return g_strdup_printf("%s (%s:%u)", frame->function, frame->file, frame->line);
}

char *describe_place(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	const struct source_frame *frame = describe_frame(st, run, event);

	if (frame)
		return describe_location(frame);

	g_autofree char *call = describe_call(st, run, event->call);

	if (event->kind == SECT_EXIT)
		return g_strdup("its end");
	if (!call)
		return g_strdup("user space");
	if (event->kind == SECT_ENTER || event->kind == SECT_LEAVE)
		return g_strconcat(event->kind == SECT_ENTER ? "entry to " : "return from ", call,
				   NULL);
	return g_steal_pointer(&call);
}

char *describe_source(struct symtab *st, const struct source_frame *frame)
{
	const char *line = frame ? symtab_source_line(st, frame->file, frame->line) : NULL;

	return line ? g_strstrip(g_strdup(line)) : NULL;
}
