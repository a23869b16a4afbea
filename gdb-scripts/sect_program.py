# SPDX-License-Identifier: GPL-2.0-or-later
"""The symbols of the guest's program, which came with the trace and may be a stranger's.

gdb prints their names as they are, and opens any file that they call a source. So they are read
with gdb's output held back, and kept only if gdb's own listing of them is harmless.
"""

import os
import re

import gdb

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
HEADING = "Symtab for file "
# A name with a line break in it does not match, and neither does the heading that it could forge.
SOURCE = re.compile(
    f"^{HEADING}(.*) at 0x[0-9a-f]+\n"
    "(?:Compilation directory is (?!.* at 0x)(.*)\n)?Read from object file ",
    re.MULTILINE,
)


def quote(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def escape(text: str) -> str:
    return CONTROLS.sub(lambda found: "".join(f"\\x{b:02x}" for b in found[0].encode()), text)


def note(text: str) -> None:
    gdb.write(f"sect-replay: {text}\n", gdb.STDERR)


def ask(command: str) -> str:
    return str(gdb.execute(f"with filename-display relative -- {command}", to_string=True))


def read_symbols(path: str) -> list[tuple[str, str]] | None:
    """Load them, and give each source's name and folder; or None if they are not fit to keep."""
    try:
        said = ask(f"add-symbol-file -readnow {quote(path)}")
        symbols = ask(f"maintenance print symbols -objfile {quote(path)}")
        said += ask(f"maintenance print msymbols -objfile {quote(path)}")
        said += ask("maintenance info symtabs") + ask("maintenance info sections -all-objects")
    except (gdb.error, UnicodeError):
        return None
    sources = SOURCE.findall(symbols)
    if CONTROLS.search(said + symbols) or len(sources) != symbols.count(HEADING):
        return None
    return sources


def hide_sources(sources: list[tuple[str, str]], source_dir: str) -> None:
    """Send gdb to a file that does not exist for each source that the trace does not hold."""
    held = os.listdir(source_dir)
    others = [(name, folder) for name, folder in sources if name.removeprefix("./") not in held]
    paths = {name for name, _ in others} | {f"{folder}/{name}" for name, folder in others}
    # gdb also looks for the last part of the name in other folders, so that must be unguessable.
    nowhere = os.path.join(source_dir, os.path.basename(os.path.dirname(source_dir)))
    for path in sorted(paths - {""}, key=len, reverse=True):  # the first rule that fits is taken
        ask(f"set substitute-path {quote(path)} {quote(nowhere)}")
    if any(not name.startswith("/usr/") for name, _ in others):
        note("the program's sources that the trace does not hold are not read from this machine")
        note("if the program is your own, 'unset substitute-path' lets gdb read them")


def load(path: str, source_dir: str) -> None:
    """Add the symbols of the guest's program, unless it is a script or has no fixed address."""
    with open(path, "rb") as program:
        header = program.read(18)
    if header[:4] != b"\x7fELF" or header[16:] != b"\x02\x00":
        return
    sources = read_symbols(path)
    if sources is not None:
        hide_sources(sources, source_dir)
        return
    if any(objfile.username == path for objfile in gdb.objfiles()):
        ask(f"remove-symbol-file {quote(path)}")
    note("the program's symbols are left out: they are damaged, or hold control characters")
