#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports that random schedules on two CPUs give on a kernel without the examples' bugs."""

import argparse
import os
import tempfile

from search import PUBLISHED, TOP, sect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", help="the id of a cached kernel, best one with lockdep")
    parser.add_argument("--runs", type=int, default=10000, help="in all")
    parser.add_argument("--policies", nargs="+", default=PUBLISHED)
    args = parser.parse_args()
    if not args.kernel:
        print("skipped: this needs --kernel")
        return
    programs = sorted(TOP.glob("examples/*/repro.c"))
    each = -(-args.runs // (len(programs) * len(args.policies)))
    runs = failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for program in programs:
            for policy in args.policies:
                done = sect("record", program, "--kernel", args.kernel, "--policy", policy,
                            "--cpus", 2, "--runs", each, "--keep-going", "--no-minimize",
                            "-o", "last.sect").json
                runs += done["runs"]
                failures += done["failures"]
                print(f"{program.parent.name}\t{policy}\t{done['runs']} runs\t"
                      f"{done['seconds']:.0f} s\t{done['title'] or done['reason'] or 'clean'}",
                      flush=True)
    print(f"{failures} failures in {runs} runs")


if __name__ == "__main__":
    main()
