#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The runs that `record` takes to find each race, and to be clean without the bug."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from search import PUBLISHED, SECT, TOP, geomean, sect


def config_options(folder: Path) -> list[str]:
    """A folder of races has at most one config: its own, or that of one race."""
    return [f"--config={config}" for config in [*folder.glob("config"), *folder.glob("*/config")]]


def fixed_options(race: Path) -> list[str]:
    """What the kernel without the bug needs."""
    needs_config = (race / "config").exists() or (race.parent / "config").exists()
    return config_options(race.parent) if needs_config else []


def kernel_for(folder: Path) -> str:
    """The id of the kernel with every bug of the folder's races."""
    command = [str(TOP / "scripts/test-kernel.sh")]
    if folder != TOP / "examples":
        command = [SECT, "kernel", "build", *config_options(folder)]
        for patch in sorted(folder.glob("*/undo.patch")):
            command += ["--patch", str(patch)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def disk_options(race: Path, scratch: Path) -> list[str]:
    """The --disk that the race needs, if it has a file mkfs.options."""
    recipe, image = race / "mkfs.options", scratch / f"{race.name}.img"
    if not recipe.exists():
        return []
    if not image.exists():
        command = ["/usr/sbin/mkfs.ext4", "-q", *recipe.read_text().split(), str(image), "4M"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return ["--disk", str(image)]


def runs_to_failure(race: Path, kernel: str, budget: int, *options: str) -> int:
    """One more than the budget, if the race was not found."""
    found = sect("record", race / "repro.c", "--kernel", kernel, "-j", 1, "--no-minimize",
                 "--runs", budget, "-o", "race.sect", *options, *disk_options(race, Path())).json
    return int(found["runs"]) if found["verdict"] == "failure" else budget + 1


def without_bug(race: Path) -> str:
    """The search has no budget, which it would use up, and gets Ctrl-C after a minute."""
    command = ["timeout", "-s", "INT", "60", SECT, "record", str(race / "repro.c"), "--json",
               "--no-minimize", "-o", "race.sect", *disk_options(race, Path()),
               *fixed_options(race)]
    fixed = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return f"{fixed['verdict']} after {fixed['runs']} runs, {fixed['schedules_left']} left"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", type=Path, help="folders with a repro.c")
    parser.add_argument("--runs", type=int, default=150, help="the budget of each search")
    parser.add_argument("--baselines", action="store_true", help="also run SECT's four policies")
    parser.add_argument("--fixed", action="store_true", help="also search without the bug")
    args = parser.parse_args()
    chosen = args.races or sorted(path.parent for path in TOP.glob("tests/races/*/repro.c"))
    races = [race.resolve() for race in chosen]
    policies = ["conflict", *(PUBLISHED if args.baselines else [])]
    runs: dict[str, list[float]] = {policy: [] for policy in policies}
    kernels = {folder: kernel_for(folder) for folder in {race.parent for race in races}}
    print("| Race | " + " | ".join(policies) + " |" + " Without the bug |" * args.fixed)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for race in races:
            for policy in policies:
                runs[policy].append(
                    runs_to_failure(race, kernels[race.parent], args.runs, "--policy", policy))
            cells = [f"{runs[policy][-1]:.0f}" for policy in policies]
            cells += [without_bug(race)] if args.fixed else []
            print(f"| {race.name} | {' | '.join(cells)} |", flush=True)
    print("| Geometric mean | " + " | ".join(f"{geomean(runs[p]):.1f}" for p in policies) + " |")


if __name__ == "__main__":
    main()
