#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Compare `sect-replay report` with the answers in syzkaller's test logs, and print JSON.

Usage: score-reports.py SECT-REPLAY LOG...
"""

import json
import subprocess
import sys
from pathlib import Path


def read_case(path: Path) -> tuple[dict[str, list[str]], bytes]:
    """The header's fields, and the log without that header and the expected excerpt."""
    header, _, log = (b"\n" + path.read_bytes()).partition(b"\n\n")
    fields: dict[str, list[str]] = {}
    for line in header.decode(errors="replace").splitlines():
        key, _, value = line.partition(": ")
        fields.setdefault(key, []).append(value)
    return fields, log.partition(b"\nREPORT:\n")[0]


def main() -> None:
    program, *paths = sys.argv[1:]
    wrong: dict[str, list[str]] = {"title": [], "alternates": [], "corrupted": []}
    for path in paths:
        fields, log = read_case(Path(path))
        expected = {
            "title": fields.get("TITLE", [""])[0] or None,
            "alternates": sorted(fields.get("ALT", [])),
            "corrupted": fields.get("CORRUPTED") == ["Y"],
        }
        command = [program, "report", "--json", "-"]
        seen = json.loads(subprocess.check_output(command, input=log))
        for key, value in expected.items():
            if seen[key] != value:
                wrong[key].append(Path(path).name)
    print(json.dumps({"logs": len(paths), "wrong": wrong}))


if __name__ == "__main__":
    main()
