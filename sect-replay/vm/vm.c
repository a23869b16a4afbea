// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "util/file.h"
#include "vm/identity.h"
#include "vm/stream.h"

#define MAX_STREAM_BYTES (256 << 20)
#define FILE_URI_VERSION 802
#define MESSAGE_BYTES 4096
#define ICOUNT "shift=0,sleep=off"

// Files reach QEMU as descriptors, so that no path needs quoting in its options.
enum qemu_fd {
	FD_SHM = 3,
	FD_DOORBELL,
	FD_RAM,
	FD_DEVICES,
	FD_MONITOR
};

struct vm {
	const struct vm_identity *identity;
	struct proc *qemu;
	struct qmp *monitor;
	struct sect_shm *shm;
	int shm_fd, doorbell, messages;
	int devices; // the stream that QEMU loads, or else the one that it will save
	bool restored;
};

static void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define scoped_fd __attribute__((cleanup(close_fd))) int

void vm_destroy(struct vm *vm)
{
	if (!vm)
		return;
	proc_destroy(vm->qemu);
	qmp_close(vm->monitor);
	if (vm->shm != MAP_FAILED)
		munmap(vm->shm, SECT_SHM_BYTES);
	close_fd(&vm->shm_fd);
	close_fd(&vm->doorbell);
	close_fd(&vm->messages);
	close_fd(&vm->devices);
	g_free(vm);
}

struct sr_error *vm_create(struct vm **ret)
{
	g_autoptr(vm) new = g_new(struct vm, 1);

	*new = (struct vm){
		.shm = MAP_FAILED,
		.shm_fd = memfd_create("sect-window", MFD_CLOEXEC),
		.doorbell = -1,
		.devices = -1,
		.messages = memfd_create("sect-messages", MFD_CLOEXEC),
	};
	if (new->shm_fd >= 0 && new->messages >= 0 && !ftruncate(new->shm_fd, SECT_SHM_BYTES))
		new->shm = mmap(NULL, SECT_SHM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
				new->shm_fd, 0);
	if (new->shm == MAP_FAILED)
		return sr_error_errno("cannot make memory to share with the guest");
	new->shm->stop_at = UINT32_MAX;
	*ret = g_steal_pointer(&new);
	return NULL;
}

struct sect_shm *vm_shm(struct vm *vm)
{
	return vm->shm;
}

G_GNUC_PRINTF(3, 4)
static void add_option(GStrvBuilder *argv, const char *name, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	g_autofree char *value = g_strdup_vprintf(fmt, ap);
	va_end(ap);
	g_strv_builder_add_many(argv, name, value, NULL);
}

// QEMU's main thread skips a halted guest's idle time. If it looks before the CPU's thread has
// added up its instructions, it skips too far by their number. Under QEMU's recorder a lock keeps
// the two apart, so every guest records, if only to nowhere. A booting one cannot: the recorder's
// state would end up in the snapshot.
static void add_clock(GStrvBuilder *argv, const struct vm_opts *opts)
{
	if (opts->devices)
		add_option(argv, "-icount", ICOUNT ",%s",
			   opts->recorder ?: "rr=record,rrfile=/dev/null");
	else
		add_option(argv, "-icount", ICOUNT);
}

static void add_machine(GStrvBuilder *argv, const char *type, const struct vm_opts *opts)
{
	g_strv_builder_add_many(argv, VM_QEMU, "-nodefaults", "-no-user-config", "-display", "none",
				"-no-reboot", "-smp", "1", "-seed", "1", NULL);
	add_option(argv, "-machine", "%s,memory-backend=ram,hpet=off,smm=off,vmport=off", type);
	add_option(argv, "-cpu", "qemu64,+rdrand,+arat,+ssse3,+sse4.1,+sse4.2,+popcnt,-svm");
	add_option(argv, "-accel", opts->kvm ? "kvm" : "tcg");
	if (!opts->kvm)
		add_clock(argv, opts);
	add_option(argv, "-rtc", "base=2026-01-01T00:00:00,clock=vm");
	add_option(argv, "-m", "%uM,slots=1,maxmem=128G", opts->memory_mib);
	add_option(argv, "-object",
		   "memory-backend-file,id=ram,size=%uM,mem-path=/proc/self/fd/%d,share=%s",
		   opts->memory_mib, FD_RAM, opts->devices && !opts->writes_ram ? "off" : "on");
	add_option(argv, "-object",
		   "memory-backend-file,id=window,size=%llu,mem-path=/proc/self/fd/%d,share=on",
		   SECT_SHM_BYTES, FD_SHM);
	add_option(argv, "-device", "pc-dimm,memdev=window,addr=%#llx", SECT_SHM_ADDRESS);
	add_option(argv, "-chardev", "socket,id=doorbell,fd=%d", FD_DOORBELL);
	add_option(argv, "-device", "isa-debugcon,chardev=doorbell,iobase=%#x", SECT_DOORBELL_PORT);
	add_option(argv, "-device", "pvpanic,ioport=%#x", SECT_PAUSE_PORT);
	add_option(argv, "-action", "panic=pause");
	add_option(argv, "-serial", opts->devices ? "null" : "file:/proc/self/fd/2");
	add_option(argv, "-chardev", "socket,id=monitor,fd=%d", FD_MONITOR);
	add_option(argv, "-mon", "chardev=monitor,mode=control");
}

static char **command_line(const struct vm *vm, const struct vm_opts *opts)
{
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

	add_machine(argv, vm->identity->machine_type, opts);
	if (opts->devices)
		add_option(argv, "-incoming", "defer");
	else
		g_strv_builder_add_many(argv, "-kernel", opts->image, "-initrd", opts->initrd,
					"-append", opts->cmdline, NULL);
	if (opts->more_args)
		g_strv_builder_addv(argv, (const char **)opts->more_args);
	return g_strv_builder_end(argv);
}

// QEMU 8.2 brought file: URIs, and later versions refuse an fd: URI that leads to a file.
static bool has_file_uris(const struct vm *vm)
{
	return vm->identity->qemu_version >= FILE_URI_VERSION;
}

static char *devices_uri(const struct vm *vm)
{
	return g_strdup_printf(has_file_uris(vm) ? "file:/proc/self/fd/%d" : "fd:%d", FD_DEVICES);
}

static struct sr_error *connect_monitor(struct vm *vm, bool restore, int *ret)
{
	g_autofree char *uri = devices_uri(vm);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sr_error_errno("cannot make a socket for QEMU");
	*ret = ends[1];
	SR_TRY(qmp_open(ends[0], &vm->monitor));
	// Memory stays in its files, and out of the stream.
	SR_TRY(qmp_post(vm->monitor, "migrate-set-capabilities",
			json_pack("{s:[{s:s, s:b}]}", "capabilities", "capability",
				  "x-ignore-shared", "state", true)));
	return restore ? qmp_post(vm->monitor, "migrate-incoming", json_pack("{s:s}", "uri", uri))
		       : NULL;
}

struct qmp *vm_monitor(struct vm *vm)
{
	return vm->monitor;
}

struct sr_error *vm_start(struct vm *vm, const struct vm_opts *opts)
{
	scoped_fd ram = open(opts->ram, O_RDWR | O_CLOEXEC);
	scoped_fd monitor_end = -1;
	int ends[2], least = 1;

	if (ram < 0)
		return sr_error_errno("cannot open %s", opts->ram);
	vm->devices = opts->devices ? open(opts->devices, O_RDONLY | O_CLOEXEC)
				    : memfd_create("sect-devices", MFD_CLOEXEC);
	if (vm->devices < 0)
		return sr_error_errno("cannot open %s", opts->devices ?: "a file in memory");
	vm->restored = opts->devices;
	SR_TRY(vm_identity(&vm->identity));
	SR_TRY(connect_monitor(vm, opts->devices, &monitor_end));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sr_error_errno("cannot make a socket for the guest");

	scoped_fd guest_end = ends[1];
	const struct proc_fd ours[] = {
		{ vm->messages, STDERR_FILENO }, { vm->shm_fd, FD_SHM },
		{ guest_end, FD_DOORBELL },      { ram, FD_RAM },
		{ vm->devices, FD_DEVICES },     { monitor_end, FD_MONITOR },
	};
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(struct proc_fd));
	g_auto(GStrv) argv = command_line(vm, opts);

	vm->doorbell = ends[0];
	setsockopt(guest_end, SOL_SOCKET, SO_SNDBUF, &least, sizeof(least));
	g_array_append_vals(fds, ours, G_N_ELEMENTS(ours));
	g_array_append_vals(fds, opts->more_fds, opts->n_more_fds);
	return proc_spawn(&(struct proc_opts){ .argv = (const char *const *)argv,
					       .package = VM_QEMU_PACKAGE,
					       .fds = (struct proc_fd *)(void *)fds->data,
					       .n_fds = fds->len },
			  &vm->qemu);
}

static struct sr_error *read_stream(int fd, GByteArray **ret)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	GBytes *bytes = NULL;

	SR_TRY(file_read(path, MAX_STREAM_BYTES, &bytes));
	*ret = g_bytes_unref_to_array(bytes);
	return NULL;
}

static struct sr_error *save_booted(struct vm *vm, GByteArray **ret, bool *understood)
{
	g_autofree char *uri = has_file_uris(vm) ? devices_uri(vm) : g_strdup("fd:devices");

	// An outgoing fd: URI takes a name, and no number.
	if (!has_file_uris(vm))
		SR_TRY(qmp_pass_fd(vm->monitor, "devices", vm->devices));
	SR_TRY(qmp_execute(vm->monitor, "migrate", json_pack("{s:s}", "uri", uri), NULL));
	SR_TRY(qmp_await_status(vm->monitor, "query-migrate", "completed"));
	SR_TRY(read_stream(vm->devices, ret));
	*understood = stream_mark_running((*ret)->data, (*ret)->len);
	return NULL;
}

// A guest under QEMU's recorder cannot migrate. Xen's command saves the devices alone, and works
// for any guest. The ROMs come from the stream that this one was restored from.
static struct sr_error *save_restored(struct vm *vm, GByteArray **ret, bool *understood)
{
	scoped_fd saved = memfd_create("sect-devices", MFD_CLOEXEC);
	g_autoptr(GByteArray) devices = NULL;

	if (saved < 0)
		return sr_error_errno("cannot make a file in memory");

	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), saved);

	SR_TRY(qmp_execute(vm->monitor, "xen-save-devices-state",
			   json_pack("{s:s}", "filename", path), NULL));
	SR_TRY(read_stream(saved, &devices));
	SR_TRY(read_stream(vm->devices, ret));
	*understood = stream_replace_devices(*ret, devices);
	return NULL;
}

struct sr_error *vm_save_devices(struct vm *vm, const char *path)
{
	g_autoptr(GByteArray) stream = NULL;
	bool understood = false;

	SR_TRY(qmp_await_status(vm->monitor, "query-status", STREAM_PAUSED_STATE));
	SR_TRY((vm->restored ? save_restored : save_booted)(vm, &stream, &understood));
	if (!understood || !stream_rebase_clock(stream->data, stream->len))
		return sr_error_new(SR_ERR_SYSTEM,
				    "this QEMU saves guests in a form that we do not know");
	return file_write(path, stream->data, stream->len);
}

void vm_release(struct vm *vm)
{
	struct pollfd doorbell = { .fd = vm->doorbell, .events = POLLIN };
	char bytes[SECT_DOORBELL_BYTES];
	ssize_t n = 1;

	// A program that writes to the port itself may stop short of a whole ring.
	for (size_t left = sizeof(bytes); left && n > 0 && poll(&doorbell, 1, 1000) > 0; left -= n)
		n = read(vm->doorbell, bytes, left);
}

enum vm_state vm_poll(struct vm *vm, int timeout_ms)
{
	struct pollfd doorbell = { .fd = vm->doorbell, .events = POLLIN };

	if (poll(&doorbell, 1, timeout_ms) <= 0)
		return VM_RUNNING;
	if (doorbell.revents & (POLLHUP | POLLERR))
		return VM_GONE;
	if ((uint32_t)g_atomic_int_get(&vm->shm->status.number) == vm->shm->job.number)
		return VM_RANG;

	char stray;

	return read(vm->doorbell, &stray, 1) == 0 ? VM_GONE : VM_RUNNING;
}

double vm_cpu_seconds(struct vm *vm)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (!clock_getcpuclockid(proc_pid(vm->qemu), &clock))
		clock_gettime(clock, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

int vm_exit_status(struct vm *vm)
{
	int status = -1;

	sr_error_free(proc_wait(vm->qemu, &status));
	return status;
}

static char *copy_bytes(const char *bytes, size_t length)
{
	char *text = g_malloc(length + 1);

	memcpy(text, bytes, length);
	for (char *nul = text; (nul = memchr(nul, '\0', text + length - nul));)
		*nul = '?';
	text[length] = '\0';
	return text;
}

char *vm_messages(struct vm *vm)
{
	char bytes[MESSAGE_BYTES];
	off_t size = lseek(vm->messages, 0, SEEK_END);
	ssize_t n = pread(vm->messages, bytes, sizeof(bytes), MAX(size - MESSAGE_BYTES, 0));

	return g_strchomp(g_strdelimit(copy_bytes(bytes, MAX(n, 0)), "\r", ' '));
}

char *vm_copy_text(const struct sect_text *text)
{
	uint32_t length = g_atomic_int_get(&text->length);

	return copy_bytes(text->bytes, MIN(length, sizeof(text->bytes)));
}
