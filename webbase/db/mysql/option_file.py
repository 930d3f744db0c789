"""`~/.my.cnf`. configparser cannot read its `!include` lines or its quoting."""

import re
from collections.abc import Iterator
from pathlib import Path

_GROUPS = ("client", "client-mariadb")
_DEEPEST_INCLUDE = 10
_OPTION = re.compile(r"([\w-]+)\s*(?:=\s*(.*)|#.*)?")
_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "s": " ", "\\": "\\", '"': '"', "'": "'"}


def client_options() -> dict[str, str]:
    """The client's options by name, with `_` for `-`. The last mention of an option counts."""
    return dict(_options(Path.home() / ".my.cnf", depth=0))


def _options(path: Path, depth: int) -> Iterator[tuple[str, str]]:
    try:
        lines = path.read_text("utf-8-sig", "replace").splitlines()
    except (OSError, ValueError):
        # MySQL's client, too, passes over a file that it cannot read.
        return
    group = ""
    for line in map(str.strip, lines):
        if include := re.fullmatch(r"!(include|includedir)\s+(.+)", line):
            named = Path(include[2])
            files = [named] if include[1] == "include" else sorted(named.glob("*.cnf"))
            for file in files if depth < _DEEPEST_INCLUDE else ():
                yield from _options(file, depth + 1)
        elif line.startswith("["):
            group = line[1:].partition("]")[0].strip().lower()
        elif group in _GROUPS and (option := _OPTION.fullmatch(line)):
            name = option[1].lower().replace("-", "_").removeprefix("loose_")
            if option[2] is not None:
                yield name, _value(option[2])
            elif switch := re.fullmatch(r"(?:(skip|disable)_|enable_)?(ssl\w*)", name):
                yield switch[2], "off" if switch[1] else "on"


def _value(text: str) -> str:
    quoted = re.match(r"""(["'])(.*)\1\s*(#.*)?$""", text)
    value = quoted[2] if quoted else text.partition("#")[0].strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
