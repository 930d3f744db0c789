"""The index's tuning: the `-hook_*` options, and mifluz's configuration file behind them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from webbase import decode_text_file
from webbase.errors import UsageError

DEFAULT_CACHE_SIZE = 10_000_000
DEFAULT_PAGE_SIZE = 4096

_MAX_FILE = 1 << 20
_LINE = re.compile(r"(?P<name>[\w.-]+)\s*[:=]\s*(?P<value>.*)")
_SIZE = re.compile(r"([0-9]{1,18})\s*([kmg]?)b?")
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_SWITCHES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True, slots=True)
class Tuning:
    """The sizes and compression that an engine writes with. Each is None unless it was given."""

    cache_size: int | None = None
    page_size: int | None = None
    compress: bool | None = None

    @classmethod
    def load(
        cls,
        cache_size: int | None = None,
        page_size: int | None = None,
        compress: bool | int | None = None,
    ) -> Self:
        """These values, with those of `$MIFLUZ_CONFIG` or `~/.mifluz` for the ones not given."""
        saved = _saved()
        if compress is None:
            compress = saved.get("wordlist_compress")
        return cls(
            saved.get("wordlist_cache_size") if cache_size is None else cache_size,
            saved.get("wordlist_page_size") if page_size is None else page_size,
            None if compress is None else bool(compress),
        )

    def cache_within(self, least: int, most: int) -> int:
        size = DEFAULT_CACHE_SIZE if self.cache_size is None else self.cache_size
        return min(max(size, least), most)


def _saved() -> dict[str, int]:
    named = os.environ.get("MIFLUZ_CONFIG")
    path = Path(os.path.expanduser(named or "~/.mifluz"))
    if not named and not os.path.isfile(path):
        return {}
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE + 1)
        if len(data) > _MAX_FILE:
            raise UsageError(f"{path} is too large to be mifluz settings")
        return _settings(decode_text_file.decode(data), path)
    except OSError as error:
        raise UsageError(f"cannot read the mifluz settings {path}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"cannot read the mifluz settings {path}: {error}") from None


def _settings(text: str, path: Path) -> dict[str, int]:
    settings: dict[str, int] = {}
    line = ""
    for number, part in enumerate([*text.split("\n"), ""], 1):
        line += part.partition("#")[0].strip()
        if line.endswith("\\"):
            line = line[:-1] + " "
            continue
        if line.strip():
            try:
                settings.update(_setting(line.strip().lower()))
            except ValueError as error:
                raise UsageError(f"{path}, line {number}: {error}") from None
        line = ""
    return settings


def _setting(line: str) -> dict[str, int]:
    match = _LINE.fullmatch(line)
    if not match:
        raise ValueError("expected a line such as 'wordlist_cache_size: 10000000'")
    name, value = match["name"], match["value"].strip("\"'")
    if name == "wordlist_compress":
        if value not in _SWITCHES:
            raise ValueError(f"{name} takes 1 or 0, not {value[:40]!r}")
        return {name: _SWITCHES[value]}
    if name in ("wordlist_cache_size", "wordlist_page_size"):
        if not (size := _SIZE.fullmatch(value)):
            raise ValueError(f"{name} takes a number of bytes, not {value[:40]!r}")
        return {name: int(size[1]) * _UNITS[size[2]]}
    # mifluz has many more settings, and a file written for it should still load.
    return {}
