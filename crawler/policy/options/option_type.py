"""What an option is. Its one declaration drives parsing, `-help`, storage and the config file."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any

from crawler.policy.options import values
from webbase import UsageError

CRAWL = "crawl"
"""The job of a command line that names no other."""


@dataclass(frozen=True)
class Option:
    """One option: its name, its help, how its value is read, and the jobs that take it."""

    name: str
    metavar: str
    """Empty for a switch, and in brackets if the value may be left out."""
    help: str
    parse: Callable[[str], Any] = str
    default: Any = None
    _: KW_ONLY
    jobs: str | None = ""
    """The jobs that take it, separated by spaces. None is all."""
    in_file: bool = False
    """Whether the config file may hold it."""
    repeatable: bool = False
    """Its value is a list, with an item for each time that it is given."""
    join: Callable[[list[str]], str] | None = None
    """Makes one value of several. With neither this nor `repeatable`, several are refused."""
    command: str | None = None
    """Makes it a job: the module of `crawler.cli.commands` that holds `do_<name>`."""
    takes_urls: bool = False

    def goes_with(self, job: str) -> bool:
        return job == self.name or self.jobs is None or job in self.jobs.split()

    @property
    def adds_up(self) -> bool:
        return self.repeatable or self.join is not None

    def read(self, value: object) -> Any:
        """The checked value, from the command line's text or from a TOML or Python value.

        A list stands for the option given once for each of its items.
        """
        try:
            if not self.metavar:
                if value not in (True, False):
                    raise values.expected("true or false", str(value))
                return bool(value)
            several = list(value) if isinstance(value, list | tuple) else [value]
            checked = list(dict.fromkeys(map(self._read_one, several)))
            if self.join:
                return self.parse(self.join(checked))
            if self.repeatable:
                return checked
            if len(checked) != 1:
                raise ValueError(f"takes one value, and is given {len(checked)}")
            return checked[0]
        except ValueError as error:
            raise UsageError(f"-{self.name}: {error}") from None

    def _read_one(self, value: object) -> Any:
        if isinstance(value, bool) and self.parse is not values.bit:
            raise values.expected(f"a value, {self.metavar}", str(value).lower())
        if isinstance(value, Iterable) and not isinstance(value, str):
            kind = "table" if isinstance(value, Mapping) else type(value).__name__
            raise ValueError(f"expected a plain value, not a {kind}")
        text = str(int(value) if isinstance(value, bool) else value)
        if re.search(r"[\x00\ud800-\udfff]", text):
            raise values.expected("text in UTF-8", text)
        return self.parse(text)


def declare(
    metavar: str, help: str, parse: Callable[[str], Any] = str, default: Any = None, **more: Any
) -> Any:
    """A field of a dataclass that is also the option of its name."""
    if not metavar:
        default = False
    option = Option("", metavar, help, parse, default, **more)
    return field(default=default, metadata={"option": option})


def declared_in(record: Any) -> list[Option]:
    """The options that a dataclass declares."""
    own = (each for each in fields(record) if "option" in each.metadata)
    return [replace(each.metadata["option"], name=each.name) for each in own]
