# SPDX-License-Identifier: GPL-2.0-or-later
"""For `gdb -x`: make $WALK_MOVES random moves through a replay, then run it to its end.

Whenever the walk comes to an instruction count for a second time, the registers and the stack must
be what they were. A step must stay in its thread, and out of the hook and KASAN.
"""

import os
import random
import re

import gdb

STEPS = ("stepi", "nexti", "step", "next", "stepi 9")
REGISTERS = ("rip", "rsp", "rbp", "rbx", "r12", "r15")


def do(command: str) -> str:
    if command != "sect status":
        print(f"(gdb) {command}")
    return str(gdb.execute(command, to_string=True))


def status(pattern: str) -> int:
    match = re.search(pattern, do("sect status"))
    assert match
    return int(match[1])


def position() -> int:
    return status(r"instruction (\d+)")


def state() -> tuple[object, ...]:
    frame = gdb.newest_frame()
    stack = gdb.selected_inferior().read_memory(int(frame.read_register("rsp")), 8)
    return (*(str(frame.read_register(name)) for name in REGISTERS), bytes(stack))


def is_instrumentation() -> bool:
    return (gdb.newest_frame().name() or "").startswith(("__asan_", "sect_on_"))


def step(command: str) -> None:
    thread, before = gdb.selected_thread(), position()
    try:
        do(command)
    except gdb.error as error:
        assert "Cannot find bounds of current function" in str(error), error
    after, arrival = position(), gdb.selected_thread()
    assert after <= before if command.startswith("reverse") else after >= before, command
    # Work items and softirqs begin and end in the middle of another thread's code.
    at_edge = any(name in (thread.name, arrival.name) for name in ("other tasks", "softirq"))
    if not at_edge and "(here)" not in do("sect status"):
        assert arrival == thread, f"{command} left its thread"
        assert not is_instrumentation(), f"{command} fell into {gdb.newest_frame().name()}"


def stop_at_trap(rng: random.Random) -> None:
    """Run either way to a breakpoint on this instruction, or a watchpoint on this frame."""
    do(rng.choice(("break *$pc", "watch -l *(long *)$sp")))
    do(rng.choice(("continue", "reverse-continue")))
    do("delete")


def walk(moves: int, rng: random.Random) -> int:
    first = status(r"Events: +(\d+)") - 1
    do("sect crash")
    last = status(r"Events: +(\d+)") - 1
    seen: dict[tuple[int, int], tuple[object, ...]] = {}
    revisits, lost = 0, True
    for _ in range(moves):
        choice = rng.random()
        if lost or choice < 0.08:
            do(f"sect goto {rng.randint(first, max(first, last - 1))}")
        elif choice < 0.14:
            stop_at_trap(rng)
        else:
            step(rng.choice(("", "reverse-")) + rng.choice(STEPS))
        key = (position(), int(gdb.newest_frame().pc()))
        revisits += key in seen
        assert seen.setdefault(key, state()) == state(), f"instruction {key[0]} has changed"
        lost = is_instrumentation() or not first < status(r"Events: +(\d+)") <= last
    return revisits


def main() -> None:
    moves, seed = int(os.environ["WALK_MOVES"]), int(os.environ.get("WALK_SEED", "1"))
    print(f"seed {seed}")
    revisits = walk(moves, random.Random(seed))
    print(f"walked {moves} moves, with {revisits} revisits")


main()
