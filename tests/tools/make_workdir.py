#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Write a work folder such as syz-manager leaves, with crashes of the examples' kernel.

Usage: make_workdir.py DIR [CRASH...]

Without names, twelve crashes are written. DIR/expected.json maps each folder to its bug. The
reports are invented, in the manner of another kernel build than ours.
"""

import hashlib
import json
import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROGRAMS_IN_LOG = 30
ENTRY = ["do_syscall_64", "entry_SYSCALL_64_after_hwframe"]

# What else the fuzzer was running. Some of it is in the culprits' own subsystems. Each % is
# a digit that tells the copies apart.
BYSTANDERS = [
    "pipe2(&(0x7f0000000000)={<r0=>0xffffffffffffffff, <r1=>0xffffffffffffffff}, 0x800)\n"
    "write(r1, &(0x7f0000000040)='abcdefgh', 0x%)\nread(r0, &(0x7f0000000080)=\"\"/16, 0x10)",
    "r0 = eventfd2(0x%, 0x800)\nr1 = dup(r0)\nfcntl$getflags(r1, 0x1)\nclose(r0)",
    "r0 = socket$inet(0x2, 0x2, 0x0)\nlisten(r0, 0x%)\nshutdown(r0, 0x1)",
    "mkdirat(0xffffffffffffff9c, &(0x7f0000000000)='./file%\\x00', 0x1ff)\n"
    "unlinkat(0xffffffffffffff9c, &(0x7f0000000040)='./file%\\x00', 0x200)",
    "mmap(&(0x7f000000%000/0x1000)=nil, 0x1000, 0x3, 0x32, 0xffffffffffffffff, 0x0)\ngetpid()",
    "r0 = timerfd_create(0x1, 0x0)\ntimerfd_gettime(r0, &(0x7f0000000%00))",
    "r0 = keyctl$get_keyring_id(0x0, 0xfffffffffffffffe, 0x1)\n"
    "keyctl$describe(0x6, r0, &(0x7f0000000%00)=\"\"/64, 0x40)",
    "r0 = openat$imaginary(0xffffffffffffff9c, &(0x7f0000000000), 0x2, 0x0)\n"
    "ioctl$IMAGINARY_SET(r0, 0x%, &(0x7f0000000040)={0x1, 0x2})\nsched_yield()",
]

ADD_KEY = (
    "r0 = add_key(&(0x7f0000000000)='user\\x00', &(0x7f0000000040)={'syz', 0x0}, "
    "&(0x7f0000000080)='data', 0x4, 0xfffffffffffffffc)\n"
)
# Neither of these is concurrent as it stands.
KEY_CULPRIT = (
    "getuid()\n" + ADD_KEY + "r1 = eventfd2(0x0, 0x0)\n"
    "keyctl$read(0xb, r0, &(0x7f00000000c0)=\"\"/16, 0x10)\nkeyctl$revoke(0x3, r0)\nclose(r1)"
)
TIMER_CULPRIT = (
    "r0 = socket$inet(0x2, 0x2, 0x0)\nr1 = timerfd_create(0x0, 0x0)\ngetpid()\n"
    "timerfd_settime(r1, 0x3, &(0x7f0000000000), 0x0)\nshutdown(r0, 0x0)"
)
# These two meet only from different processes, on a key in the user's keyring.
ADD_USER_KEY = (
    "r0 = add_key(&(0x7f0000000000)='user\\x00', &(0x7f0000000040)=ANY=[@ANYBLOB='k\\x00'], "
    "&(0x7f0000000080)='data', 0x4, 0xfffffffffffffffc)\n"
)
KEY_PAIR = [
    ADD_USER_KEY + "keyctl$revoke(0x3, r0)",
    ADD_USER_KEY + 'keyctl$read(0xb, r0, &(0x7f00000000c0)=""/16, 0x10)',
]
# Root can make sendmsg() ask the page allocator for more than it has in one piece.
OVERSIZED_CONTROL = (
    "r0 = openat(0xffffffffffffff9c, &(0x7f0000000000)='/proc/sys/net/core/optmem_max\\x00', "
    "0x1, 0x0)\nwrite(r0, &(0x7f0000000040)='1000000000', 0xa)\nr1 = socket(0x2, 0x2, 0x0)\n"
    "sendmsg(r1, &(0x7f0000000080)={0x0, 0x0, 0x0, 0x0, &(0x7f0000000100), 0x4000000}, 0x0)\n"
)


def frames(*functions: str) -> list[str]:
    return [f" {name}+0x{len(name) * 7:x}/0x2f0" for name in functions]


def trace(comm: str, *functions: str, rip: str = "") -> list[str]:
    lines = [f"CPU: 1 UID: 0 PID: 5311 Comm: {comm} Not tainted 6.12.0-syzkaller #0"]
    if rip:
        lines.append("RIP: 0010:" + frames(rip)[0].strip())
    return lines + ["Call Trace:", " <TASK>", *frames(*functions, *ENTRY), " </TASK>"]


def kasan(kind: str, access: str, stack: list[str], freed: list[str]) -> list[str]:
    lines = [
        f"BUG: KASAN: {kind} in{frames(stack[0])[0]}",
        f"{access} of size 8 at addr ffff888004a1c208 by task syz-executor/5311",
        "",
        *trace("syz-executor", "dump_stack_lvl", "kasan_report", *stack),
    ]
    return lines + (["", "Freed by task 5312:", *frames(*freed, *ENTRY)] if freed else [])


KEY_STACK = ["user_read", "keyctl_read_key", "__se_sys_keyctl"]
SEND_STACK = ["netlink_unicast", "netlink_sendmsg", "____sys_sendmsg", "__x64_sys_sendmsg"]
DUMP_FREED = ["kmem_cache_free", "netlink_dump", "__netlink_dump_start", *SEND_STACK]
DEPTH_STACK = ["ep_get_upwards_depth_proc", "do_epoll_ctl", "__x64_sys_epoll_ctl"]
DEPTH_FREED = ["kfree", "ep_eventpoll_release", "__fput", "__x64_sys_close"]


def key_fault(comm: str) -> list[str]:
    headline = "Oops: general protection fault, probably for non-canonical address "
    return [headline + "0xdffffc0000000002: 0000 [#1] SMP KASAN"] + trace(
        comm, *KEY_STACK[1:], rip=KEY_STACK[0]
    )


def double_add(headline: str, comm: str) -> list[str]:
    stack = ["do_timerfd_settime", "__x64_sys_timerfd_settime"]
    return [headline, *trace(comm, *stack, rip="__list_add_valid_or_report")]


def twin(example: str, name: str = "repro.syz") -> str:
    return (EXAMPLES / example / name).read_text()


def log_programs(culprits: list[str], position: int) -> list[str]:
    """The last of the culprits ends up at the position, and any other a little before it."""
    programs = [
        BYSTANDERS[i % len(BYSTANDERS)].replace("%", str(1 + i // len(BYSTANDERS)))
        for i in range(PROGRAMS_IN_LOG - len(culprits))
    ]
    random.Random(position).shuffle(programs)
    for i, culprit in enumerate(culprits):
        programs.insert(position - 5 * (len(culprits) - 1 - i), culprit)
    return programs


def console(report: list[str]) -> str:
    return "".join(f"[  201.{i:06}][ T5311] {line}\n" for i, line in enumerate(report))


def new_log(culprits: list[str], report: list[str]) -> str:
    """The form since May 2024. The Comm in the report is that of program 17."""
    text = "last executing test programs:\n\n"
    for i, program in enumerate(log_programs(culprits, 17)):
        text += f"{PROGRAMS_IN_LOG - i}.5s ago: executing program {i % 4} (id={900 + i}):\n"
        text += program + "\n\n"
    return text + "kernel console output (not intermixed with test programs):\n\n" + console(report)


def old_log(culprits: list[str], report: list[str]) -> str:
    """The form of 2018 to 2024, with kernel lines among the programs."""
    text = ""
    for i, program in enumerate(log_programs(culprits, 11)):
        text += f"10:11:{i:02} executing program {i % 4}:\n{program}\n\n"
        if i % 5 == 0:
            text += f"[  200.{i:06}][ T5200] netlink: 8 bytes leftover after parsing attributes\n"
    return text + console(report)


@dataclass
class Crash:
    bug: str
    title: str
    report: list[str]
    files: dict[str, str] = field(default_factory=dict)


def twelve_crashes() -> dict[str, Crash]:
    list_bug = double_add("kernel BUG at lib/list_debug.c:35!", "syz-executor.3")
    list_warning = double_add(
        "WARNING: CPU: 1 PID: 5311 at lib/list_debug.c:35 __list_add_valid_or_report+0x9c/0x130",
        "syz-executor",
    )
    collide = '#{"threaded":true,"collide":true,"repeat":true,"procs":1,"sandbox":""}\n'
    return {
        "keys": Crash(
            "keys-read-revoke",
            "KASAN: null-ptr-deref Read in user_read",
            kasan("null-ptr-deref", "Read", KEY_STACK, []),
            {"repro.prog": twin("keys-read-revoke")},
        ),
        "keys-log": Crash(
            "keys-read-revoke",
            "general protection fault in user_read",
            key_fault("syz.1.917"),
            {"log0": new_log([KEY_CULPRIT], key_fault("syz.1.917"))},
        ),
        "netlink": Crash(
            "netlink-dump",
            "KASAN: slab-use-after-free Read in netlink_rcv_skb",
            kasan("slab-use-after-free", "Read", ["netlink_rcv_skb", *SEND_STACK], DUMP_FREED),
            {"repro.prog": twin("netlink-dump")},
        ),
        "netlink-collide": Crash(
            "netlink-dump",
            "KASAN: slab-use-after-free Read in consume_skb",
            kasan("slab-use-after-free", "Read", ["consume_skb", *SEND_STACK], DUMP_FREED),
            {"repro.prog": collide + twin("netlink-dump").replace(" (async)", "")},
        ),
        "timerfd": Crash(
            "timerfd-cancel",
            "WARNING in do_timerfd_settime",
            list_warning,
            {"repro.prog": twin("timerfd-cancel")},
        ),
        "timerfd-log": Crash(
            "timerfd-cancel",
            "BUG: corrupted list in do_timerfd_settime",
            list_bug,
            {"log0": old_log([TIMER_CULPRIT], list_bug)},
        ),
        "epoll": Crash(
            "epoll-depth-free",
            "KASAN: slab-use-after-free Read in ep_get_upwards_depth_proc",
            kasan("slab-use-after-free", "Read", DEPTH_STACK, DEPTH_FREED),
            {"repro.prog": twin("epoll-depth-free")},
        ),
        "epoll-c": Crash(
            "epoll-depth-free",
            "KASAN: use-after-free Write in ep_get_upwards_depth_proc",
            kasan("use-after-free", "Write", DEPTH_STACK, DEPTH_FREED),
            {"repro.cprog": twin("epoll-depth-free", "repro.c")},
        ),
        "keys-c": Crash(
            "keys-read-revoke",
            "BUG: unable to handle kernel NULL pointer dereference in user_read",
            ["BUG: kernel NULL pointer dereference, address: 0000000000000010"]
            + trace("a.out", *KEY_STACK[1:], rip=KEY_STACK[0]),
            {"repro.cprog": twin("keys-read-revoke", "generated.c")},
        ),
        "inotify-c": Crash(
            "inotify-rename",
            "KASAN: slab-out-of-bounds Write in inotify_handle_inode_event",
            kasan("slab-out-of-bounds", "Write", ["inotify_handle_inode_event", "fsnotify"], []),
            {"repro.cprog": twin("inotify-rename", "repro.c")},
        ),
        "deterministic": Crash(
            "oversized-control",
            "WARNING in sendmsg",
            ["WARNING: CPU: 1 PID: 5311 at mm/page_alloc.c:4727 __alloc_pages_noprof+0x3/0x90"]
            + trace("a.out", "sock_kmalloc", "____sys_sendmsg", rip="__alloc_pages_noprof"),
            {"repro.prog": OVERSIZED_CONTROL},
        ),
        "corrupt": Crash(
            "corrupt", "", [], {"description": "", "log0": "\x1f\x8b\x08", "repro.prog": "r0 = so"}
        ),
    }


def further_crashes() -> dict[str, Crash]:
    side = [*frames("do_timerfd_settime", "__x64_sys_timerfd_settime", *ENTRY), ""]
    kcsan = [
        "BUG: KCSAN: data-race in do_timerfd_settime / do_timerfd_settime",
        "",
        "write to 0xffff888100aa00d4 of 1 bytes by task 5311 on cpu 1:",
        *side,
        "read to 0xffff888100aa00d4 of 1 bytes by task 5312 on cpu 0:",
        *side,
    ]
    elsewhere = kasan("slab-out-of-bounds", "Read", ["box_peek", "__x64_sys_ioctl"], [])
    return {
        "keys-pair": Crash(
            "keys-read-revoke",
            "general protection fault in user_read (2)",
            [],
            {"log0": new_log(KEY_PAIR, key_fault("syz.1.917"))},
        ),
        "timerfd-kcsan": Crash(
            "timerfd-cancel",
            kcsan[0].removeprefix("BUG: "),
            [],
            {"log0": old_log([TIMER_CULPRIT], kcsan)},
        ),
        "unrelated": Crash(
            "unrelated",
            "KASAN: slab-out-of-bounds Read in box_peek",
            [],
            {"log0": "executing program 0:\n" + OVERSIZED_CONTROL + console(elsewhere)},
        ),
    }


def main() -> None:
    work, names = Path(sys.argv[1]), sys.argv[2:]
    crashes = twelve_crashes() | further_crashes()
    expected = {}
    for name in names or twelve_crashes():
        crash = crashes[name]
        folder = work / "crashes" / hashlib.sha1(crash.title.encode()).hexdigest()
        folder.mkdir(parents=True)
        files = {"description": crash.title + "\n", "log0": console(crash.report)}
        if "log0" not in crash.files:
            files["report0"] = "\n".join(crash.report) + "\n"
        for file_name, text in (files | crash.files).items():
            (folder / file_name).write_bytes(text.encode("latin-1"))
        expected[folder.name] = crash.bug
    (work / "corpus.db").write_bytes(b"\xdb\xad\x0b\x00")
    (work / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main()
