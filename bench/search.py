#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The conflict policy against the published ones and against no control, and what a run costs."""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
SECT = os.environ.get("SECT", str(TOP / "build/sect-replay"))
EXAMPLES = (
    "keys-read-revoke raw-hdrincl netlink-dump epoll-depth-free timerfd-cancel fanout-twice "
    "packet-release-up packet-ring-version"
).split()
PUBLISHED = ["pct", "pos", "rw", "rp"]
SCALED = TOP / "bench/programs/scaled.c"


@dataclass
class Outcome:
    """One command: what it printed, its wall time, and the peak memory of it or its QEMU."""

    json: dict[str, Any]
    seconds: float
    megabytes: float

    @property
    def rate(self) -> float:
        return float(self.json["runs"] / self.json["seconds"])


def sect(*words: object) -> Outcome:
    began = time.monotonic()
    command = [SECT, str(words[0]), "--json", *map(str, words[1:])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        printed = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    if "error" in printed:
        raise SystemExit(f"{' '.join(command)}: {printed['error']}")
    return Outcome(printed, time.monotonic() - began, usage.ru_maxrss / 1024)


def geomean(values: list[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def row(measure: str, target: str, measured: str) -> None:
    print(f"| {measure} | {target} | {measured} |", flush=True)


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        script = TOP / "scripts/test-kernel.sh"
        self.buggy = subprocess.check_output([script], text=True).strip()
        self.fixed = sect("kernel", "build").json["id"]

    def record(self, example: str, kernel: str, *more: object) -> Outcome:
        program = TOP / "examples" / example / "repro.c"
        return sect("record", program, "--kernel", kernel, "-o", self.folder / example, *more)

    def searches(self, policy: str) -> list[Outcome]:
        # The conflict policy draws no random number before its conflicts are used up.
        seeds = 1 if policy == "conflict" else self.options.seeds
        budget = ["--runs", self.options.runs, "--no-minimize", "--policy", policy]
        return [
            self.record(example, self.buggy, *budget, "--seed", seed + 1)
            for example in self.options.examples
            for seed in range(seeds)
        ]

    def policies(self) -> None:
        found = {policy: self.searches(policy) for policy in ["conflict", *PUBLISHED, "none"]}
        runs = {p: geomean([o.json["runs"] for o in found[p]]) for p in found}
        seconds = {p: geomean([o.json["seconds"] for o in found[p]]) for p in found}
        for policy, outcomes in found.items():
            missed = sum(o.json["verdict"] != "failure" for o in outcomes)
            note = f"; {missed} of {len(outcomes)} searches count as their budget" if missed else ""
            row(f"`{policy}`", "", f"{runs[policy]:.1f} runs, {seconds[policy]:.1f} s{note}")
        best = min(PUBLISHED, key=runs.__getitem__)
        gain = runs[best] / runs["conflict"]
        row("Schedules to the failure", "10 times fewer", f"{gain:.1f} times fewer than `{best}`")
        gain = seconds["none"] / seconds["conflict"]
        row("Time to the failure", "100 times less", f"at least {gain:.0f} times less than `none`")

    def aiming(self) -> None:
        blind = aimed = 0
        for example in self.options.examples:
            plain = self.record(example, self.buggy, "--no-minimize", "-j1")
            report = self.folder / "report"
            report.write_bytes(subprocess.check_output([SECT, "show", self.folder / example]))
            if "aborted" not in plain.json["title"]:
                blind += plain.json["runs"]
                more = ["--no-minimize", "-j1", "--report", report]
                aimed += self.record(example, self.buggy, *more).json["runs"]
        row("Runs with `--report`", "3 times fewer", f"{aimed} against {blind}")

    def latency(self) -> None:
        whole, replays = [], []
        for example in self.options.examples:
            recorded = self.record(example, self.buggy)
            whole.append(recorded.seconds + sect("explain", self.folder / example).seconds)
            replays.append(sect("replay", self.folder / example).seconds)
        row("`record`, then `explain`", "under 10 s", f"median {statistics.median(whole):.1f} s")
        row("One exact replay", "under 0.5 s", f"median {statistics.median(replays):.2f} s")

    def throughput(self) -> None:
        def rate(*more: object) -> float:
            return self.record(self.options.examples[0], self.fixed, *more).rate

        one, bare = (rate("--runs", 500, "-j1", "--policy", p) for p in ("conflict", "none"))
        row("A recorded run against `none`", "at most 1.5 times", f"{bare / one:.2f} times")
        two = rate("--runs", 1000, "-j2")
        row("`-j 2` against `-j 1`", "1.8 times", f"{two / one:.2f} times; {two:.0f} runs a second")

    def scaling(self) -> None:
        def cost(threads: int, points: int) -> Outcome:
            budget = ["--runs", 20, "-j1", "-o", self.folder / "scaled"]
            return sect("record", SCALED, *budget, "--", threads, points)

        base = cost(2, 40)
        for what, larger in (("points", cost(2, 400)), ("threads", cost(20, 40))):
            time_ratio = base.rate / larger.rate
            measured = f"{time_ratio:.1f} and {larger.megabytes / base.megabytes:.1f} times"
            row(f"Ten times the {what}: time and memory", "at most 10 times", measured)


def main() -> None:
    parts = ["policies", "aiming", "latency", "throughput", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=1000, help="the budget of one search")
    parser.add_argument("--examples", nargs="+", default=EXAMPLES)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        # A kernel's first boot is not part of any search.
        for kernel in (bench.buggy, bench.fixed):
            for policy in ("conflict", "none"):
                bench.record(options.examples[0], kernel, "--runs", 1, "--policy", policy)
        print("| Measure | Target | Measured |\n|---|---|---|")
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
