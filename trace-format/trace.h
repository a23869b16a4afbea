// SPDX-License-Identifier: GPL-2.0-or-later
// A trace in memory, and its bytes. SPEC.md defines the format; nothing here touches a file.
//
// A trace is data from a stranger. Decoding bounds every size and count, and checks every number
// that has a range, but a string may hold any byte except NUL: escape it before you show it.
// Strings belong to the trace (see trace_intern()). One that is not known is NULL.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <glib.h>

#define TRACE_VERSION 1
#define TRACE_MAX_BYTES (1u << 30) // of a file, and of all its chunks once decompressed
#define TRACE_MAX_SWITCHES 32768
#define TRACE_MAX_NAME 4096 // bytes in any string but a report or a detail
#define TRACE_MAX_MEMORY_MIB 65536
#define TRACE_STACK_DEPTH 4

enum trace_point {
	TRACE_READ,
	TRACE_WRITE,
	TRACE_FREE,
	TRACE_LOCK,
	TRACE_ENTER,
	TRACE_LEAVE,
	TRACE_BLOCK,
	TRACE_EXIT,
	TRACE_SPIN,
	TRACE_POINTS,
};

/** "read", "write" and so on. */
const char *trace_point_name(enum trace_point point);

/** A place in a run, in terms that outlast a kernel build. */
struct trace_anchor {
	const char *thread; // "main", "thread 1.2", "kworker:FUNCTION"; NULL if there is no anchor
	const char *call; // "keyctl", "work FUNCTION"
	uint32_t occurrence; // earlier calls of that name by that thread
	enum trace_point point;
	uint32_t size; // of an access; the mode of a lock
	const char *function; // the innermost that is no generic helper, inlined or not
	const char *helper; // the helper that @function called to get here, such as "test_bit"
	const char *field; // "struct key.flags"
	const char *text; // the source line
	const char *callers[TRACE_STACK_DEPTH]; // of @function, innermost first, inlined or not
	uint32_t nth; // earlier points in this call that agree in all of the above
	const char *file;
	uint32_t line; // only breaks ties
};

/** One decision of the schedule. */
struct trace_switch {
	// The rule, which holds on the recorded build alone.
	uint64_t key, to;
	uint32_t hold_ms;
	uint32_t position; // in the job's list of rules; each occurs once

	struct trace_anchor at; // none if the run never came to @key
	const char *next; // the thread that ran next; the one that @to names, if that is not 0
	bool preemption;
};

enum trace_program_kind {
	TRACE_PROGRAM_C,
	TRACE_PROGRAM_BINARY,
	TRACE_PROGRAM_SYZ,
	TRACE_PROGRAM_SCRIPT,
	TRACE_PROGRAM_KINDS,
};

enum trace_file_type {
	TRACE_FILE,
	TRACE_DIRECTORY,
	TRACE_SYMLINK,
	TRACE_DISK,
	TRACE_FILE_TYPES,
};

struct trace_file {
	const char *path; // in the guest; absolute
	enum trace_file_type type;
	uint32_t mode;
	GBytes *data; // NULL if it was too large to keep, and then:
	uint64_t size;
	const char *sha256;
	const char *origin; // the recorder's name for it. For messages: never open it.
};

struct trace_program {
	enum trace_program_kind kind;
	const char *name; // never NULL, and holds no slash
	GBytes *source; // as given; NULL if that was @binary
	GBytes *binary; // never NULL
	GPtrArray *args; // const char *, after argv[0]
	GArray *files; // struct trace_file
	const char *cmdline;
	uint32_t memory_mib;
};

/** Which part of the program a run covers; see SPEC.md. */
struct trace_scope {
	uint64_t loops[2], spawner;
	uint32_t copies, first_iteration, flags, max_calls, max_ms, linger_ms;
};

struct trace_patch {
	const char *name; // never NULL
	GBytes *text; // never NULL
};

struct trace_kernel {
	// Identity.
	const char *id; // in the recorder's cache
	const char *version, *commit, *compiler, *build_id, *hook;
	GBytes *full_config; // the .config that came of the recipe, or NULL
	// Recipe. Building it runs a stranger's code, so it needs the user's consent.
	const char *source; // the name of the recorder's tree or tarball; NULL for the default
	const char *source_commit; // built in place of the files that were checked out
	const char *source_digest;
	GBytes *config; // what the user gave, or NULL
	GArray *patches; // struct trace_patch, in order
	GArray *module_files; // struct trace_patch, each named "FOLDER/FILE"
};

/** The rest of what an exact replay depends on. */
struct trace_machine {
	const char *tool; // the version of the recorder
	const char *executor; // a hash
	const char *qemu, *machine;
};

enum trace_flags {
	TRACE_CANONICAL = 1 << 0, // the run started from the snapshot, so @hash can repeat
	TRACE_DATA_RACE = 1 << 1, // the failure is a data race as such, and the kernel said nothing
	TRACE_INCONCLUSIVE = 1 << 2, // no failure, and yet not clean; @detail says why
};

struct trace_outcome {
	uint32_t flags;
	uint64_t hash, n_events;
	const char *title; // NULL if the run did not fail
	GPtrArray *alternates; // const char *
	const char *report; // the kernel's, with files and lines
	const char *detail;
};

typedef struct trace {
	struct trace_program program;
	struct trace_scope scope;
	struct trace_kernel kernel;
	struct trace_machine machine;
	const char *policy; // that found the schedule: "conflict", "pct" and so on
	uint64_t seed;
	GArray *switches; // struct trace_switch, in the order in which they happened
	struct trace_outcome outcome;
	// The racing accesses in the order in which they happened, or no anchors if none are known.
	struct trace_anchor race[2];
	bool race_confirmed;

	size_t schedule_bytes; // what the schedule took in the file that this was decoded from
	GStringChunk *strings;
} trace;

/** A trace with empty arrays. It owns each GBytes that is put into it. */
struct trace *trace_new(void);
void trace_free(struct trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace, trace_free)

/** A copy of @text that lives as long as @trace. NULL stays NULL. */
const char *trace_intern(struct trace *trace, const char *text);
/** As trace_intern(), of the last part of @path: the recorder's folders are no one's business. */
const char *trace_intern_base_name(struct trace *trace, const char *path);
unsigned trace_preemptions(const struct trace *trace);

#define TRACE_ERROR trace_error_quark()
GQuark trace_error_quark(void);

/** The same trace gives the same bytes. Fails if the trace breaks a limit of the format. */
GBytes *trace_encode(const struct trace *trace, GError **error);
/** The error says what is wrong, and at which byte. */
struct trace *trace_decode(const void *data, size_t len, GError **error);
