"""gromit's settings: their names, their values, and what they ask of the engine."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from crawler.mirror.paths import STATE
from crawler.policy.options import values
from crawler.policy.options.option_type import declare, declared_in
from crawler.settings import options
from webbase import __version__, urls

TEXT_TYPES = ("text/html", "text/plain")

_PATH = r"^[^\/]*\/\/[^\/]*(?=\/)[^?]*"
_STATIC = "css|m?js|png|jpe?g|gif|svg|webp|avif|ico|woff2?|[ot]tf|eot|mp[34]|webm|ogg|webmanifest"
_NO_PROGRAMS = rf"!/{_PATH}(?:\/cgi-bin\/|\.cgi\b)/i"
_NO_QUERIES = r"!/\?/"
# The query of style.css?v=1 only defeats caches, and a mirror is of little use without the file.
_ONLY_STATIC_QUERIES = rf"({_NO_QUERIES} || /{_PATH}\.(?:{_STATIC})\?/i)"


def _switch(text: str) -> bool:
    if text.lower() not in ("1", "on", "yes", "true", "0", "off", "no", "false"):
        raise values.expected("1 or 0", text)
    return text.lower() in ("1", "on", "yes", "true")


def _force(text: str) -> int:
    if text not in ("-1", "0"):
        raise values.expected("-1 (everything again) or 0 (only what is newer)", text)
    return int(text)


def _limit(text: str) -> int | None:
    return max(values.integer(text, -1), 0) or None


def _seconds(text: str) -> float:
    if (seconds := values.number(text)) > 10**7:
        raise values.expected("at most 10000000 seconds", text)
    return values.plain(seconds)


def _webhost(text: str) -> str:
    url = urls.normalize(text if "://" in text else f"http://{text}")
    if url is None or not url.startswith(("http://", "https://")) or "?" in url:
        raise values.expected("a host such as www.example.org or https://example.org", text)
    return url.rstrip("/")


def _webpath(text: str) -> str:
    url = urls.normalize(f"http://host/{text.lstrip('/')}")
    if url is None or "?" in text or "#" in text:
        raise values.expected("a path such as /mirrors", text)
    return urls.split(url)[2]


def _as(option: str) -> Callable[[str], Any]:
    return options.OPTIONS[option].parse


@dataclass(frozen=True)
class MirrorSettings:
    """The settings that hold for a URL."""

    base_dir: str = declare("DIR", "The same as -to.", default=".")
    db_temp: str | None = declare(
        "PATH", "An existing folder for the state, instead of DIR/.gromit."
    )
    delay: float | str = declare(
        "SPEC",
        "Seconds between requests (60), or by the server's time of day:"
        " 60,0800-1800=120,0200-0300=wait.",
        _as("robot_delay"),
        60,
    )
    delay_offset: float | None = declare(
        "HOURS", "The server's time is ours plus this.", _as("delay_offset")
    )
    force_cache: int = declare("{-1,0}", "-1 downloads everything again.", _force, 0)
    max_files: int | None = declare("N", "Stop after this many files.", _limit)
    no_recurse: bool = declare("{1,0}", "Take only the URL itself.", _switch, False)
    no_cgi: bool = declare(
        "{1,0}", "Skip links with a query, /cgi-bin/ or .cgi (1).", _switch, True
    )
    retry_delay: float = declare("SEC", "The wait after a passing error (600).", _seconds, 600)
    retry_max: int = declare("N", "How often to try again (10).", values.integer, 10)
    max_consec_errors: int = declare(
        "N", "Give up after this many errors in a row (50).", values.whole(1), 50
    )
    useragent: str | None = declare("TEXT", "The User-Agent.", _as("agent"))
    shortagent: str | None = declare("NAME", "The name looked up in robots.txt.", _as("agent"))
    sender: str | None = declare("ADDRESS", "The From header.", _as("agent"))
    url: str | None = declare(
        "URL", "A page about this robot, added to the User-Agent.", _as("agent")
    )
    text_only: bool = declare("{1,0}", "Keep only HTML and plain text (1).", _switch, True)
    rewrite_urls: bool = declare("{1,0}", "Point links at the local copies.", _switch, False)
    webhost: str | None = declare("HOST", "Rewritten links start with this host,", _webhost)
    webpath: str | None = declare("PATH", "and with this path.", _webpath)
    skip_download: bool = declare(
        "{1,0}", "No network: only rewrite what is already there.", _switch, False
    )
    log_file: str | None = declare("FILE", "The log (gromit.log in the state folder).")
    nolog: bool = declare("{1,0}", "The same as -nolog and +nolog.", _switch, False)
    quiet: bool = declare("{1,0}", "1 is the same as -q.", _switch, False)
    stack_trace: bool = declare("{1,0}", "Print a trace on a fatal error.", _switch, False)
    stack_crash: bool = declare("{1,0}", "Exit at the first unexpected error.", _switch, False)
    debug: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def set(self, name: str, text: str) -> Self:
        """With one of `NAMES` changed. No text brings back its default; bad text is ValueError."""
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]", text):
            raise values.expected("one line of UTF-8 text", text)
        option = NAMES[name]
        return replace(self, **{option.name: option.parse(text) if text else option.default})

    def text_of(self, name: str) -> str:
        value = getattr(self, NAMES[name].name)
        return "" if value is None else str(int(value) if isinstance(value, bool) else value)

    @property
    def root(self) -> Path:
        return _path(self.base_dir)

    @property
    def state(self) -> Path:
        return _path(self.db_temp) if self.db_temp else self.root / STATE

    @property
    def log(self) -> Path | None:
        if self.nolog:
            return None
        return _path(self.log_file) if self.log_file else self.state / "gromit.log"

    @property
    def agent(self) -> str:
        name = self.useragent or f"{self.shortagent or 'gromit'}/{__version__}"
        return f"{name} (+{self.url})" if self.url else name

    @property
    def link_prefix(self) -> str | None:
        """What links to local copies start with. None if links are not rewritten."""
        if not self.rewrite_urls:
            return None
        if not (self.webhost or self.webpath):
            return ""
        folder = (self.webpath or "").strip("/")
        return f"{self.webhost or ''}/{folder}{'/' * bool(folder)}"

    def manners(self) -> dict[str, Any]:
        """The engine's options that must hold even for pages shared with an earlier run's URL."""
        return {
            "robot_delay": self.delay,
            "delay_offset": self.delay_offset,
            "agent": self.agent,
            "robots_agent": self.shortagent,
        }

    def home_options(self) -> dict[str, Any]:
        """What is stored with each URL, as a home page."""
        queries = _NO_QUERIES if self.text_only else _ONLY_STATIC_QUERIES
        stored = self.manners() | {
            "depth": 0 if self.no_recurse else -1,
            "accept": ",".join(TEXT_TYPES) if self.text_only else "*/*",
            "embeds": not self.text_only,
            "filter": f"{_NO_PROGRAMS} && {queries}" if self.no_cgi else None,
            "include": list(self.include),
            "exclude": list(self.exclude),
            "size_limit": 1 << 30,
            "drop_params": "",
            "noprobe": True,
            "nositemaps": True,
            "max_removal": 100,
        }
        return {name: value for name, value in stored.items() if value is not None}


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


NAMES = {
    "from" if each.name == "sender" else each.name: each for each in declared_in(MirrorSettings)
}
"""The long options, which are also the names that `set` takes."""
