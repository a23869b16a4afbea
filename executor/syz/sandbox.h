// SPDX-License-Identifier: GPL-2.0-or-later
// What is set up around a program: syzkaller's sandboxes, its settings, fault injection.
#ifndef SYZ_SANDBOX_H
#define SYZ_SANDBOX_H

#include <asm/resource.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <linux/prctl.h>

#include "executor/syz/network.h"

#define NOBODY 65534

static void set_up_faults(void)
{
	sys(mount, "none", "/sys/kernel/debug", "debugfs", 0, 0);
	// By default, allocations that may sleep never fail, and those are most.
	must(write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"),
	     "fail_nth needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS: setting it up");
	write_file("/sys/kernel/debug/fail_futex/ignore-private", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_file("/sys/kernel/debug/fail_page_alloc/min-order", "0");
}

// Those of syzkaller's settings that change what a program's calls do.
static void set_up_sysctls(void)
{
	write_file("/proc/sys/kernel/keys/gc_delay", "1");
	write_file("/proc/sys/kernel/kptr_restrict", "0");
	write_file("/proc/sys/kernel/ctrl-alt-del", "0");
	write_file("/proc/sys/net/core/bpf_jit_harden", "0");
	write_file("/proc/sys/net/core/bpf_jit_kallsyms", "1");
	write_file("/proc/sys/vm/oom_kill_allocating_task", "1");
}

static void set_up_binfmt_misc(void)
{
	sys(mount, 0, "/proc/sys/fs/binfmt_misc", "binfmt_misc", 0, 0);
	write_file("/proc/sys/fs/binfmt_misc/register", ":syz0:M:0:\x01::./file0:");
	write_file("/proc/sys/fs/binfmt_misc/register", ":syz1:M:1:\x02::./file0:POC");
}

static void enter_user_namespace(void)
{
	must(sys(unshare, CLONE_NEWUSER), "the namespace sandbox needs CONFIG_USER_NS: unshare");
	write_file("/proc/self/setgroups", "deny");
	must(write_file("/proc/self/uid_map", "0 0 1"), "mapping the user");
	must(write_file("/proc/self/gid_map", "0 0 1"), "mapping the group");
}

// As in syzkaller, a kind of namespace that the kernel lacks is done without.
static void unshare_all(void)
{
	static const unsigned kinds[] = { CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP, CLONE_NEWNET,
					  CLONE_SYSVSEM };
	static const char *const ipc_limits[][2] = {
		{ "/proc/sys/kernel/shmmax", "16777216" },
		{ "/proc/sys/kernel/shmall", "536870912" },
		{ "/proc/sys/kernel/shmmni", "1024" },
		{ "/proc/sys/kernel/msgmax", "8192" },
		{ "/proc/sys/kernel/msgmni", "1024" },
		{ "/proc/sys/kernel/msgmnb", "1024" },
		{ "/proc/sys/kernel/sem", "1024 1048576 500 1024" },
	};

	if (!sys(unshare, CLONE_NEWNS))
		sys(mount, 0, "/", 0, MS_REC | MS_PRIVATE, 0);
	for (unsigned i = 0; i < COUNT(kinds); i++)
		sys(unshare, kinds[i]);
	for (unsigned i = 0; i < COUNT(ipc_limits); i++)
		write_file(ipc_limits[i][0], ipc_limits[i][1]);
}

// Everything that can be done before the program's processes exist.
static void set_up_machine(unsigned flags)
{
	if (flags & CODE_FAULTS)
		set_up_faults();
	if (flags & CODE_SYSCTL)
		set_up_sysctls();
	if (flags & CODE_BINFMT_MISC)
		set_up_binfmt_misc();
	if (flags & CODE_USER_NAMESPACE)
		enter_user_namespace();
	if (flags & CODE_UNSHARE)
		unshare_all();
	if (flags & (CODE_LOOPBACK | CODE_TUN | CODE_NETDEV))
		set_up_network(flags);
	if (flags & CODE_PING)
		write_file("/proc/sys/net/ipv4/ping_group_range",
			   flags & CODE_USER_NAMESPACE ? "0 0" : "0 65535");
}

static void confine_process(unsigned flags)
{
	static const __u64 limits[][2] = {
		{ RLIMIT_AS, 200 << 20 },    { RLIMIT_MEMLOCK, 32 << 20 },
		{ RLIMIT_FSIZE, 136 << 20 }, { RLIMIT_STACK, 1 << 20 },
		{ RLIMIT_CORE, 128 << 20 },  { RLIMIT_NOFILE, 256 },
	};
	static struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	static struct __user_cap_data_struct caps[2];
	const unsigned kept = ~(1U << CAP_SYS_NICE | 1U << CAP_SYS_PTRACE);

	for (unsigned i = 0; i < COUNT(limits); i++) {
		const __u64 soft_and_hard[2] = { limits[i][1], limits[i][1] };

		sys(setrlimit, limits[i][0], soft_and_hard);
	}
	must(sys(capget, &header, caps), "capget");
	caps->effective &= kept;
	caps->permitted &= kept;
	caps->inheritable &= kept;
	must(sys(capset, &header, caps), "capset");
	if (!(flags & CODE_NOBODY))
		return;
	sys(chmod, ".", 0777);
	must(sys(setgroups, 0, 0), "setgroups");
	must(sys(setresgid, NOBODY, NOBODY, NOBODY), "setresgid");
	must(sys(setresuid, NOBODY, NOBODY, NOBODY), "setresuid");
	sys(prctl, PR_SET_DUMPABLE, 1); // or /proc/self would still belong to root
}

#endif
