// SPDX-License-Identifier: GPL-2.0-or-later
// The container's init traces the receiver, because only there can a call's buffers be read.
#include "receiver.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/isolate.h"
#include "container.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define RECEIVER_ROOT 200000
#define CALL_NUMBERS 1024
#define MAX_BUFFER (64 << 10)
#define IFREQ_BYTES 40

struct call {
	pid_t tid;
	long nr, result;
	uint64_t args[6];
};

enum shape {
	SHAPE_PLAIN, // only the return value
	SHAPE_IGNORED, // thread set-up, whose number of calls depends on timing
	SHAPE_MACHINE, // gives figures of the whole machine
	SHAPE_FIXED, // fills @bytes at argument @arg
	SHAPE_RETURNED, // fills as many bytes as it returns, and @bytes more
	SHAPE_LENGTH, // fills as many as the next argument points to
	SHAPE_IOCTL,
	SHAPE_STREAM, // as SHAPE_RETURNED, through a descriptor
	SHAPE_VECTOR, // likewise, with an iovec
	SHAPE_MESSAGE, // likewise, with a msghdr
};

static const struct {
	uint8_t shape, arg;
	uint16_t bytes;
} shapes[CALL_NUMBERS] = {
	[SYS_read] = { SHAPE_STREAM, 1 },
	[SYS_pread64] = { SHAPE_STREAM, 1 },
	[SYS_recvfrom] = { SHAPE_STREAM, 1 },
	[SYS_getdents] = { SHAPE_STREAM, 1 },
	[SYS_getdents64] = { SHAPE_STREAM, 1 },
	[SYS_readv] = { SHAPE_VECTOR, 1 },
	[SYS_preadv] = { SHAPE_VECTOR, 1 },
	[SYS_preadv2] = { SHAPE_VECTOR, 1 },
	[SYS_recvmsg] = { SHAPE_MESSAGE, 1 },
	[SYS_ioctl] = { SHAPE_IOCTL, 2 },
	[SYS_getsockopt] = { SHAPE_LENGTH, 3 },
	[SYS_getsockname] = { SHAPE_LENGTH, 1 },
	[SYS_getpeername] = { SHAPE_LENGTH, 1 },
	[SYS_readlink] = { SHAPE_RETURNED, 1 },
	[SYS_readlinkat] = { SHAPE_RETURNED, 2 },
	[SYS_getxattr] = { SHAPE_RETURNED, 2 },
	[SYS_listxattr] = { SHAPE_RETURNED, 1 },
	[SYS_keyctl] = { SHAPE_RETURNED, 2 },
	[SYS_mq_timedreceive] = { SHAPE_RETURNED, 1 },
	[SYS_msgrcv] = { SHAPE_RETURNED, 1, sizeof(long) },
	[SYS_uname] = { SHAPE_FIXED, 0, 390 },
	[SYS_stat] = { SHAPE_FIXED, 1, 144 },
	[SYS_lstat] = { SHAPE_FIXED, 1, 144 },
	[SYS_fstat] = { SHAPE_FIXED, 1, 144 },
	[SYS_newfstatat] = { SHAPE_FIXED, 2, 144 },
	[SYS_statx] = { SHAPE_FIXED, 4, 256 },
	[SYS_fcntl] = { SHAPE_FIXED, 2, 32 },
	[SYS_msgctl] = { SHAPE_FIXED, 2, 120 },
	[SYS_semctl] = { SHAPE_FIXED, 3, 104 },
	[SYS_shmctl] = { SHAPE_FIXED, 2, 112 },
	[SYS_mq_getsetattr] = { SHAPE_FIXED, 2, 32 },
	[SYS_prlimit64] = { SHAPE_FIXED, 3, 16 },
	[SYS_sysinfo] = { SHAPE_MACHINE },
	[SYS_statfs] = { SHAPE_MACHINE },
	[SYS_fstatfs] = { SHAPE_MACHINE },
	[SYS_times] = { SHAPE_MACHINE },
	[SYS_getrusage] = { SHAPE_MACHINE },
	[SYS_brk] = { SHAPE_IGNORED },
	[SYS_futex] = { SHAPE_IGNORED },
	[SYS_nanosleep] = { SHAPE_IGNORED },
	[SYS_clock_nanosleep] = { SHAPE_IGNORED },
	[SYS_clock_gettime] = { SHAPE_IGNORED },
	[SYS_sched_yield] = { SHAPE_IGNORED },
	[SYS_wait4] = { SHAPE_IGNORED },
};

// No namespace divides these, and none is meant to.
static const char *const machine_files[] = {
	"/proc/buddyinfo",
	"/proc/diskstats",
	"/proc/interrupts",
	"/proc/loadavg",
	"/proc/meminfo",
	"/proc/pagetypeinfo",
	"/proc/pressure/*",
	"/proc/schedstat",
	"/proc/slabinfo",
	"/proc/softirqs",
	"/proc/stat",
	"/proc/timer_list",
	"/proc/uptime",
	"/proc/vmallocinfo",
	"/proc/vmstat",
	"/proc/zoneinfo",
	"/proc/sys/fs/dentry-state",
	"/proc/sys/fs/file-nr",
	"/proc/sys/fs/inode-*",
	"/proc/sys/kernel/random/*",
	"/sys/devices/system/*",
	"/sys/kernel/slab/*",
	"/dev/*random",
};

static struct round *seen;
static volatile sig_atomic_t out_of_time;

const struct result *round_find(const struct round *round, const char *name, int nr)
{
	for (int i = 0; i < round->n_results; i++)
		if (round->results[i].nr == nr && strcmp(round->results[i].name, name) == 0)
			return &round->results[i];
	return NULL;
}

static struct result *result_for(const char *name, int nr, int fd)
{
	struct result *result = (struct result *)round_find(seen, name, nr);

	if (result)
		return result;
	seen->full |= seen->n_results == MAX_RESULTS;
	result = &seen->results[seen->n_results == MAX_RESULTS ? MAX_RESULTS - 1
							       : seen->n_results++];
	snprintf(result->name, sizeof(result->name), "%s", name);
	result->nr = nr;
	result->fd = fd;
	return result;
}

static void __attribute__((format(printf, 2, 3))) append(struct result *result, const char *fmt,
							 ...)
{
	size_t room = RESULT_BYTES - result->length;
	va_list ap;

	va_start(ap, fmt);
	size_t length = vsnprintf(result->text + result->length, room, fmt, ap);
	va_end(ap);
	seen->full |= length >= room;
	result->length += length < room ? length : room - 1;
}

static size_t peek(pid_t tid, uint64_t address, void *data, size_t bytes)
{
	struct iovec local = { data, bytes }, remote = { (void *)address, bytes };
	ssize_t n = address && bytes ? process_vm_readv(tid, &local, 1, &remote, 1, 0) : 0;

	if (n < 0 && errno != EFAULT && errno != ESRCH)
		give_up("reading the receiver's memory");
	return n < 0 ? 0 : n;
}

// Text stays text. Other bytes become words of hex, so that a varying field masks only itself.
static void append_memory(struct result *result, pid_t tid, uint64_t address, size_t bytes)
{
	static unsigned char data[MAX_BUFFER];
	size_t n = peek(tid, address, data, bytes < MAX_BUFFER ? bytes : MAX_BUFFER);
	bool is_text = true;

	seen->full |= n == MAX_BUFFER && bytes > n;
	for (size_t i = 0; i < n; i++)
		is_text &= isprint(data[i]) || isspace(data[i]) || data[i] > 127;
	if (is_text) {
		append(result, "%.*s", (int)n, data);
		return;
	}
	for (size_t i = 0; i < n; i++)
		append(result, "%s%02x", i % 32 == 0 ? "\n" : i % 4 == 0 ? " " : "", data[i]);
	append(result, "\n");
}

static void append_vector(struct result *result, const struct call *call, uint64_t vector)
{
	struct iovec part;

	for (size_t left = call->result; left && peek(call->tid, vector, &part, sizeof(part));
	     vector += sizeof(part)) {
		size_t bytes = part.iov_len < left ? part.iov_len : left;

		append_memory(result, call->tid, (uint64_t)part.iov_base, bytes);
		left -= bytes;
	}
}

static void append_stream(struct result *result, const struct call *call, enum shape shape)
{
	struct msghdr message;

	if (call->result < 0)
		append(result, " (%s)\n", strerror(-call->result));
	else if (shape == SHAPE_STREAM)
		append_memory(result, call->tid, call->args[1], call->result);
	else if (shape == SHAPE_VECTOR)
		append_vector(result, call, call->args[1]);
	else if (peek(call->tid, call->args[1], &message, sizeof(message)))
		append_vector(result, call, (uint64_t)message.msg_iov);
}

// A name for the file that holds no pid and no inode number.
static void name_descriptor(const struct call *call, char *name, size_t size)
{
	char link[64], path[256] = "";
	int end = 0;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", call->tid, (int)call->args[0]);
	if (readlink(link, path, sizeof(path) - 1) < 0 || path[0] != '/') {
		snprintf(name, size, "descriptor %d", (int)call->args[0]);
		return;
	}
	sscanf(path, "/proc/%*[0-9]/%n", &end);
	snprintf(name, size, "%s%.*s",
		 !end                                  ? ""
		 : strncmp(path + end, "net/", 4) == 0 ? "/proc/"
						       : "/proc/self/",
		 (int)size - 12, path + end);
}

static void note_read(const struct call *call)
{
	char name[sizeof(seen->results->name)];

	name_descriptor(call, name, sizeof(name));
	for (size_t i = 0; i < COUNT(machine_files); i++) {
		if (fnmatch(machine_files[i], name, 0) == 0) {
			seen->saw_machine = true;
			return;
		}
	}
	append_stream(result_for(name, call->nr, call->args[0]), call, shapes[call->nr].shape);
}

static size_t bytes_filled(const struct call *call)
{
	unsigned request = call->args[1], length = 0;

	switch (shapes[call->nr].shape) {
	case SHAPE_FIXED:
		return shapes[call->nr].bytes;
	case SHAPE_RETURNED:
		// keyctl returns serial numbers too.
		return call->result > MAX_BUFFER ? 0 : call->result + shapes[call->nr].bytes;
	case SHAPE_LENGTH:
		peek(call->tid, call->args[shapes[call->nr].arg + 1], &length, sizeof(length));
		return length;
	case SHAPE_IOCTL:
		if (_IOC_DIR(request))
			return _IOC_DIR(request) & _IOC_READ ? _IOC_SIZE(request) : 0;
		// The older requests do not say how much they fill.
		return request >> 8 == SIOCGIFNAME >> 8 ? IFREQ_BYTES : sizeof(int);
	default:
		return 0;
	}
}

static void note_value(const struct call *call)
{
	static unsigned occurrences[CALL_NUMBERS];
	char name[32];

	snprintf(name, sizeof(name), "number %u", ++occurrences[call->nr]);

	struct result *result = result_for(name, call->nr, -1);

	if (call->result < 0) {
		append(result, "%s", strerror(-call->result));
		return;
	}
	append(result, "%ld ", call->result);
	append_memory(result, call->tid, call->args[shapes[call->nr].arg], bytes_filled(call));
}

static void note_call(pid_t tid)
{
	struct user_regs_struct regs;

	// On entry to a call, its result reads as ENOSYS.
	if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) || regs.orig_rax >= CALL_NUMBERS ||
	    (long)regs.rax == -ENOSYS)
		return;

	const struct call call = { tid,
				   regs.orig_rax,
				   regs.rax,
				   { regs.rdi, regs.rsi, regs.rdx, regs.r10, regs.r8, regs.r9 } };
	enum shape shape = shapes[call.nr].shape;
	bool writes = call.nr == SYS_write || call.nr == SYS_writev;

	if (writes && (call.args[0] == STDOUT_FILENO || call.args[0] == STDERR_FILENO))
		append_stream(result_for(RESULT_OUTPUT, -1, -1), &call,
			      call.nr == SYS_write ? SHAPE_STREAM : SHAPE_VECTOR);
	else if (shape == SHAPE_MACHINE)
		seen->saw_machine = true;
	else if (shape >= SHAPE_STREAM)
		note_read(&call);
	else if (shape != SHAPE_IGNORED)
		note_value(&call);
}

static void resume(pid_t tid, int status)
{
	long signal = WSTOPSIG(status);

	if (signal == (SIGTRAP | 0x80))
		note_call(tid);
	// A new thread starts with a SIGSTOP that is the tracer's, not its own.
	if (signal == (SIGTRAP | 0x80) || status >> 16 || signal == SIGSTOP)
		signal = 0;
	ptrace(PTRACE_SYSCALL, tid, NULL, signal);
}

static void on_alarm(int signal)
{
	out_of_time = true;
}

static void supervise(pid_t program, int channel, void *context)
{
	// It repeats, in case the first one comes just before the wait.
	const struct itimerval limit = { { 0, 100000 }, { SECT_ISOLATE_RECEIVER_MS / 1000 } };
	int status;

	seen = context;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &limit, NULL);
	ptrace(PTRACE_SETOPTIONS, program, NULL,
	       PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
		       PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC);
	ptrace(PTRACE_SYSCALL, program, NULL, NULL);
	while (!out_of_time) {
		pid_t tid = waitpid(-1, &status, __WALL);

		if (tid > 0 && WIFSTOPPED(status))
			resume(tid, status);
		else if (tid == program)
			break;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	kill(-1, SIGKILL);

	struct result *end = result_for(RESULT_END, -1, -1);

	if (out_of_time)
		append(end, "did not end within %d ms", SECT_ISOLATE_RECEIVER_MS);
	else if (WIFSIGNALED(status))
		append(end, "was killed by signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status))
		append(end, "exited with status %d", WEXITSTATUS(status));
	channel_tell(channel);
}

const struct round *receiver_run(char **args, int n_args)
{
	// Only the pages that are written to ever exist.
	struct round *round = mmap(NULL, sizeof(*round), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (round == MAP_FAILED)
		give_up("mmap");
	channel_await(container_start(&(struct container){ SECT_ISOLATE_RECEIVER, RECEIVER_ROOT,
							   args, n_args, supervise, round }));
	return round;
}
