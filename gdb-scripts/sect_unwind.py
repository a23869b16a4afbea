# SPDX-License-Identifier: GPL-2.0-or-later
"""Unwind through interrupts and exceptions, whose entry code has no DWARF frame information."""

from typing import NamedTuple, Optional

import gdb
import gdb.unwinder

# The words of struct pt_regs, with None for those that a backtrace does not need.
PT_REGS = (
    *("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8"),
    *("rax", "rcx", "rdx", "rsi", "rdi", None, "rip", None, None, "rsp"),
)
WORD = 8
KERNEL_HALF = 1 << 63


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


def address_of(symbol: str) -> int:
    return int(gdb.parse_and_eval(f"(unsigned long)&{symbol}"))


def saved_registers(sp: int, bp: int) -> list[int]:
    """Entry code points %rbp at the registers that it saved, plus one.

    gdb takes a step from the kernel's stack to the program's for damage, so a backtrace ends there
    with a pc of 0.
    """
    if bp & 1:
        memory = gdb.selected_inferior().read_memory(bp - 1, len(PT_REGS) * WORD)
        words: list[int] = memory.cast("B").cast("Q").tolist()
        if words[PT_REGS.index("rip")] >= KERNEL_HALF:
            return words
    return [sp + WORD if name in ("rsp", "rbp") else 0 for name in PT_REGS]


class EntryUnwinder(gdb.unwinder.Unwinder):
    def __init__(self) -> None:
        super().__init__("sect-entry")
        self.entry_text = range(address_of("__entry_text_start"), address_of("__entry_text_end"))

    def __call__(self, frame: gdb.PendingFrame) -> Optional[gdb.UnwindInfo]:
        try:
            pc, sp, bp = (frame.read_register(name) for name in ("rip", "rsp", "rbp"))
            if not frame.level() or int(pc) not in self.entry_text:
                return None
            words = saved_registers(int(sp), int(bp))
        except gdb.error:
            return None
        info = frame.create_unwind_info(FrameId(sp, pc))
        for name, word in zip(PT_REGS, words):
            if name:
                info.add_saved_register(name, gdb.Value(word).cast(bp.type))
        return info


def register() -> None:
    gdb.unwinder.register_unwinder(None, EntryUnwinder(), replace=True)
