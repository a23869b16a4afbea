#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Time the debugger on a warm cache: bench/debug.py [TRACE]

Each time is also given as a ratio to one `replay` of the trace, which a loaded machine stretches
about as much. Without a trace, the keys-read-revoke example is recorded.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parent.parent
SECT = os.environ.get("SECT", str(TOP / "build/sect-replay"))
PAUSE_SECONDS = 1  # between commands, as a person leaves
STEPS = 10
SELECT_HELD_THREAD = ("python next(thread for thread in gdb.selected_inferior().threads() "
                      "if thread.details in ('frozen', 'parked')).switch()")


class Case(NamedTuple):
    name: str
    limit_seconds: float
    set_up: list[str]
    commands: list[str]


CASES = (
    Case("reverse-stepi", 1, ["sect race first"], ["reverse-stepi"] * STEPS),
    Case("reverse-step", 1, ["sect race second"], ["reverse-step"] * STEPS),
    Case("reverse-next", 1, ["sect crash"], ["reverse-next"] * STEPS),
    Case("across-a-switch", 1, ["sect crash", SELECT_HELD_THREAD], ["reverse-step"]),
    Case("next", 1, ["sect race first"], ["next"] * 3),
    Case("reverse-continue", 5, ["sect start", "break *$pc", "sect crash"], ["reverse-continue"]),
)


def stamp(label: str) -> str:
    return f"python import time; print('\\nstamp', '{label}', time.monotonic())"


def run_gdb(trace: str, commands: list[str]) -> list[tuple[str, float]]:
    """The stamps that the commands printed, after one for the launch."""
    argv = [SECT, "gdb", trace, "--", "-nx", "-batch"]
    argv += [word for command in commands for word in ("-ex", command)]
    launched = time.monotonic()
    output = subprocess.run(argv, check=True, capture_output=True, text=True).stdout
    stamps = re.findall(r"^stamp (\S+) (\S+)$", output, re.MULTILINE)
    return [("launch", launched)] + [(label, float(when)) for label, when in stamps]


def measure(trace: str) -> dict[str, list[float]]:
    commands = [stamp("prompt")]
    for case in CASES:
        commands += case.set_up
        for command in case.commands:
            commands += [f"shell sleep {PAUSE_SECONDS}", stamp("idle"), command, stamp(case.name)]
    stamps = run_gdb(trace, commands)
    times: dict[str, list[float]] = {}
    for (_, began), (label, ended) in zip(stamps, stamps[1:]):
        times.setdefault(label, []).append(ended - began)
    return times


def record(trace: str) -> None:
    kernel = subprocess.check_output([TOP / "scripts/test-kernel.sh"], text=True).strip()
    program = TOP / "examples/keys-read-revoke/repro.c"
    result = subprocess.run([SECT, "record", program, "--kernel", kernel, "-o", trace])
    assert result.returncode == 1


def report(trace: str) -> bool:
    run_gdb(trace, [stamp("warm")])
    began = time.monotonic()
    subprocess.run([SECT, "replay", trace], capture_output=True)
    replay = time.monotonic() - began
    times = measure(trace)
    limits = {"prompt": 5.0} | {case.name: case.limit_seconds for case in CASES}
    print(f"{'replay':18}{replay:.2f} s")
    for name, limit in limits.items():
        worst = max(times[name])
        print(
            f"{name:18}median {statistics.median(times[name]):.2f} s, worst {worst:.2f} s "
            f"({worst / replay:.1f} replays); limit {limit:.0f} s"
        )
    return all(max(times[name]) < limit for name, limit in limits.items())


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        trace = sys.argv[1] if len(sys.argv) > 1 else f"{folder}/keys.sect"
        if len(sys.argv) == 1:
            record(trace)
        return 0 if report(trace) else 1


if __name__ == "__main__":
    sys.exit(main())
