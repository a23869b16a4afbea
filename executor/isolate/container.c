// SPDX-License-Identifier: GPL-2.0-or-later
#include "container.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/isolate.h"
#include "abi/shm.h"

#define DEFAULT_NAMESPACES                                                                         \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)
#define IDS 65536
#define FIELD_BYTES 200

static unsigned long namespaces = DEFAULT_NAMESPACES;

void container_set_namespaces(unsigned long flags)
{
	namespaces = flags;
}

void trouble(const char *fmt, ...)
{
	char text[FIELD_BYTES];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);
	fputs(SECT_ISOLATE_TROUBLE, stdout);
	print_field(text);
	putchar('\n');
	fflush(stdout);
}

void give_up(const char *what)
{
	trouble("%s failed in the guest: %s", what, strerror(errno));
	_exit(2);
}

void print_field(const char *text)
{
	putchar('\t');
	for (int i = 0; i < FIELD_BYTES && text[i] && text[i] != '\n'; i++)
		putchar(text[i] >= ' ' && text[i] <= '~' ? text[i] : ' ');
}

void sleep_ms(unsigned ms)
{
	usleep(ms * 1000);
}

void channel_tell(int channel)
{
	if (write(channel, "", 1) != 1)
		_exit(2);
}

void channel_await(int channel)
{
	char byte;

	if (read(channel, &byte, 1) != 1)
		_exit(2);
}

static void map_ids(pid_t init, const char *map, uid_t root)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", init, map);

	int fd = open(path, O_WRONLY);

	if (fd < 0 || dprintf(fd, "0 %u %u\n", root, IDS) < 0)
		give_up("mapping a container's ids");
	close(fd);
}

static void mount_new(const char *type, const char *path)
{
	if (mount(type, path, type, MS_NOSUID | MS_NODEV, NULL))
		give_up(path);
}

static void bring_up_loopback(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int sock = socket(AF_INET, SOCK_DGRAM, 0);

	if (sock < 0 || ioctl(sock, SIOCSIFFLAGS, &lo))
		give_up("bringing lo up");
	close(sock);
}

// With no user namespace, a runtime takes most capabilities from a container's root. These are the
// ones that Docker leaves.
static void limit_capabilities(void)
{
	const unsigned long kept =
		1ul << CAP_AUDIT_WRITE | 1ul << CAP_CHOWN | 1ul << CAP_DAC_OVERRIDE |
		1ul << CAP_FOWNER | 1ul << CAP_FSETID | 1ul << CAP_KILL | 1ul << CAP_MKNOD |
		1ul << CAP_NET_BIND_SERVICE | 1ul << CAP_NET_RAW | 1ul << CAP_SETFCAP |
		1ul << CAP_SETGID | 1ul << CAP_SETPCAP | 1ul << CAP_SETUID | 1ul << CAP_SYS_CHROOT;

	for (int cap = 0; prctl(PR_CAPBSET_READ, cap) >= 0; cap++)
		if (!(kept >> cap & 1) && prctl(PR_CAPBSET_DROP, cap))
			give_up("dropping a capability");
}

static void furnish(const struct container *container)
{
	if (setgroups(0, NULL) || setgid(0) || setuid(0))
		give_up("becoming a container's root");
	prctl(PR_SET_DUMPABLE, 1); // the change of ids has reset it
	setsid();
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount(container->folder, "/sect", NULL, MS_BIND, NULL))
		give_up("mounting /sect");
	mount_new("proc", "/proc");
	if (namespaces & CLONE_NEWNET)
		mount_new("sysfs", "/sys");
	mount_new("tmpfs", "/tmp");
	if (access("/dev/shm", F_OK) == 0)
		mount_new("tmpfs", "/dev/shm");
	if (namespaces & CLONE_NEWIPC && access("/dev/mqueue", F_OK) == 0)
		mount_new("mqueue", "/dev/mqueue");
	if (chdir("/tmp"))
		give_up("/tmp");
	if (namespaces & CLONE_NEWNET)
		bring_up_loopback();
	// clone() has no room for this flag. The namespace is for the init's children.
	if (namespaces & CLONE_NEWTIME && unshare(CLONE_NEWTIME))
		give_up("creating a time namespace");
	if (!(namespaces & CLONE_NEWUSER))
		limit_capabilities();
}

static void __attribute__((noreturn)) execute(const struct container *container)
{
	char *argv[container->n_args + 2];
	int null = open("/dev/null", O_RDWR);

	argv[0] = SECT_PROGRAM_PATH;
	memcpy(argv + 1, container->args, container->n_args * sizeof(*argv));
	argv[container->n_args + 1] = NULL;
	// The tracer sees what is printed, and only it may report.
	if (null < 0 || ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		give_up("tracing a program");
	for (int fd = 0; fd < 3; fd++)
		dup2(fd && container->output ? container->output : null, fd);
	syscall(SYS_close_range, 3, ~0u, 0);
	execv(argv[0], argv);
	_exit(errno);
}

static pid_t start_program(const struct container *container)
{
	pid_t program = fork();
	int status;

	if (program == 0)
		execute(container);
	if (program < 0 || waitpid(program, &status, 0) < 0)
		give_up("starting a program");
	if (!WIFSTOPPED(status)) {
		errno = WEXITSTATUS(status);
		give_up("executing a program");
	}
	return program;
}

int container_start(const struct container *container)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		give_up("socketpair");

	// clone() makes the namespaces without a point in the log, which unshare() would not.
	pid_t init =
		syscall(SYS_clone, (namespaces & ~CLONE_NEWTIME) | SIGCHLD, NULL, NULL, NULL, 0);

	if (init < 0)
		give_up("creating namespaces");
	if (init == 0) {
		close(ends[0]);
		channel_await(ends[1]);
		furnish(container);
		container->supervise(start_program(container), ends[1], container->context);
		for (;;)
			pause();
	}
	close(ends[1]);
	if (namespaces & CLONE_NEWUSER) {
		map_ids(init, "uid_map", container->root);
		map_ids(init, "gid_map", container->root);
	}
	channel_tell(ends[0]);
	return ends[0];
}
