#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Check that `report` takes time in proportion to a log's size, and bounded memory."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
SECT = os.environ.get("SECT", str(TOP / "build/sect-replay"))
CRASH = (TOP / "tests/data/reports/use-after-free.log").read_bytes()
TITLE = "KASAN: slab-use-after-free Read in box_unlink"
SMALL_MB, LARGE_MB = 10, 100
MAX_TIME_RATIO = 2 * LARGE_MB / SMALL_MB
MAX_MEMORY_MB = 200
FILLERS = {
    "console": b"[   11.802113][  T290] netlink: 8 bytes leftover after parsing attributes\n",
    "look-alikes": b"[   11.802113][  T290] INFO: NMI handler took too long to run: 1.2 msecs\n",
    "programs": b"executing program 1:\nr0 = socket$inet(0x2, 0x1, 0x0)\nclose(r0)\n",
    "one line": b"a" * 100,
}


def measure(filler: bytes, megabytes: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes, for a log whose crash comes at its very end."""
    with tempfile.NamedTemporaryFile() as log:
        for _ in range(megabytes):
            log.write(filler * (1_000_000 // len(filler)))
        log.write(b"\n" + CRASH)
        log.flush()
        with subprocess.Popen([SECT, "report", "--json", log.name], stdout=subprocess.PIPE) as run:
            assert run.stdout
            assert json.load(run.stdout)["title"] == TITLE
            usage = os.wait4(run.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    good = True
    for name, filler in FILLERS.items():
        small, _ = measure(filler, SMALL_MB)
        large, memory = measure(filler, LARGE_MB)
        good = good and large / small <= MAX_TIME_RATIO and memory < MAX_MEMORY_MB
        print(
            f"{name:12} {LARGE_MB} MB: {large:.2f} s, {large / small:.1f} times {SMALL_MB} MB; "
            f"peak {memory:.0f} MB"
        )
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
