// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/boot.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "kbuild/cmdline.h"
#include "report/report.h"
#include "run/binary.h"
#include "run/wire.h"
#include "util/assets.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"
#include "vm/identity.h"
#include "vm/vm.h"

#define SLOWDOWN 15 // the most for which the kernel's APIC timer arithmetic does not overflow
#define SILENT_CPU_SECONDS 120 // a large config boots for minutes, but not in silence
#define BOOT_CPU_SECONDS 1800
#define BOOT_TOUCHES_MIB 160 // and KASAN's shadow, an eighth of the memory
#define LARGE_IMAGE_MIB 64
#define MEMORY_A_LARGE_IMAGE_MIB 256
#define LAYOUT 3 // of a snapshot's files; raise it to have cached ones made again
#define TAIL_LINES 15
#define MAX_CMDLINE_BYTES 1500 // the kernel takes 2048, with ours

// The guest stops at its first report: a kernel that has reported anything is tainted. Stall
// warnings are off because parking a thread is what would cause them. With ACPI, a kernel
// would take the shared memory for hot-plugged memory. The syslog format is for
// wire_read_console().
#define CMDLINE                                                                              \
	"console=sect earlycon=uart8250,io,0x3f8 ignore_loglevel printk.time=0 sect.window " \
	"%s tsc=reliable no_timer_check pty.legacy_count=0 panic=-1 panic_on_warn=1 "        \
	"oops=panic kasan.fault=panic rcupdate.rcu_cpu_stall_suppress=1 nowatchdog "         \
	"acpi=off workqueue.watchdog_thresh=0 console_msg_format=syslog "                    \
	"deferred_probe_timeout=0 "                                                          \
	"sect.slowdown=%u tsc_early_khz=%u %s"
// The second CPU cannot calibrate its delay loop, since the first does not run meanwhile. A timer
// stays on the CPU that armed it, whichever is busy.
#define TWO_CPUS "nr_cpus=2 sect.two_cpus irqaffinity=0 lpj=%u sysctl.kernel.timer_migration=0"

// An entry of a "newc" archive. Its times are 0, as they would change the boot's instructions.
static void append_cpio(GString *archive, const char *name, mode_t mode, const char *data,
			size_t size)
{
	g_string_append_printf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", 1, mode,
			       0, 1, 0, size, 0, strlen(name) + 1, 0, name);
	g_string_append_len(archive, "\0\0\0", 4 - (gssize)(archive->len % 4));
	g_string_append_len(archive, data, (gssize)size);
	g_string_append_len(archive, "\0\0\0", (gssize)(-archive->len % 4));
}

static struct sr_error *write_initrd(const char *path)
{
	const struct asset *init = asset_get("guest/init");
	g_autoptr(GString) archive = g_string_new(NULL);

	append_cpio(archive, "init", S_IFREG | 0755, init->data, init->size);
	append_cpio(archive, "TRAILER!!!", 0, "", 0);
	return file_write(path, archive->str, archive->len);
}

static const char *last_lines(const char *text)
{
	const char *start = text + strlen(text);

	for (int lines = 0; start > text && lines <= TAIL_LINES;)
		lines += *--start == '\n';
	return start == text ? text : start + 1;
}

static struct sr_error *boot_failure(struct vm *vm, const char *what)
{
	const struct sect_shm *shm = vm_shm(vm);
	g_autofree char *console = wire_read_console(shm);
	g_autofree char *output = vm_copy_text(&shm->output);
	g_autofree char *detail = g_strndup(shm->status.detail, sizeof(shm->status.detail));
	g_autofree char *messages = vm_messages(vm);
	g_autoptr(report) crash = NULL;

	report_parse(console, strlen(console), &crash);
	if (crash && strstr(crash->title, "deadlocked on memory"))
		return sr_error_new(
			SR_ERR_INCONCLUSIVE,
			"the kernel runs out of memory while it boots; give it more with --memory");
	return sr_error_new(SR_ERR_INCONCLUSIVE, "the kernel does not boot: %s\n%s",
			    *detail ? detail
			    : crash ? crash->title
				    : what,
			    last_lines(g_strchomp(*output    ? output
						  : *console ? console
							     : messages)));
}

static struct sr_error *await_boot(struct vm *vm)
{
	uint32_t printed = 0;
	double printed_at_s = 0;

	while (!g_atomic_int_get(&vm_shm(vm)->status.booted)) {
		enum vm_state state = vm_poll(vm, 20);

		SR_TRY(interrupt_check());
		if (state == VM_GONE && vm_exit_status(vm) == 128 + SIGKILL)
			return sr_error_new(SR_ERR_SYSTEM,
					    "QEMU was killed while the kernel booted");
		if (state != VM_RUNNING)
			return boot_failure(vm, "it stopped");
		if (printed != vm_shm(vm)->console.length) {
			printed = vm_shm(vm)->console.length;
			printed_at_s = vm_cpu_seconds(vm);
		}
		if (vm_cpu_seconds(vm) > MIN(printed_at_s + SILENT_CPU_SECONDS, BOOT_CPU_SECONDS))
			return boot_failure(vm, "it hangs");
		term_progress("booting the kernel for the first time");
	}
	return NULL;
}

// QEMU would die of SIGBUS if the disk filled up under the mapped file.
static struct sr_error *make_ram_file(const struct snapshot *snapshot)
{
	uint64_t needed_mib = BOOT_TOUCHES_MIB + snapshot->memory_mib / 6;
	struct statvfs disk;

	if (!statvfs(snapshot->dir, &disk) && disk.f_bavail * disk.f_frsize >> 20 < needed_mib)
		return sr_error_new(SR_ERR_SYSTEM,
				    "no space left for the guest's snapshot: %s needs %" PRIu64
				    " MiB",
				    snapshot->dir, needed_mib);
	SR_TRY(file_write(snapshot->ram, "", 0));
	if (truncate(snapshot->ram, (off_t)snapshot->memory_mib << 20))
		return sr_error_errno("cannot write %s", snapshot->ram);
	return NULL;
}

struct boot {
	const char *image, *cmdline;
};

static struct sr_error *boot(const void *context, const struct snapshot *snapshot)
{
	const struct boot *what = context;
	g_autofree char *initrd = g_build_filename(snapshot->dir, "initrd", NULL);
	g_autoptr(vm) guest = NULL;
	const struct vm_opts opts = {
		.memory_mib = snapshot->memory_mib,
		.ram = snapshot->ram,
		.image = what->image,
		.initrd = initrd,
		.cmdline = what->cmdline,
	};

	SR_TRY(write_initrd(initrd));
	SR_TRY(make_ram_file(snapshot));
	SR_TRY(vm_create(&guest));
	SR_TRY(vm_start(guest, &opts));
	SR_TRY(await_boot(guest));
	SR_TRY(vm_save_devices(guest, snapshot->devices));
	return file_remove_tree(initrd);
}

// What a large kernel takes for itself: its code, its debugging tables, and its drivers' devices.
// With syzbot's options, that is some three times what it loads.
static unsigned own_memory_mib(const struct kernel *kernel)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(kernel->image, false, NULL);
	g_autoptr(GBytes) image = file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);

	return (binary_loaded_size(image) >> 20) / LARGE_IMAGE_MIB * MEMORY_A_LARGE_IMAGE_MIB;
}

// What the kernel's config asks for, and then what the user does.
static char *added_cmdline(const struct boot_spec *spec)
{
	GBytes *text = spec->kernel->spec->config;
	g_autoptr(config) user = config_new();

	// The build has read this text already.
	if (text)
		sr_error_free(
			config_merge(user, g_bytes_get_data(text, NULL), g_bytes_get_size(text)));

	g_autofree char *words = cmdline_of_config(user, NULL);

	return g_strconcat(words, spec->cmdline, NULL);
}

struct sr_error *boot_get_snapshot(const struct boot_spec *spec, struct snapshot **ret)
{
	unsigned memory_mib = spec->memory_mib ?: VM_DEFAULT_MEMORY_MIB;
	unsigned slowdown = spec->native_clock ? 1 : SLOWDOWN;
	g_autofree char *added = added_cmdline(spec);
	const struct vm_identity *identity;

	if (memory_mib < VM_MIN_MEMORY_MIB || memory_mib > VM_MAX_MEMORY_MIB)
		return sr_error_new(SR_ERR_INPUT, "the guest's memory must be %d to %d MiB, not %u",
				    VM_MIN_MEMORY_MIB, VM_MAX_MEMORY_MIB, memory_mib);
	if (strlen(added) > MAX_CMDLINE_BYTES)
		return sr_error_new(
			SR_ERR_INPUT,
			"the kernel's command line, with its config's, is over %d bytes",
			MAX_CMDLINE_BYTES);
	SR_TRY(vm_identity(&identity));
	memory_mib += own_memory_mib(spec->kernel);

	g_autofree char *cpus = spec->two_cpus ? g_strdup_printf(TWO_CPUS, slowdown * 1000000)
					       : g_strdup("nr_cpus=1");
	g_autofree char *cmdline =
		g_strdup_printf(CMDLINE, cpus, slowdown, slowdown * 1000000, added);
	g_autofree char *recipe =
		g_strdup_printf("%d\n%s\n%s\n%s\n%u\n%s", LAYOUT, identity->executor,
				identity->qemu, identity->machine, memory_mib, cmdline);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, recipe, -1);

	return snapshot_get(
		&(struct snapshot_recipe){ spec->kernel->dir, digest, memory_mib,
					   "this kernel's first boot", boot,
					   &(struct boot){ spec->kernel->image, cmdline } },
		ret);
}
