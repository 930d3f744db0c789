"""The words of a command line, checked against the table of options."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.policy.options.declaration import Option
from crawler.settings import options
from webbase import UsageError

USAGE = """\
crawler [options] [--] URL...     register these home pages and crawl them
crawler -update [options]         refresh what is due, under every home page
crawler [options]                 resume interrupted passes"""


@dataclass
class Arguments:
    """A command line, sorted into its options and its other words."""

    given: dict[str, Any] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    """The words that are no option, and so are URLs."""
    overridden: set[str] = field(default_factory=set)
    """The settings of which a later value replaced an earlier one."""

    def pick(self, names: Sequence[str] | set[str]) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in names}


def parse(words: Sequence[str]) -> Arguments:
    found, rest = Arguments(), list(reversed(words))
    written: dict[str, list[object]] = {}
    while rest:
        word = rest.pop()
        if word == "--":
            found.words += reversed(rest)
            break
        if not word.startswith("-") or word == "-":
            found.words.append(word)
            continue
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        option = options.find(name)
        if not option.metavar:
            if equals:
                raise UsageError(f"-{name} takes no value")
            found.given[option.name] = True
            continue
        if not equals:
            is_optional = option.metavar.startswith("[")
            if is_optional and not (rest and re.match(r"(?!-[a-z-])(?!\w+://)", rest[-1])):
                rest.append(str(option.default))
            is_text = option.name in ("find", "search", "password")
            if not rest or (
                not is_text
                and re.sub("^--?", "", rest[-1]) in options.OPTIONS
                and rest[-1][0] == "-"
            ):
                raise UsageError(f"-{name} needs a value: {option.metavar}")
            value = rest.pop()
        # A wrapper script's settings give way to the user's, as the config file's do.
        if option.in_file and not option.adds_up and written.pop(option.name, [value]) != [value]:
            found.overridden.add(option.name)
        written.setdefault(option.name, []).append(value)
        found.given[option.name] = option.read(written[option.name])
    return found


def described(option: Option) -> str:
    default, text = option.default, option.help + " Repeatable." * option.adds_up
    if not option.metavar or option.metavar.startswith("[") or option.name == "accept":
        return text
    if default is None or default in ("", ()):
        return text
    if option.metavar in ("SIZE", "BYTES"):
        default = f"{default >> 20}M"
    return f"{text} Default: {default}."


def help_lines() -> Iterator[str]:
    width = min(100, max(60, shutil.get_terminal_size().columns))
    yield USAGE
    for topic, listed in options.TOPICS.items():
        yield f"\n{topic}"
        for option in listed:
            head = f"  -{option.name} {option.metavar}".ljust(27)
            yield textwrap.fill(
                described(option), width, initial_indent=head, subsequent_indent=" " * 27
            )
