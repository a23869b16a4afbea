# SPDX-License-Identifier: GPL-2.0-or-later
"""The `sect` commands. sect-replay performs them, with the code behind its `step` prompt."""

import json
from typing import NamedTuple

import gdb

WATCHPOINTS = (
    gdb.BP_WATCHPOINT,
    gdb.BP_HARDWARE_WATCHPOINT,
    gdb.BP_READ_WATCHPOINT,
    gdb.BP_ACCESS_WATCHPOINT,
)


def show_new_position(thread_id: int) -> None:
    """The replay has moved without gdb resuming it, so all that gdb remembers is stale."""
    gdb.execute("maintenance flush register-cache", to_string=True)
    gdb.execute("maintenance flush dcache", to_string=True)
    for thread in gdb.selected_inferior().threads():
        if thread_id in thread.ptid[1:]:
            gdb.execute(f"thread {thread.num}")
    for watchpoint in gdb.breakpoints():
        if watchpoint.type in WATCHPOINTS and watchpoint.enabled:
            watchpoint.enabled = False  # enabling reads the watched value again
            watchpoint.enabled = True


def perform(line: str) -> None:
    if not gdb.selected_inferior().threads():
        raise gdb.GdbError("gdb is not connected to a replay.")
    reply = json.loads(gdb.execute(f"monitor sect {line}", to_string=True))
    gdb.write(reply["text"])
    if reply["error"]:
        raise gdb.GdbError(reply["error"])
    if reply["thread"]:
        show_new_position(reply["thread"])


class Relay(NamedTuple):
    name: str
    line: str  # what sect-replay is asked, before the user's arguments
    help: str
    words: tuple[str, ...] = ()


RELAYS = (
    Relay("status", "status", "Show the failure, and where in the run the replay stands."),
    Relay(
        "schedule",
        "schedule",
        "List the switches, with the current event among them.\n"
        "Those that the trace enforces are numbered, as `sect-replay show` numbers them.",
    ),
    Relay(
        "next-switch",
        "next switch",
        "Go to the first event after the next switch.\nUsage: sect next-switch [COUNT]",
    ),
    Relay(
        "prev-switch",
        "back switch",
        "Go back to the first event after an earlier switch.\nUsage: sect prev-switch [COUNT]",
    ),
    Relay(
        "race",
        "race",
        "Go to one of the two racing accesses, just before it is made.\n"
        "Usage: sect race [first|second] [N]\n"
        "Race 1, the default, is most to blame. The first use takes some runs to find it.",
        ("first", "second"),
    ),
    Relay(
        "goto",
        "goto",
        "Go to an event of the log, forwards or backwards.\nUsage: sect goto N\n"
        "`sect accesses` and `sect schedule` print these numbers. Breakpoints are passed over.",
    ),
    Relay("start", "start", "Go to where the first racing call begins."),
    Relay("crash", "crash", "Go to the failure, passing over breakpoints."),
    Relay("report", "report", "Show the kernel's report of the failure."),
    Relay("locks", "locks", "Show the locks that each thread holds."),
    Relay(
        "flip",
        "flip",
        "Run with the current pair of accesses in the other order, and say what changed.\n"
        "The replay in gdb stays as it is.",
    ),
)


class Sect(gdb.Command):
    """Commands that know the replay's schedule and its log of accesses."""

    def __init__(self) -> None:
        super().__init__("sect", gdb.COMMAND_RUNNING, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined sect command: "{argument}". Try "help sect".')
        gdb.execute("help sect")


class RelayCommand(gdb.Command):
    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        self.__doc__ = relay.help
        super().__init__(f"sect {relay.name}", gdb.COMMAND_RUNNING)

    def invoke(self, argument: str, from_tty: bool) -> None:
        perform(f"{self.relay.line} {argument}".strip())

    def complete(self, text: str, word: str) -> list[str]:
        return [choice for choice in self.relay.words if choice.startswith(word or "")]


def extent(value: gdb.Value) -> tuple[int, int]:
    """The address and size of the memory that `value` stands for."""
    value_type = value.type.strip_typedefs()
    if value.address is not None:
        return int(value.address), max(value_type.sizeof, 1)
    if value_type.code == gdb.TYPE_CODE_PTR:
        return int(value), max(value_type.target().sizeof, 1)
    if value_type.code == gdb.TYPE_CODE_INT and value_type.sizeof == 8:
        return int(value) % 2**64, 1
    raise gdb.GdbError("That is neither in memory nor an address.")


class Accesses(gdb.Command):
    """List every logged read, write, allocation and free of some memory, past and future.
    Usage: sect accesses EXPR
    EXPR is an object (key->flags, *key) or an address (&key->flags, 0xffff888004a1c000).
    `sect goto N` goes to one of them."""

    def __init__(self) -> None:
        super().__init__("sect accesses", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Usage: sect accesses EXPR")
        try:
            address, size = extent(gdb.parse_and_eval(argument))
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        perform(f"accesses {address:#x} {size}")


def register() -> None:
    Sect()
    Accesses()
    for relay in RELAYS:
        RelayCommand(relay)
