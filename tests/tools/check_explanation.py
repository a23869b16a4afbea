#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Read each statement of `explain` back against the log, as `step` prints it.

Usage: check_explanation.py SECT-REPLAY TRACE. A sentence of a form that is not known here is an
error too, so a new kind of sentence cannot go unchecked. What only an experiment shows, such as
"Confirmed", is checked for the event that it names.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
LINE = re.compile(r"^(?:=>|  ) *(\d+)  (.+?): (.*)$", re.MULTILINE)
PARKED = re.compile(r"is preempted|stalls on CPU")
DRAWN = {
    "is preempted": "<preempted>",
    "stalls on CPU": "<stalls>",
    " fails": "<fails>",
    "has yet to": "too late to",
}
MARK = "No logged access touches 0x100000001.\n"


def sect(*words: str, script: str = "") -> str:
    command = [sys.argv[1], words[0], sys.argv[2], *words[1:]]
    return subprocess.check_output(command, input=script, text=True)


def step(commands: list[str]) -> list[str]:
    """What each of the commands prints."""
    script = "".join(f"{command}\naccesses 0x100000001\n" for command in commands)
    return sect("step", script=script).split(MARK)


@dataclass
class Logged:
    """One event, with the frames above it and the locks that its thread holds."""

    thread: str
    what: str
    stack: str
    locks: list[str]

    def is_in(self, function: str, line: str = "") -> bool:
        return bool(re.search(rf"#\d+ +{re.escape(function)} (at \S+:{line}|$)", self.stack, re.M))

    def value(self) -> int | None:
        found = re.search(r" = (\w+) in ", self.what)
        return int(found[1], 0) if found else None


class Log:
    """The events that an explanation names, and all that lie between them."""

    def __init__(self, indexes: list[int]) -> None:
        first, last = min(indexes), max(indexes)
        asked = [f"goto {i}\nstack\nlocks" for i in indexes]
        span = f"goto {first}\n" + "next event\n" * (last - first)
        *answers, between, self.schedule, self.calls, _ = step([*asked, span, "schedule", "calls"])
        self.between = {int(m[1]): (m[2], m[3]) for m in LINE.finditer(between)}
        self.events = {}
        for index, answer in zip(indexes, answers, strict=True):
            thread, what = self.between[index]
            locks = re.findall(rf"^{re.escape(thread)} holds (.+?), taken at", answer, re.M)
            self.events[index] = Logged(thread, what, answer, locks)

    def of(self, event: Json) -> Logged:
        return self.events[event["event"]]


def named_events(node: object) -> list[Json]:
    if isinstance(node, list):
        return [event for child in node for event in named_events(child)]
    if not isinstance(node, dict):
        return []
    own = [node] if "access" in node and node["reached"] and node["thread"] != "elsewhere" else []
    return own + named_events(list(node.values()))


def is_link_true(log: Log, link: Json, story: Json) -> bool:
    at = link["at"]
    parts = re.fullmatch(
        r"(The kernel|kworker:\S+|.+?(?=, in ))(?:, in (.+?),)? (.+?)"
        r"(?:: (\S+) \(\S+?(?::(\d+))?\))?\.",
        link["text"],
    )
    assert parts, link["text"]
    thread, call, deed, function, line = parts.groups()
    if thread == "The kernel":
        return deed == "fails" and at["thread"] == "elsewhere"
    if deed.startswith("has yet to "):
        return not at["reached"] and f"{thread}: {call} = no return" in log.calls
    if PARKED.search(deed):
        switch = rf"{re.escape(thread)} is (parked|frozen) .*event {at['event']}\n"
        return bool(re.search(switch, log.schedule))
    event = log.of(at)
    if deed.endswith("fails") and at["event"] != story["failure"]["event"]:
        return False
    if event.thread != thread or (call and f"{thread}, in {call}\n" not in event.stack):
        return False
    if function and not event.is_in(function, line or ""):
        return False
    if access := re.match(r"(read|write|free)s (?:(0\w*) (?:from|to) )?", deed):
        has_value = not access[2] or int(access[2], 0) == event.value()
        return event.what.startswith(access[1]) and has_value
    if lock := re.fullmatch(r"(?:blocks|spins) on (.+)", deed):
        held = lock[1].removesuffix(" (read)")
        return event.what.startswith(("block", "lock")) and f" holds {held}" in event.stack
    if deed.startswith(("sleeps", "spins")):
        return event.what.startswith("block")
    return deed == "fails" or event.what.startswith(f"{deed} in ")


def overlap(a: Json, b: Json) -> bool:
    start, other = int(a["address"], 0), int(b["address"], 0)
    return bool(start < other + b["size"] and other < start + a["size"])


def in_order(*events: Json) -> bool:
    return [e["event"] for e in events] == sorted({e["event"] for e in events})


def is_wake_up_lost(log: Log, read: Json, write: Json, sleep: Json, *early: Json) -> bool:
    waker = write if read["thread"] == sleep["thread"] else read
    wake = f"wakes {sleep['thread']} "
    after = [line for i, line in log.between.items() if i > sleep["event"]]
    later = [what for who, what in after if who == waker["thread"]]
    return (
        overlap(read, write)
        and in_order(read, write)
        and not any(what.startswith(wake) for what in later)
        and all(log.of(e).what.startswith(wake) and in_order(e, sleep) for e in early)
    )


DIAGNOSES: dict[str, Callable[..., bool]] = {
    "lost-wake-up": is_wake_up_lost,
    "count-from-zero": lambda log, down, up, free: (
        in_order(down, up, free) and overlap(down, up) and overlap(up, free)
        and (log.of(down).value(), log.of(up).value()) == (0, 1)
    ),
    "overwritten-guard": lambda log, raised, cleared, read: (
        in_order(raised, cleared, read) and overlap(raised, cleared) and overlap(cleared, read)
        and log.of(raised).value() and log.of(cleared).value() == log.of(read).value() == 0
    ),
    "callback-outlives-object": lambda log, queue, free, *use: (
        in_order(queue, free, *use) and log.of(queue).what.startswith(("queues", "arms"))
        and log.of(free).what.startswith("free") and all(overlap(free, e) for e in use)
    ),
    "early-publication": lambda log, write, seen, early, late: (
        in_order(write, seen, early, late) and overlap(write, seen) and overlap(early, late)
        and log.of(early).value() == 0 and write["thread"] == late["thread"]
    ),
    "check-then-use": lambda _, check, write, use: (
        in_order(check, write, use) and overlap(check, write) and check["thread"] == use["thread"]
    ),
    "different-locks": lambda log, a, b, *_: (
        overlap(a, b) and log.of(a).locks and log.of(b).locks
    ),
}


def is_diagnosis_true(log: Log, diagnosis: Json) -> bool:
    events, text = diagnosis["events"], diagnosis["text"]
    functions = {frame["function"] for event in events for frame in event["stack"]}
    deeds = " ".join(log.of(event).what for event in events if event["reached"])
    callbacks = set(re.findall(r"(\w+)\(\)", deeds))
    return (
        DIAGNOSES[diagnosis["kind"]](log, *events)
        and text.startswith(events[0]["thread"] + " ")
        and set(re.findall(r"(\w+)\(\)", text)) <= functions | callbacks
    )


def is_fact_true(log: Log, race: Json, fact: str, story: Json) -> bool:
    sides = [race["first"], race["second"]]
    locks = [set(log.of(side).locks if side["reached"] else side["locks"]) for side in sides]
    if found := re.match(r"Both sides hold (.+?)(, but only shared)?\.$", fact):
        name = found[1].removesuffix(" (read)")
        return all({name, f"{name} (read)"} & held for held in locks)
    if found := re.match(r"The (\w+) is made under (.+?), which (.+?) (drops|takes) ", fact):
        own = [side["thread"] for side in sides].index(found[3])
        return found[2] in locks[not own] and sides[not own]["access"] == found[1]
    if found := re.match(r"Later in the same call, (.+?) reads it again and gets (\w+),", fact):
        again = log.of(race["second_read"])
        told = (again.thread, again.value()) == (found[1], int(found[2], 0))
        return told and in_order(*sides, race["second_read"])
    if found := re.match(r"Of the (\d+) other accesses to it in this run, (\d+) are", fact):
        listed = step([f"accesses {sides[0]['address']}"])[0]
        count = len(re.findall(rf": (?:read|write) .* at {sides[0]['address']} ", listed))
        return int(found[1]) / 2 < int(found[2]) <= int(found[1]) < count
    if found := re.match(r"In the other order, (.+?) (?:still|does) .*? its (\w+) in (\w+)", fact):
        named = [(e["thread"], e["access"], e["function"]) for e in named_events(story)]
        return race["confirmed"] and found.groups() in named
    if found := re.match(r"The \w+ comes between two critical sections .*: (.+?) drops", fact):
        return bool(locks[0] & locks[1]) and found[1] in [side["thread"] for side in sides]
    if fact == f"The {sides[1]['access']} is inside an RCU read-side section.":
        return "in an RCU" in log.of(sides[1]).stack
    if fact.startswith(f"The {sides[1]['access']} was still to come when the kernel failed."):
        return not sides[1]["reached"]
    return fact == "No lock is held by both sides." and race["common_lock"] is None


def diagram_faults(story: Json) -> list[str]:
    """Each link of the chain must be drawn, in the chain's order."""
    drawn = " ".join(story["diagram"].split())
    wrong = [f"too wide: {line}" for line in story["diagram"].splitlines() if len(line) > 75]
    for link in story["chain"]:
        kind = link["at"]["access"]
        mark = next((mark for words, mark in DRAWN.items() if words in link["text"]), None)
        verb = re.search(r" (\w+s)(?= |,|:|\.$)", link["text"].split(",", 2)[-1])
        remark = rf"// (\[[\d,]+\] )?({verb and verb[1]}|{kind}s|waits for)"
        found = re.search(mark or remark, drawn)
        if not found:
            wrong.append(f"not drawn, or not in its place: {link['text']}")
        drawn = drawn[found.end():] if found else drawn
    return wrong


def main() -> None:
    story = json.loads(sect("explain", "--json"))
    told = [link["at"] for link in story["chain"] if not PARKED.search(link["text"])]
    told += [race[key] for race in story["races"] for key in ("first", "second", "second_read")]
    log = Log(sorted({event["event"] for event in named_events([told, story["diagnoses"]])}))
    claims = [(link["text"], is_link_true(log, link, story)) for link in story["chain"]]
    claims += [(d["text"], is_diagnosis_true(log, d)) for d in story["diagnoses"]]
    for race in story["races"]:
        claims.append((f"{race['object']} is one place", overlap(race["first"], race["second"])))
        claims += [(fact, is_fact_true(log, race, fact, story)) for fact in race["facts"]]
    wrong = [f"not true: {text}" for text, true in claims if not true] + diagram_faults(story)
    print("\n".join(wrong) or f"{len(claims)} statements are true")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
