"""The options that are stored with a home page, and those of a URL that several share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

from crawler.extract import types
from crawler.extract.robots import agent_token, spell_path
from crawler.policy.filter import Filter
from crawler.policy.option import declare
from crawler.policy.politeness import Delay
from crawler.policy.recipe import Recipe, any_of
from crawler.policy.values import (
    between,
    days,
    expected,
    home_url,
    label,
    line,
    mime_types,
    page_url,
    path_prefixes,
    plain,
    positive_size,
    seconds,
    whole,
)
from webbase import __version__, urls

stored = partial(declare, jobs="crawl set", in_file=True)
one_run = partial(declare, jobs="crawl set refresh rebuild", in_file=True)
"""Stored if it comes with a URL. Without one it holds for that run."""

_ACCEPT = ",".join((*types.HTML, "text/plain", *types.DOCUMENTS, types.GOPHER_MENU))
_DROP = "phpsessid jsessionid aspsessionid* sessionid cfid cftoken utm_*"
_RENDER = ("never", "auto", "always")


def _filter(text: str) -> str:
    return Filter(text).expression


def _delay(text: str) -> float | str:
    delay = Delay.parse(text)
    return text if delay.has_ranges else plain(delay.default)


def _selector(text: str) -> str:
    from crawler.extract.selector import check

    check(text)
    return text


def _render(text: str) -> str:
    if text not in _RENDER:
        raise expected("never, auto or always", text)
    return text


def _accept(text: str) -> str:
    return ",".join(mime_types(text))


@dataclass(frozen=True)
class Rules:
    """Each field but the last is the option of that name."""

    depth: int = stored(
        "N", "The most documents kept. 0 is the URL alone, -1 no limit.", whole(-1), 0
    )
    level: int | None = stored("N", "The most link levels. The home page is level 1.", whole(1))
    filter: str | None = stored(
        "EXPR", "Load only URLs that match, such as '/docs/ && !/old/i'.", _filter
    )
    noindex: str | None = stored("EXPR", "Follow but do not index URLs that match.", _filter)
    allow: str = stored("LIST", "Path prefixes to load, also outside the base.", path_prefixes, "")
    disallow: str = stored(
        "LIST", "Path prefixes to leave out. The longest match wins.", path_prefixes, ""
    )
    include: tuple[str, ...] = stored(
        "URL", "A further URL prefix, on any server.", home_url, (), repeatable=True
    )
    exclude: tuple[str, ...] = stored(
        "URL", "A URL prefix to leave out, whatever else admits it.", page_url, (), repeatable=True
    )
    all_links: bool = stored("", "Also follow links that act, such as log out, edit and sort.")
    embeds: bool = stored("", "Also load images, styles and scripts, if -accept takes them.")
    accept: str = stored(
        "TYPES",
        "The MIME types kept (HTML, text, documents, Gopher menus).",
        _accept,
        _ACCEPT,
        separator=",",
    )
    size_limit: int = stored("BYTES", "Exclude larger bodies.", positive_size, 32 << 20)
    timeout: float = one_run(
        "SEC", "For connecting and for silence; five times that in all.", seconds, 30
    )
    loaded_delay: float = one_run("DAYS", "Until a loaded or redirected URL is due again.", days, 7)
    modified_delay: float = one_run(
        "DAYS", "The same for not_modified (-not_modified_delay).", days, 30
    )
    not_found_delay: float = one_run(
        "DAYS", "The same for not_found, and wrong type or size.", days, 60
    )
    timeout_delay: float = one_run("DAYS", "The same for timeout, denied and held pages.", days, 3)
    robot_delay: float | str = one_run(
        "SEC",
        "Between requests to one server. By its time of day: 60,0800-1800=120,0200-0300=wait.",
        _delay,
        60,
    )
    delay_offset: float | None = one_run(
        "HOURS", "The server's time is ours plus this.", between(-24, 24)
    )
    connections: int = one_run("N", "Requests at once to a server whose delay is 0.", whole(1), 8)
    agent: str = one_run(
        "NAME",
        "The User-Agent, and the name looked up in robots.txt.",
        line,
        f"webbase/{__version__}",
    )
    robots_agent: str | None = stored(
        "NAME", "Another name to look up in robots.txt and robots tags.", line
    )
    nocookies: bool = stored(
        "", "Send back only the cookies of the config file, a login or a chain of redirects."
    )
    unescape: bool = stored("", "Decode escapes in the queries of found links.")
    drop_params: str = stored("LIST", "Parameters removed from found links.", str, _DROP)
    sitemap: tuple[str, ...] = stored(
        "URL", "A further sitemap or feed.", home_url, (), repeatable=True
    )
    nositemaps: bool = stored("", "Read no sitemap and no feed.")
    noprobe: bool = stored("", "Do not ask for a made-up URL to learn the not-found page.")
    sitemap_delay: float = one_run("DAYS", "How often sitemaps are read.", days, 1)
    content: str = stored(
        "WHAT", "A page's text: its main content, all of it, or a CSS selector.", _selector, "main"
    )
    ignore_css: str | None = stored(
        "SELECTOR",
        "Leave these elements out of a page's text.",
        _selector,
        separator=",",
        joins_repeats=True,
    )
    render: str = stored(
        "WHEN",
        "Build pages in a browser: never, auto (those with next to no text) or always.",
        _render,
        "never",
    )
    render_post: bool = stored("", "Let a rendered page send POST to its own server.")
    keep_versions: bool = stored("", "Keep the bytes of every changed version for good.")
    keep_orphans: bool = stored("", "Keep and refresh pages that nothing links to.")
    max_removal: float = one_run(
        "PERCENT", "Hold removals above this share. 100 turns the brake off.", between(0, 100), 20
    )
    give_up_delay: float = one_run("DAYS", "Remove a page that has failed for this long.", days, 90)
    adaptive: bool = one_run("", "Schedule each page by its rate of change.")
    min_delay: float = one_run("DAYS", "The shortest delay of -adaptive.", days, 0.04)
    max_delay: float = one_run("DAYS", "The longest delay of -adaptive.", days, 60)
    tag: str | None = stored("TEXT", "A label for -where_start and for search.", label)

    verbatim: bool = False
    """For the mirror, the survey and the Gopher report, which show a site as it is: follow what
    its markup links to and nothing more, and take each answer at its word."""

    @property
    def robot(self) -> str:
        """Who we are to robots.txt and robots tags."""
        return self.robots_agent or self.agent

    @property
    def render_mode(self) -> str | None:
        """Stored with a page, which is due when it differs. None if no page is rendered."""
        if self.render == "never" or self.verbatim:
            return None
        return f"{self.render} post" if self.render_post else self.render

    @cached_property
    def url_filter(self) -> Filter | None:
        return Filter(self.filter) if self.filter else None

    @cached_property
    def noindex_filter(self) -> Filter | None:
        return Filter(self.noindex, "noindex") if self.noindex else None

    @cached_property
    def delay(self) -> Delay:
        return Delay.parse(str(self.robot_delay))

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(
            ignore_css=self.ignore_css,
            agent=agent_token(self.robot),
            drop_params=self.drop_params,
            unescape=self.unescape,
            content=self.content,
            verbatim=self.verbatim,
            routes=self.render_mode is not None,
        )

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
        return any_of(self.accept).match(content_type) is not None


def shared(ranked: Sequence[Rules]) -> Rules:
    """The rules for a URL that all these cover. Its revisit delay is the shortest of theirs."""
    return ranked[0] if len(ranked) == 1 else _merge(tuple(ranked))


@lru_cache(maxsize=1024)
def _merge(several: tuple[Rules, ...]) -> Rules:
    slowest = max(several, key=lambda rules: (rules.delay.default, rules.delay.has_ranges))
    return replace(
        several[0],
        robot_delay=slowest.robot_delay,
        delay_offset=slowest.delay_offset,
        accept=",".join(rules.accept for rules in several),
        size_limit=max(rules.size_limit for rules in several),
        render=max((rules.render for rules in several), key=_RENDER.index),
        render_post=any(rules.render_post for rules in several),
    )
