#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Test the sessions that a page shows: doc_session.py commands|check PAGE PROMPT

They are the blocks that open with ```PROMPT. `commands` prints what is typed in them, after
"(PROMPT) " or, in a console block, "$ ". `check` requires each of their other lines on stdin, in
order, where "..." stands for any text.
"""

import re
import sys
from pathlib import Path


def session_lines(page: str, prompt: str) -> list[str]:
    blocks = re.findall(rf"^```{prompt}\n(.*?)^```", Path(page).read_text(), re.M | re.S)
    assert blocks, f"{page} shows no {prompt} session"
    return "".join(blocks).splitlines()


def main() -> int:
    action, page, prompt = sys.argv[1:]
    lines = session_lines(page, prompt)
    typed = "$ " if prompt == "console" else f"({prompt}) "
    if action == "commands":
        print(*(line.removeprefix(typed) for line in lines if line.startswith(typed)), sep="\n")
        return 0
    output = (" ".join(line.split()) for line in sys.stdin)
    for line in lines:
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        if line.startswith(typed) or line.strip() == "...":
            continue
        if not any(re.fullmatch(pattern, got) for got in output):
            print(f"{page} shows a line that did not come: {line}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
