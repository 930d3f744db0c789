"""The options that are stored with a home page, and those of a URL that several share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

from crawler.extract.detect import mime_types as types
from crawler.extract.site.robots import PathRule, agent_token, precedence
from crawler.policy.options.extraction_recipe import USUALLY_DROPPED, Recipe, any_of
from crawler.policy.options.filter_expression import Filter, all_of
from crawler.policy.options.option_type import declare
from crawler.policy.options.values import (
    between,
    days,
    expected,
    label,
    line,
    mime_types,
    parameter_names,
    path_patterns,
    plain,
    positive_size,
    seconds,
    single_url,
    split_paths,
    url_prefix,
    whole,
)
from crawler.policy.timing.delay_by_time_of_day import Delay
from webbase import __version__, urls

stored = partial(declare, jobs="crawl set", in_file=True)
one_run = partial(declare, jobs="crawl set refresh rebuild", in_file=True)
"""An option that is stored if it comes with a URL, and otherwise holds for that run."""
scheduling = partial(declare, jobs="crawl set rebuild", in_file=True)
"""Like `one_run`, but it decides when a page is due, so `-refresh` does not take it."""

_ACCEPT = ",".join((*types.HTML, "text/plain", *types.DOCUMENTS, types.GOPHER_MENU))
_FOR_LINKS = "level filter allow disallow include exclude all_links embeds sitemap sitemap_delay"
_RENDER = ("never", "auto", "always")

FOR_COPYING = {
    "content": "all",
    "all_links": True,
    "related_links": False,
    "expects_text": False,
    "learns_urls": False,
}
"""The defaults of a mirror, a survey and a Gopher report, which show a site and index nothing."""


def _filter(text: str) -> str:
    return Filter(text).expression


def _delay(text: str) -> float | str:
    delay = Delay.parse(text)
    return text if delay.has_ranges else plain(delay.default)


def _selector(text: str) -> str:
    from crawler.extract.html.tree import compile_selector

    compile_selector(text)
    return text


def _languages(text: str) -> str:
    from crawler.extract.documents.pdf import ocr

    ocr.check(text)
    return text


def _render(text: str) -> str:
    if text not in _RENDER:
        raise expected("never, auto or always", text)
    return text


def _sitemap(text: str) -> str:
    return urls.document(single_url(text))


def _as_in_a_url(pattern: str) -> str:
    url = urls.resolve(f"http://h{pattern}") if pattern.startswith("/") else None
    return url.removeprefix("http://h") if url else pattern


@dataclass(frozen=True)
class Rules:
    """Each declared field is the option of that name."""

    depth: int = stored(
        "N", "The most documents kept. 0 is the URL alone, -1 no limit.", whole(-1), 0
    )
    level: int | None = stored("N", "The most link levels. The home page is level 1.", whole(1))
    filter: str | None = stored(
        "EXPR", "Load only URLs that match, such as '/docs/ && !/old/i'.", _filter, join=all_of
    )
    noindex: str | None = stored(
        "EXPR", "Follow but do not index URLs that match.", _filter, join=" || ".join
    )
    allow: str = stored(
        "LIST",
        "Paths to load, also outside the base URL. * and $ are as in robots.txt.",
        path_patterns,
        "",
        join=" ".join,
    )
    disallow: str = stored(
        "LIST",
        "Paths to leave out, written the same way. The longest match wins.",
        path_patterns,
        "",
        join=" ".join,
    )
    include: tuple[str, ...] = stored(
        "URL", "A further URL prefix, on any server.", url_prefix, (), repeatable=True
    )
    exclude: tuple[str, ...] = stored(
        "URL",
        "A URL prefix to leave out, whatever else admits it.",
        url_prefix,
        (),
        repeatable=True,
    )
    all_links: bool = stored("", "Also follow links that act, such as log out, edit and sort.")
    embeds: bool = stored("", "Also load images, styles and scripts, if -accept takes them.")
    check_links: bool = stored(
        "", "Ask whether outside links and embedded files answer. See the view broken_links."
    )
    accept: str = stored(
        "TYPES",
        "The MIME types kept (HTML, text, documents, Gopher menus).",
        mime_types,
        _ACCEPT,
        join=",".join,
    )
    size_limit: int = stored("BYTES", "Exclude larger bodies.", positive_size, 32 << 20)
    timeout: float = one_run(
        "SEC", "For connecting and for silence; five times that in all.", seconds, 30
    )
    loaded_delay: float = scheduling(
        "DAYS", "Until a loaded or redirected URL is due again.", days, 7
    )
    modified_delay: float = scheduling(
        "DAYS", "The same for not_modified (-not_modified_delay).", days, 30
    )
    not_found_delay: float = scheduling(
        "DAYS", "The same for not_found, and wrong type or size.", days, 60
    )
    timeout_delay: float = scheduling(
        "DAYS", "The same for timeout, denied and held pages.", days, 3
    )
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
    drop_params: str = stored(
        "LIST",
        "Parameters removed from found links.",
        parameter_names,
        USUALLY_DROPPED,
        join=" ".join,
    )
    sitemap: tuple[str, ...] = stored(
        "URL", "A further sitemap or feed.", _sitemap, (), repeatable=True
    )
    nositemaps: bool = stored("", "Read no sitemap and no feed.")
    noprobe: bool = stored("", "Do not ask for a made-up URL to learn the not-found page.")
    sitemap_delay: float = scheduling("DAYS", "How often sitemaps are read.", days, 1)
    content: str = stored(
        "WHAT", "A page's text: its main content, all of it, or a CSS selector.", _selector, "main"
    )
    ignore_css: str | None = stored(
        "SELECTOR",
        "Leave these elements out of a page's text.",
        _selector,
        join=",".join,
    )
    ocr: str | None = stored(
        "LANGUAGES", "Read scanned PDFs with Tesseract, in languages such as eng+deu.", _languages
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
    adaptive: bool = scheduling("", "Schedule each page by its rate of change.")
    min_delay: float = scheduling("DAYS", "The shortest delay of -adaptive.", days, 0.04)
    max_delay: float = scheduling("DAYS", "The longest delay of -adaptive.", days, 60)
    public: bool = stored("", "Show the public its pages that were read with credentials.")
    tag: tuple[str, ...] = stored(
        "TEXT",
        "A label for search and messages. start.tag holds the first.",
        label,
        (),
        repeatable=True,
    )

    related_links: bool = True
    """Also follow the links in headers and documents, and to translations and viewers' files."""
    expects_text: bool = True
    """A site that yields no text for the index is reported as a problem."""
    learns_urls: bool = True
    """URLs without end are left out, and parameters that only carry a token are dropped."""
    tokens: tuple[str, ...] = ()
    """The parameters that the site has shown to carry only a token."""

    @property
    def robot(self) -> str:
        """Who we are to robots.txt and robots tags."""
        return self.robots_agent or self.agent

    @property
    def render_mode(self) -> str | None:
        """Stored with a page, which is due when it differs. None if no page is rendered."""
        if self.render == "never":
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
            tokens=self.tokens,
            unescape=self.unescape,
            content=self.content,
            related_links=self.related_links,
            routes=self.render_mode is not None,
            ocr=self.ocr,
        )

    @cached_property
    def path_rules(self) -> list[PathRule]:
        """Those of `-allow` and `-disallow`, the longest first. Of equals, allow wins."""
        found = [
            PathRule.parse(_as_in_a_url(pattern), allows, pattern)
            for listed, allows in ((self.allow, True), (self.disallow, False))
            for pattern in split_paths(listed)
        ]
        return sorted(found, key=precedence, reverse=True)

    @property
    def columns(self) -> dict[str, object]:
        """What a home page's row repeats of its options, for SQL to read."""
        first, further = next(iter(self.tag), None), "\n".join(self.tag[1:]) or None
        return {"depth": self.depth, "level": self.level, "tag": first, "further_tags": further}

    def without_effect(self) -> dict[str, str]:
        """The options that the others leave nothing to do, each with the reason."""
        cases = [
            (self.depth == 0, _FOR_LINKS, "with -depth 0, which follows no link; add -depth -1"),
            (self.nositemaps, "sitemap sitemap_delay", "with -nositemaps"),
            (self.render == "never", "render_post", "without -render"),
            (not self.adaptive, "min_delay max_delay", "without -adaptive"),
            (not self.delay.has_ranges, "delay_offset", "unless -robot_delay has times of day"),
        ]
        return {name: why for holds, names, why in cases if holds for name in names.split()}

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
