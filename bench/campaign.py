#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A campaign on one kernel with the bugs of examples/ and tests/races/.

Each finding's program is then searched under our policy, SECT's four and no control. A cell is the
runs to a failure. These are programs in which `fuzz` did find a race, which favours our policy.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from search import PUBLISHED, SECT, TOP, sect

POLICIES = ["conflict", *PUBLISHED, "none"]


def kernel_with_every_bug() -> str:
    def files(name: str) -> list[Path]:
        return [*sorted(TOP.glob(f"examples/*/{name}")), *sorted(TOP.glob(f"tests/races/*/{name}"))]

    options = [*(f"--config={path}" for path in files("config")),
               *(f"--patch={path}" for path in files("undo.patch"))]
    return str(sect("kernel", "build", *options).json["id"])


def runs_to_failure(program: Path, kernel: str, policy: str, budget: int, scratch: Path) -> int:
    """0 if there was none."""
    found = sect("record", program, "--kernel", kernel, "-j1", "--no-minimize", "--runs", budget,
                 "--policy", policy, "-o", scratch / "race.sect").json
    return int(found["runs"]) if found["verdict"] == "failure" else 0


def compare(out: Path, kernel: str, budget: int, scratch: Path) -> None:
    figures = json.loads((out / "stats.json").read_text())
    found = dict.fromkeys(POLICIES, 0)
    print(f"{figures['runs']} runs in {figures['milliseconds'] // 1000} s\n")
    print(f"| Finding | Campaign's run | {' | '.join(POLICIES)} |\n" + "|---" * 8 + "|")
    for finding in (finding for finding in figures["findings"] if finding["trace"]):
        program = out / "findings" / Path(finding["folder"]).name / "repro.syz"
        cells = []
        for policy in POLICIES:
            runs = runs_to_failure(program, kernel, policy, budget, scratch)
            found[policy] += runs > 0
            cells.append(str(runs or f">{budget}"))
        print(f"| {finding['title']} | {finding['run']} | {' | '.join(cells)} |", flush=True)
    print(f"| Found | | {' | '.join(map(str, found.values()))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=int, default=3600, help="of the campaign, in seconds")
    parser.add_argument("--runs", type=int, default=60, help="the budget of each later search")
    parser.add_argument("--keep", type=Path, help="keep the campaign here, or use the one it has")
    parser.add_argument("--after", type=Path, nargs="+", default=[], metavar="CAMPAIGN",
                        help="start from the sequential programs that these have kept")
    options = parser.parse_args()
    kernel = kernel_with_every_bug()
    with tempfile.TemporaryDirectory() as scratch:
        out = (options.keep or Path(scratch)) / "campaign"
        if not out.exists():
            shared = Path(scratch) / "shared"
            for earlier in options.after:
                shutil.copytree(earlier / "corpus", shared, dirs_exist_ok=True)
            subprocess.run([SECT, "fuzz", "-o", out, "--kernel", kernel, "-j1", "--share", shared,
                            f"--time={options.time}"], stdout=subprocess.DEVNULL, check=False)
        compare(out, kernel, options.runs, Path(scratch))


if __name__ == "__main__":
    main()
