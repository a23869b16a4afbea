#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The CPU time of `record` and `explain` on the examples, against another checkout's."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

from search import EXAMPLES, TOP


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        raise SystemExit(f"{command[1]} exited with {done.returncode}: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(top: Path, scratch: Path) -> tuple[float, float]:
    """The seconds of all searches, and of all explanations."""
    sect, trace = top / "build/sect-replay", scratch / "race.sect"
    kernel = subprocess.run(top / "scripts/test-kernel.sh", stdout=subprocess.PIPE, text=True,
                            check=True).stdout.strip()
    times = []
    # The first search also boots the kernel, so it is not counted.
    for name in [EXAMPLES[0], *EXAMPLES]:
        program = top / "examples" / name / "repro.c"
        times.append((cpu_seconds(sect, "record", program, "--kernel", kernel, "-o", trace),
                      cpu_seconds(sect, "explain", trace)))
    return sum(pair[0] for pair in times[1:]), sum(pair[1] for pair in times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", default=TOP, help="a built checkout")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = (measure(top, Path(scratch)) for top in (TOP, args.other.resolve()))
    print(f"explain takes {ours[1] / theirs[1]:.2f} times as long")
    print(f"record and explain take {sum(ours) / sum(theirs):.2f} times as long")


if __name__ == "__main__":
    main()
