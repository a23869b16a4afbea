#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Change a trace and keep its checksums right: edit_trace.py IN OUT [PYTHON-STATEMENT...]

Each chunk is a dict named by its tag, as in `SCHD["switches"][0]["at"]["nth"] += 1`. This shares
no code with trace-format/, so it also tests that SPEC.md is enough to go by.
"""

import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

HEADER = b"\x89SECT\r\n\x1a" + struct.pack("<I", 1)
REQUIRED, COMPRESSED = 1, 2

# "FIELD:TYPE", where "*TYPE" is a list. After "?" come fields that are there only if the one
# before is present, and after "!" only if it is absent.
RECORDS = {
    "PROG": "kind:num name:text source:blob binary:blob args:*text files:*file cmdline:text "
    "memory_mib:num",
    "file": "path:text type:num mode:num data:blob ! size:num sha256:text origin:text",
    "SCOP": "loop0:hash loop1:hash spawner:hash copies:num first_iteration:num flags:num "
    "max_calls:num max_ms:num linger_ms:num",
    "KERN": "id:text version:text commit:text compiler:text build_id:text hook:text "
    "full_config:blob source:text source_commit:text source_digest:text config:blob patches:*patch",
    "patch": "name:text text:blob",
    "RECD": "tool:text executor:text qemu:text machine:text policy:text seed:num",
    "SCHD": "switches:*switch",
    "switch": "key:hash to:hash hold_ms:num position:num at:anchor next:text preemption:num",
    "anchor": "thread:text ? call:text occurrence:num point:num size:num function:text helper:text "
    "field:text text:text caller0:text caller1:text caller2:text caller3:text nth:num file:text "
    "line:num",
    "OUTC": "flags:num hash:hash n_events:num title:text alternates:*text report:text detail:text",
    "RACE": "first:anchor second:anchor confirmed:num",
    "MODS": "files:*patch",
}


def ends_record(mark: str, previous: Any) -> bool:
    return (previous is None) == (mark == "?")


class Reader:
    def __init__(self, data: bytes) -> None:
        self.stream = io.BytesIO(data)
        self.texts: list[str] = []

    def number(self) -> int:
        byte = self.stream.read(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | self.number() << 7

    def text(self) -> str | None:
        number = self.number()
        if number == 1:
            self.texts.append(self.stream.read(self.number()).decode("latin-1"))
            return self.texts[-1]
        return self.texts[number - 2] if number else None

    def value(self, kind: str) -> Any:
        if kind.startswith("*"):
            return [self.value(kind[1:]) for _ in range(self.number())]
        if kind in RECORDS:
            return self.record(kind)
        if kind == "hash":
            return int.from_bytes(self.stream.read(8), "little")
        if kind == "blob":
            number = self.number()
            return self.stream.read(number - 1) if number else None
        return self.text() if kind == "text" else self.number()

    def record(self, kind: str) -> dict[str, Any]:
        record: dict[str, Any] = {}
        previous = None
        for field in RECORDS[kind].split():
            if ":" in field:
                name, field_kind = field.split(":")
                previous = record[name] = self.value(field_kind)
            elif ends_record(field, previous):
                break
        return record


def number_bytes(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + number_bytes(number >> 7)


def value_bytes(kind: str, value: Any) -> bytes:
    if kind.startswith("*"):
        return number_bytes(len(value)) + b"".join(value_bytes(kind[1:], item) for item in value)
    if kind in RECORDS:
        return record_bytes(kind, value)
    if kind == "hash":
        return struct.pack("<Q", value)
    if kind == "num" or value is None:
        return number_bytes(value or 0)
    if kind == "blob":
        return number_bytes(len(value) + 1) + bytes(value)
    return b"\x01" + number_bytes(len(value)) + str(value).encode("latin-1")


def record_bytes(kind: str, record: dict[str, Any]) -> bytes:
    parts = []
    previous = None
    for field in RECORDS[kind].split():
        if ":" in field:
            name, field_kind = field.split(":")
            previous = record.get(name)
            parts.append(value_bytes(field_kind, previous))
        elif ends_record(field, previous):
            break
    return b"".join(parts)


def load(data: bytes) -> dict[str, Any]:
    chunks = {}
    offset = len(HEADER)
    while offset < len(data):
        tag, flags, stored, _ = struct.unpack_from("<4sIII", data, offset)
        offset += 16
        contents = data[offset:][:stored]
        offset += stored + 4
        if flags & COMPRESSED:
            contents = subprocess.check_output(["zstd", "-dc"], input=contents)
        if tag.decode() in RECORDS:
            chunks[tag.decode()] = Reader(contents).record(tag.decode())
    return chunks


def chunk_bytes(tag: str, contents: bytes) -> bytes:
    flags = 0 if tag == "RACE" else REQUIRED
    chunk = struct.pack("<4sIII", tag.encode(), flags, len(contents), len(contents)) + contents
    return chunk + struct.pack("<I", zlib.crc32(chunk))


def dump(chunks: dict[str, Any]) -> bytes:
    data = HEADER + b"".join(chunk_bytes(tag, record_bytes(tag, chunks[tag])) for tag in chunks)
    return data + chunk_bytes("END ", struct.pack("<I", zlib.adler32(data)))


def main(source: str, target: str, *statements: str) -> None:
    chunks = load(Path(source).read_bytes())
    for statement in statements:
        exec(statement, dict(chunks))
    Path(target).write_bytes(dump(chunks))


if __name__ == "__main__":
    main(*sys.argv[1:])
