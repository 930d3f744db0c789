"""Reading gromit's rc files and command line, in order, before anything is done."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from crawler.mirror.settings import NAMES, MirrorSettings
from crawler.policy.options import values
from crawler.settings import options
from crawler.settings.textfiles import read_text
from webbase import UsageError

RC_NAME = ".gromitrc"

_SWITCHES: dict[str, dict[str, Any]] = {
    "-mirror": {"text_only": False, "rewrite_urls": True},
    "-raw": {"text_only": True, "rewrite_urls": False},
    "-q": {"quiet": True},
    "-debug": {"debug": True},
    "+debug": {"debug": False},
    "-nolog": {"nolog": True},
    "+nolog": {"nolog": False},
    "-clearinc": {"include": ()},
}
_WITH_VALUE = ("-include", "-exclude", "-to", "-load", "-save")
_DIRECTIVES = ("set", "include", "exclude", "clearinc", "echo", "debug", "chain")
_SETTABLE = (*NAMES, "head_delay")
_NO_HEAD = "head_delay has no effect: gromit asks with conditional GETs and sends no HEAD"


@dataclass
class Script:
    """All that one command is to do."""

    settings: MirrorSettings = field(default_factory=MirrorSettings)
    sites: list[tuple[MirrorSettings, list[str]]] = field(default_factory=list)
    """URLs that follow each other under the same settings are fetched side by side."""
    saves: dict[str, str] = field(default_factory=dict)
    echoes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def read_rc_files(self) -> None:
        folders = (".", os.path.expanduser("~"), "/usr/local/bin")
        files = {os.path.realpath(f"{each}/{RC_NAME}"): f"{each}/{RC_NAME}" for each in folders}
        for file in files.values():
            if os.path.isfile(file) and not self._read_rc(file):
                return

    def _read_rc(self, file: str) -> bool:
        """Obey an rc file, and return whether it says `chain`."""
        chains = False
        text = self.saves.get(file) or read_text(file)
        for number, line in enumerate(text.split("\n"), start=1):
            word, rest = _first_word(line)
            if word and not word.startswith("#"):
                with values.blaming(f"{file}, line {number}"):
                    self._obey(word.lower(), rest)
                chains |= word.lower() == "chain"
        return chains

    def _obey(self, directive: str, rest: str) -> None:
        if directive == "set":
            name, value = _first_word(rest)
            if not name:
                raise ValueError("set needs a name")
            if (known := _plain(name)) not in _SETTABLE:
                raise ValueError(_unknown("setting", name, _SETTABLE))
            if value.startswith("="):
                raise ValueError(f"write set {name} VALUE, with no =")
            self._set(known, value)
        elif directive in ("include", "exclude"):
            self._add_prefix(directive, rest)
        elif directive == "echo":
            self.echoes.append(rest)
        elif directive == "debug":
            if rest.lower() not in ("", "on", "off"):
                raise values.expected("debug or debug off", f"debug {rest}")
            self.settings = replace(self.settings, debug=rest.lower() != "off")
        elif directive not in _DIRECTIVES:
            raise ValueError(_unknown("directive", directive, _DIRECTIVES))
        elif rest:
            raise values.expected(f"nothing after {directive}", rest)
        elif directive == "clearinc":
            self.settings = replace(self.settings, include=())

    def _set(self, name: str, value: str) -> None:
        if name != "head_delay":
            self.settings = self.settings.set(name, value.strip())
        elif value:
            values.number(value)
            self.notices.append(_NO_HEAD)

    def _add_prefix(self, kind: str, text: str) -> None:
        if len(text.split()) > 1:
            raise values.expected("one URL, with %20 for a space", text)
        listed = (*getattr(self.settings, kind), values.url_prefix(text))
        changes: dict[str, Any] = {kind: tuple(dict.fromkeys(listed))}
        self.settings = replace(self.settings, **changes)

    def read_words(self, words: Sequence[str]) -> None:
        rest, unused = iter(words), None
        for word in rest:
            if word == "--":
                for url in rest:
                    self._add_url(url)
                    unused = None
            elif word.startswith(("-", "+")):
                name = self._take_option(word, rest)
                unused = None if name == "-save" else unused or name
            else:
                self._add_url(word)
                unused = None
        if not self.sites and self.settings.skip_download:
            self.sites.append((_checked(self.settings), []))
        elif not self.sites and not self.saves:
            raise UsageError("no URL is given; -help tells how to name one")
        elif unused:
            self.notices.append(f"{unused} has no effect: options apply to the URLs after them")

    def _take_option(self, word: str, rest: Iterator[str]) -> str:
        written, has_value, value = word.partition("=")
        name = _plain(written.lstrip("-"))
        short = written if written.startswith("+") else f"-{name}"
        # --nolog is the long option, which takes a value.
        if short in _SWITCHES and not (written.startswith("--") and name in NAMES):
            if has_value:
                raise UsageError(f"{written} takes no value")
            self.settings = replace(self.settings, **_SWITCHES[short])
            return short
        if short not in _WITH_VALUE and name not in _SETTABLE:
            known = (*_SWITCHES, *_WITH_VALUE, *(f"--{each}" for each in _SETTABLE))
            raise UsageError(_unknown("option", written, known))
        if not has_value:
            following = next(rest, None)
            if following is None or _is_option(following):
                raise UsageError(f"{written} needs a value")
            value = following
        if short == "-load" and value:
            self._read_rc(value)
            return short
        with values.blaming(written):
            if short in _WITH_VALUE and not value:
                raise ValueError("the value is empty")
            if short == "-save":
                if Path(value).is_dir() or not Path(value).parent.is_dir():
                    raise values.expected("a file in a folder that exists", value)
                self.saves[value] = rc_text(self.settings)
            elif short in ("-include", "-exclude"):
                self._add_prefix(name, value)
            else:
                self._set("base_dir" if short == "-to" else name, value)
        return short if short in _WITH_VALUE else written

    def _add_url(self, word: str) -> None:
        (url,) = options.checked_urls(word)
        if not self.sites or self.sites[-1][0] != self.settings:
            self.sites.append((_checked(self.settings), []))
        self.sites[-1][1].append(url)
        if (self.settings.webhost or self.settings.webpath) and not self.settings.rewrite_urls:
            self.notices.append("webhost and webpath have no effect without -mirror")


def _checked(settings: MirrorSettings) -> MirrorSettings:
    if settings.db_temp and not os.path.isdir(settings.state):
        raise UsageError(f"--db_temp: {settings.state} must be a folder that exists")
    if os.path.exists(settings.root) and not os.path.isdir(settings.root):
        raise UsageError(f"-to: {settings.root} is no folder")
    if (log := settings.log) and settings.log_file:
        will_exist = (settings.root.absolute(), settings.state.absolute())
        if os.path.isdir(log) or not (
            os.path.isdir(log.parent) or log.absolute().parent in will_exist
        ):
            raise UsageError(f"--log_file: {log} must be a file in a folder that exists")
    return settings


def rc_text(settings: MirrorSettings) -> str:
    """An rc file that leads to these settings."""
    lines = [
        "# Settings saved by gromit. A name with no value has its default.",
        *(f"set {name} {settings.text_of(name)}".rstrip() for name in NAMES),
        "debug" if settings.debug else "debug off",
        "clearinc",
        *(f"include {url}" for url in settings.include),
        *(f"exclude {url}" for url in settings.exclude),
    ]
    return "\n".join(lines) + "\n"


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = *text.strip().split(None, 1), "", ""
    return word, rest


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _is_option(word: str) -> bool:
    is_long = word.startswith("--") and _plain(word[2:].partition("=")[0]) in _SETTABLE
    return is_long or word in _SWITCHES or word in _WITH_VALUE


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    near = get_close_matches(name.lower(), list(known), 1)
    hint = f"did you mean {near[0]}?" if near else "gromit -help lists them all"
    return f"unknown {kind} {values.quote(name)}: {hint}"
