# SPDX-License-Identifier: GPL-2.0-or-later
"""Prepare gdb for a replay. `sect-replay gdb` puts session.json beside this file."""

import json
import os
import runpy
import sys

import gdb

FOLDER = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, FOLDER)

import sect_commands  # noqa: E402
import sect_program  # noqa: E402
import sect_unwind  # noqa: E402

SETTINGS = (
    "set auto-load off",  # the program came with the trace, and may name scripts to run
    "set debuginfod enabled off",  # or a build id to ask a server for
    "set remotetimeout 600",  # going back can take a whole replay
    "handle SIGSEGV SIGABRT stop print nopass",
    "set may-call-functions off",
    "set print thread-events off",
    "set print entry-values no",  # most rest on registers that a parked thread has given up
    "skip -gfile include/linux/sect.h",
    "skip -gfile include/linux/instrumented.h",
    "define hook-quit\nset confirm off\nend",
)


class EscapingGdb:
    """The gdb module for the lx- commands, which print what the program put into the kernel."""

    def __getattr__(self, name: str) -> object:
        return getattr(gdb, name)

    def write(self, text: str, *stream: int) -> None:
        gdb.write(sect_program.escape(text), *stream)


def load_lx_commands(script: str) -> None:
    """Load the kernel's own commands. They take gdb's threads for CPUs, and the guest has one."""
    try:
        runpy.run_path(script, {"gdb": gdb, "sys": sys})
        setattr(sys.modules["linux.cpus"], "get_current_cpu", lambda: 0)
        for name, module in list(sys.modules.items()):
            if name.startswith("linux."):
                setattr(module, "gdb", EscapingGdb())
    except Exception as error:
        gdb.write(f"sect-replay: the kernel's lx- commands did not load: {error}\n", gdb.STDERR)


def load_modules(paths: list[str], layout: str) -> None:
    """Add each module's symbols. @layout has a line "NAME SECTION=ADDRESS ..." for each."""
    for path, line in zip(paths, layout.splitlines()):
        sections = " ".join(f"-s {word.replace('=', ' ')}" for word in line.split()[1:])
        gdb.execute(f"add-symbol-file {sect_program.quote(path)} {sections}", to_string=True)


def main() -> None:
    with open(os.path.join(FOLDER, "session.json"), encoding="utf-8") as file:
        session = json.load(file)
    for setting in SETTINGS:
        gdb.execute(setting, to_string=True)
    for folder in reversed(session["source_dirs"]):
        gdb.execute(f"directory {sect_program.quote(folder)}", to_string=True)
    load_modules(session["modules"], session["module_layout"])
    sect_commands.register()
    sect_unwind.register()
    load_lx_commands(session["lx_script"])
    sect_program.load(session["program"], session["source_dirs"][-1])


main()
