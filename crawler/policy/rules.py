"""The options of a home page, ready for use, and those of a URL that several share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import cached_property, lru_cache
from urllib.parse import unquote
from zlib import crc32

from crawler.extract.extraction import VERSION
from crawler.extract.robots import agent_token, spell_path
from crawler.policy.filter import Filter
from crawler.policy.politeness import Delay
from webbase import urls

_ESCAPES = re.compile(r"(?:%(?!2[0356b]|3d|[01][0-9a-f])[0-9a-f]{2})+", re.IGNORECASE)


@dataclass(frozen=True)
class Recipe:
    """All that decides what is read out of a body."""

    ignore_css: str | None
    agent: str
    drop_params: str
    unescape: bool

    @cached_property
    def number(self) -> int:
        return crc32(f"{VERSION} {self!r}".encode())

    def clean(self, url: str) -> str:
        """A found link without its session parameters."""
        if ("?" not in url and ";" not in url) or not url.startswith("http"):
            return url
        dropped = _any_of(self.drop_params).match

        def kept(parameter: str) -> bool:
            return not dropped(parameter.partition("=")[0])

        def without(match: re.Match[str]) -> str:
            return match[0] if kept(match[1]) else ""

        path, mark, query = url.partition("?")
        path = re.sub(r";([^;/]*)", without, path)
        groups = ([*filter(kept, group.split(";"))] for group in query.split("&"))
        parameters = [";".join(group) for group in groups if group]
        if query and not parameters:
            mark = ""
        query = "&".join(parameters)
        if self.unescape:
            query = _ESCAPES.sub(_unescape, query)
        cleaned = path + mark + query
        return url if cleaned == url else urls.normalize(cleaned) or url


def _unescape(match: re.Match[str]) -> str:
    # Bytes above ASCII would only be escaped again.
    return re.sub(r"%[2-7].", lambda escape: unquote(escape[0]), match[0])


@lru_cache(maxsize=256)
def _any_of(patterns: str) -> re.Pattern[str]:
    either = "|".join(map(translate, patterns.replace(",", " ").split()))
    return re.compile(either or r"(?!)", re.IGNORECASE)


@dataclass(frozen=True)
class Rules:
    """Each field is the option of that name."""

    depth: int
    level: int | None
    filter: str | None
    allow: str
    disallow: str
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    embeds: bool
    accept: str
    size_limit: int
    timeout: float
    loaded_delay: float
    modified_delay: float
    not_found_delay: float
    timeout_delay: float
    robot_delay: float | str
    delay_offset: float | None
    connections: int
    agent: str
    robots_agent: str | None
    unescape: bool
    drop_params: str
    sitemap: tuple[str, ...]
    nositemaps: bool
    noprobe: bool
    sitemap_delay: float
    ignore_css: str | None
    keep_versions: bool
    keep_orphans: bool
    max_removal: float
    give_up_delay: float
    adaptive: bool
    min_delay: float
    max_delay: float
    tag: str | None

    @property
    def robot(self) -> str:
        """Who we are to robots.txt and robots tags."""
        return self.robots_agent or self.agent

    @cached_property
    def url_filter(self) -> Filter | None:
        return Filter(self.filter) if self.filter else None

    @cached_property
    def delay(self) -> Delay:
        return Delay.parse(str(self.robot_delay))

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(self.ignore_css, agent_token(self.robot), self.drop_params, self.unescape)

    @cached_property
    def prefixes(self) -> list[tuple[str, bool]]:
        """Each path prefix and whether it allows, the longest first. Of equals, allow wins."""
        listed = [(p, True) for p in self.allow.split()] + [
            (p, False) for p in self.disallow.split()
        ]
        written = [(urls.normalize(f"http://h{p}") or p, allows) for p, allows in listed]
        paths = [
            (spell_path(prefix.removeprefix("http://h")), allows) for prefix, allows in written
        ]
        return sorted(paths, key=lambda pair: -len(pair[0]))

    def accepts(self, content_type: str) -> bool:
        return _any_of(self.accept).match(content_type) is not None


def shared(oldest_first: Sequence[Rules]) -> Rules:
    """The rules for a URL that all these cover. Its revisit delay is the shortest of theirs."""
    return oldest_first[0] if len(oldest_first) == 1 else _merge(tuple(oldest_first))


@lru_cache(maxsize=1024)
def _merge(several: tuple[Rules, ...]) -> Rules:
    slowest = max(several, key=lambda rules: (rules.delay.default, rules.delay.has_ranges))
    return replace(
        several[0],
        robot_delay=slowest.robot_delay,
        delay_offset=slowest.delay_offset,
        accept=",".join(rules.accept for rules in several),
        size_limit=max(rules.size_limit for rules in several),
    )
