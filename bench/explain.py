#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Score `explain` and `verify` against the upstream fixes of examples/ and tests/races/.

A race's undo.patch is its fix in reverse. The first race that `explain` gives is a direct hit if
the fix's lines name or lie in one of its two functions, or name its field in the file of one of its
accesses. It is an indirect hit if a function that the fix changes leads to one of its accesses, as
where the fix takes a lock in a caller.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from races import config_options, disk_options, fixed_options

TOP = Path(__file__).resolve().parent.parent
SECT = os.environ.get("SECT", str(TOP / "build/sect-replay"))
GROUPS = [TOP / "examples", TOP / "tests/races"]
DEFINITION = re.compile(r"(?:SYSCALL_DEFINE\d\((\w+)|(?=[a-z_]).*?(\w+)\()[^;]*$")
FILE_DIFF = re.compile(r"^\+\+\+ b/(\S+).*?\n(.*?)(?=^--- |\Z)", re.S | re.M)
Json = dict[str, Any]


def sect(*words: str | Path) -> Json:
    done = subprocess.run([SECT, *words, "--json"], capture_output=True, text=True, check=False)
    return dict(json.loads(done.stdout or "{}"))


def changed(patch: Path, source: Path) -> tuple[set[str], set[str], set[str]]:
    """The words in the lines that the patch changes, and their functions and files."""
    words, functions = set(), set()
    for file, diff in FILE_DIFF.findall(patch.read_text()):
        text = (source / file).read_text()
        for hunk in re.split(r"^@@.*\n", diff, flags=re.M)[1:]:
            lines = hunk.splitlines()
            fixed = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
            above = text[: text.index(fixed)].splitlines()
            for line in lines:
                if not line.startswith("+"):
                    above.append(line[1:])
                if line.startswith(("+", "-")) and not re.match(r".\s*(/?\*|//|$)", line):
                    words |= set(re.findall(r"\w+", line))
                    start = next(filter(None, map(DEFINITION.match, reversed(above))), None)
                    functions |= {start[2] or f"__do_sys_{start[1]}"} if start else set()
    return words, functions, {file for file, _ in FILE_DIFF.findall(patch.read_text())}


def score(story: Json, words: set[str], functions: set[str],
          files: set[str]) -> tuple[str, str]:
    """The kind of hit, and what the explanation named first."""
    if story["races"]:
        sides = [story["races"][0]["first"], story["races"][0]["second"]]
        named = story["races"][0]["object"] or ""
    else:
        sides = [link[key] for link in story["deadlock"] for key in ("holds", "waits")]
        sides += [w[key] for w in story["windows"][:1] for key in ("opens", "closes") if w[key]]
        named = "a deadlock" if story["deadlock"] else "a window"
    field = re.findall(r"[a-z_]\w*", named)[-1:] if story["races"] else []
    own = {side["function"] for side in sides}
    in_place = any(side["file"] in files for side in sides)
    if words & own or functions & own or (in_place and words & set(field)):
        return "direct", named
    callers = {frame["function"] for side in sides for frame in side["stack"]}
    return "indirect" if functions & callers else "miss", named


def record(race: Path, trace: Path, runs: str) -> bool:
    options = [f"--patch={patch}" for patch in sorted(race.parent.glob("*/undo.patch"))]
    options += config_options(race.parent)
    options += disk_options(race, trace.parent)
    if not trace.exists() and runs != "0":
        found = trace.with_suffix(".new")
        if sect("record", race / "repro.c", *options, "--runs", runs, "-o", found).get("title"):
            found.rename(trace)
    return trace.exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, help="keep the traces here, and use those that are")
    parser.add_argument("--runs", default="1000", help="of each search; 0 to record nothing")
    parser.add_argument("--verify", action="store_true", help="also verify each fix")
    parser.add_argument("--verify-runs", default="400", help="of the search in each verify")
    parser.add_argument("races", nargs="*", help="their names; the default is all")
    args = parser.parse_args()
    source = Path(sect("kernel", "build")["source_dir"])
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for race in sorted(p.parent for group in GROUPS for p in group.glob("*/repro.c")):
            if args.races and race.name not in args.races:
                continue
            trace = (args.traces or Path(scratch)) / f"{race.name}.sect"
            if not record(race, trace, args.runs):
                counts["not recorded"] += 1
                print(f"{race.name:22} not recorded", flush=True)
                continue
            story = sect("explain", trace)
            hit, named = score(story, *changed(race / "undo.patch", source))
            counts[hit] += 1
            print(f"{race.name:22} {hit:9} {named}", flush=True)
            if args.verify:
                fixed = sect("kernel", "build", *fixed_options(race))["id"]
                verdict = sect("verify", trace, "--kernel", fixed, "--runs", args.verify_runs,
                               "-o", Path(scratch) / "again")
                counts[verdict.get("outcome", "error")] += 1
                print(f"{'':22} {verdict.get('outcome')}: {verdict.get('reason')}", flush=True)
    print(", ".join(f"{name}: {count}" for name, count in counts.most_common()))


if __name__ == "__main__":
    main()
