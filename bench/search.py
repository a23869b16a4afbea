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
from concurrent.futures import ThreadPoolExecutor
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


def failures(searches: list[Outcome]) -> int:
    return sum(search.json["verdict"] == "failure" for search in searches)


def cost_of_a_failure(searches: list[Outcome], key: str) -> float:
    """All that the searches spent, for each failure. If none failed, that is a lower bound."""
    return float(sum(search.json[key] for search in searches) / max(failures(searches), 1))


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

    def searches(self, example: str, policy: str, *budget: object) -> list[Outcome]:
        more = [*budget, "--no-minimize", "-j1", "--policy", policy]
        seeds = range(1, self.options.seeds + 1)
        return [self.record(example, self.buggy, *more, "--seed", seed) for seed in seeds]

    def policies(self) -> None:
        typical, expected = {}, {}
        for policy in ["conflict", *PUBLISHED]:
            budget = ["--runs", self.options.runs]
            found = [self.searches(example, policy, *budget) for example in self.options.examples]
            every = [outcome for outcomes in found for outcome in outcomes]
            typical[policy] = geomean([outcome.json["runs"] for outcome in every])
            costs = [cost_of_a_failure(outcomes, "runs") for outcomes in found]
            expected[policy] = geomean(costs)
            row(
                f"`{policy}`",
                "",
                f"typical {typical[policy]:.1f}, expected {expected[policy]:.1f} runs "
                f"({', '.join(f'{cost:.0f}' for cost in costs)}); "
                f"{len(every) - failures(every)} of {len(every)} searches found nothing",
            )
        for name, runs in (("typical", typical), ("expected", expected)):
            best = min(PUBLISHED, key=runs.__getitem__)
            gain = f"{runs[best] / runs['conflict']:.1f} times fewer than `{best}`"
            row(f"Schedules to the failure, {name}", "10 times fewer", gain)

    def stress(self) -> None:
        gains = []
        for example in self.options.examples:
            aimed = self.searches(example, "conflict", "--runs", self.options.runs)
            ours = cost_of_a_failure(aimed, "seconds")
            each = math.ceil(ours * self.options.stress / self.options.seeds)
            blind = self.searches(example, "none", "--time", each)
            theirs = cost_of_a_failure(blind, "seconds")
            gains.append(theirs / ours)
            runs = sum(outcome.json["runs"] for outcome in blind)
            failed = f"{failures(blind)} of {runs} runs failed"
            row(example, "", f"{ours:.1f} s against {theirs:.0f} s, in which {failed}")
        row("Time to the failure", "100 times less", f"at least {geomean(gains):.0f} times less")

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
        one, two = (rate("--runs", 1000, f"-j{jobs}") for jobs in (1, 2))
        row("`-j 2` against `-j 1`", "1.8 times", f"{two / one:.2f} times; {two:.0f} runs a second")
        with ThreadPoolExecutor() as pool:
            apart = sum(pool.map(lambda _: rate("--runs", 1000, "-j1"), range(2)))
        row("Two commands against one: the machine's limit", "", f"{apart / one:.2f} times")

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
    parts = ["policies", "stress", "aiming", "latency", "throughput", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=1000, help="the budget of one search")
    parser.add_argument(
        "--stress", type=int, default=120, help="how many times as long as a search stress may take"
    )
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
