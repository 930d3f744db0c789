"""The words of a command line, checked against the table of options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.settings import options
from webbase import UsageError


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
        if option.name == "help" and not equals:
            # Its value is an option's name, which people write with or without the dash.
            value = rest.pop() if rest and rest[-1].lstrip("-") != "json" else ""
            value = "" if "://" in value else value
        elif not equals:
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
