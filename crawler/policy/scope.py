"""The gate: whether a home page admits a URL, and by which rule not."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from crawler.extract.site.robots import PathRule, spell_path
from crawler.policy.action_links import LABELLED_DELETE, action_of
from crawler.policy.options.stored_options import Rules
from crawler.policy.traps import views
from webbase import urls
from webbase.records import Page, Reason

VERSION = 3
"""Raise it when the same options come to admit other URLs, and stored pages are judged again."""

MAX_SEGMENTS = 30
MAX_REPEATS = 3
MAX_REDIRECTS = 10


class Refusal(NamedTuple):
    """Why a home page does not admit a URL."""

    reason: Reason
    rule: str
    """The rule that decided, in words."""


def base_url_of(url: str) -> str:
    """A home page's base URL: its directory, or the selector of a Gopher menu."""
    scheme, authority, path = urls.split(url)
    if scheme == "gopher" and path.startswith("/1"):
        return url
    directory = urls.document(path).partition("?")[0].rpartition("/")[0]
    if scheme == "gopher":
        directory = f"/1{directory[2:]}/" if directory[2:] else ""
        return f"gopher://{authority}{directory or '/'}"
    return f"{scheme}://{authority}{directory}/"


def _path(url: str) -> str:
    """The path and query that prefixes are compared with, less Gopher's item type."""
    path = urls.split(url)[2]
    return path[2:] if url.startswith("gopher:") else path


def location(url: str) -> str:
    """A URL's server and path. Those of a folder's pages start with the folder's."""
    return f"{urls.server(url)} {_path(url)}"


def same_host(one: str, other: str) -> bool:
    return urls.hostname(one).removeprefix("www.") == urls.hostname(other).removeprefix("www.")


def base_url_after(home: str, targets: Iterable[str]) -> str:
    """The base URL of a home page that redirects through these URLs."""
    base_url, previous = base_url_of(home), home
    for target in targets:
        if not urls.is_fetchable(target) or not same_host(home, target):
            break
        gains_slash = _path(target).partition("?")[0] == _path(previous).partition("?")[0] + "/"
        if gains_slash or not _path(target).startswith(_path(base_url)):
            base_url = base_url_of(target)
        else:
            base_url = urls.origin(target) + urls.split(base_url)[2]
        previous = target
    return base_url


def is_sitemap(page: Page) -> bool:
    """Whether a home page's answer is of a kind to be read as a sitemap or feed."""
    kind = page.content_type or ""
    if page.reason == Reason.TYPE:
        is_xml = kind.endswith(("xml", "gzip")) and not kind.startswith("image/")
        return is_xml or page.url.endswith((".xml", ".xml.gz"))
    return page.is_document and kind == "text/plain" and "sitemap" in page.url.rpartition("/")[2]


def base_url_of_sitemap(base_url: str) -> str:
    """A sitemap or feed that has a folder of its own lists what is beside that folder."""
    return re.sub(r"(?<=[^/]/)((feeds?|rss2?|atom|sitemaps?)/)+$", "", base_url)


def carry(url: str, old_base_url: str, new_base_url: str) -> str | None:
    """The same path below another base URL, or None if the URL is not below the old one."""
    if urls.server(url) != urls.server(old_base_url) or not _path(url).startswith(
        _path(old_base_url)
    ):
        return None
    rest = _path(url)[len(_path(old_base_url)) :]
    item_type = urls.split(url)[2][:2].ljust(2, "1") if new_base_url.startswith("gopher:") else ""
    return urls.normalize_page(urls.origin(new_base_url) + item_type + _path(new_base_url) + rest)


def trap(url: str, hops: int) -> Refusal | None:
    if len(url) > urls.MAX_BYTES:
        return Refusal(Reason.TRAP, f"the URL is longer than {urls.MAX_BYTES:,} bytes")
    if hops > MAX_REDIRECTS:
        return Refusal(Reason.TRAP, f"more than {MAX_REDIRECTS} redirects lead to it")
    if len(urls.split(url)[1]) > 260:
        return Refusal(Reason.TRAP, "no host name is that long")
    segments = _path(url).partition("?")[0].removeprefix("/").removesuffix("/").split("/")
    if len(segments) > MAX_SEGMENTS:
        return Refusal(Reason.TRAP, f"its path has more than {MAX_SEGMENTS} segments")
    if len(segments) - len(set(segments)) >= MAX_REPEATS:
        segment, count = Counter(segments).most_common(1)[0]
        if count > MAX_REPEATS:
            return Refusal(Reason.TRAP, f"its path holds {segment!r} more than {MAX_REPEATS} times")
    return None


class _Exclusion(NamedTuple):
    """A prefix of `-exclude`, which also keeps out the twins of what it names."""

    prefix: str
    place: str | None
    """None if that would take in the home page: `-exclude http://h/` means that spelling alone."""

    @classmethod
    def of(cls, prefix: str, home: str) -> "_Exclusion":
        with_twins = cls(prefix, spell_path(urls.place(prefix)))
        return cls(prefix, None) if with_twins.covers(home) else with_twins

    def covers(self, url: str) -> bool:
        if self.place is None:
            return url.startswith(self.prefix)
        return spell_path(urls.place(url)).startswith(self.place)


class Scope:
    """The part of the gate that one home page's own options decide."""

    def __init__(self, home: str, base_url: str, rules: Rules) -> None:
        self._home, self._base_url, self._rules = home, base_url, rules
        self._server, self._directory = urls.server(base_url), _path(base_url)
        self._is_gopher = base_url.startswith("gopher:")
        self._excluded = [_Exclusion.of(prefix, home) for prefix in rules.exclude]
        is_confined = self._directory != "/" and not (rules.include or rules.allow)
        self.only_folder = location(base_url) if is_confined else None
        """The `location` outside which no link is admitted, unless that is a whole server."""

    def refusal(self, url: str, level: int, hops: int) -> Refusal | None:
        """Why the options rule out a URL, or None.

        `level` is 1 for the home page and its redirects, which only a move can rule out.
        """
        if not urls.is_fetchable(url):
            return Refusal(Reason.SCOPE, "only http, https and gopher URLs are fetched")
        if url == self._home:
            return None
        rules = self._rules
        if urls.is_route(url) and not rules.render_mode:
            return Refusal(Reason.SCOPE, "a hash route is a page only under -render")
        if level == 1:
            if rules.depth and not same_host(url, self._home) and not url.startswith(rules.include):
                return Refusal(Reason.SCOPE, "the home page redirects to it, on another host")
            return trap(url, hops)
        for exclusion in self._excluded:
            if exclusion.covers(url):
                return Refusal(Reason.DISALLOW, f"it is under {exclusion.prefix} of -exclude")
        path, included = _path(url), url.startswith(rules.include)
        at_home = urls.server(url) == self._server and url.startswith("g") == self._is_gopher
        inside = included or (at_home and path.startswith(self._directory))
        if rules.path_rules and (at_home or included):
            matching = self._matching(path)
            inside = inside or any(rule.allows for rule in matching)
            if inside and matching and not matching[0].allows:
                return Refusal(Reason.DISALLOW, f"it is under {matching[0].source} of -disallow")
        if not inside:
            return Refusal(Reason.SCOPE, f"it is outside the base URL {self._base_url}")
        if rules.url_filter and (term := rules.url_filter.refusal(url)):
            return Refusal(Reason.FILTER, f"it fails the term {term} of -filter")
        return trap(url, hops)

    def action(
        self,
        url: str,
        level: int,
        hops: int,
        *,
        has_credentials: bool = False,
        is_labelled_delete: bool = False,
    ) -> Refusal | None:
        """The refusal of a link that acts. It stands apart, since a sitemap can overrule it."""
        if self._is_exempt(url, level):
            return None
        path = _path(url)
        action = action_of(path, by_redirect=hops > 0, has_credentials=has_credentials)
        if action is None and is_labelled_delete:
            # Its URL does not show what it does, so any rule but that for a folder names it.
            named = (rule.source for rule in self._matching(path) if rule.allows)
            is_named = any(
                not source.rstrip("*").endswith("/") or source == path for source in named
            )
            action = None if is_named else LABELLED_DELETE
        if action is None or self._is_named(path):
            return None
        rule = f'it is a link that acts, by the row "{action.name}"'
        return Refusal(Reason.ACTION, f"{rule}; -allow {path} admits it, and -all_links all such")

    def may_be_needless(self, url: str, level: int, hops: int) -> bool:
        """Whether a URL may be left out as another view of a page.

        A redirect's target never is, since the server may have the page nowhere else.
        """
        if hops or not views.may_be_one(url):
            return False
        return not (self._is_exempt(url, level) or self._is_named(_path(url)))

    def is_allowed(self, url: str) -> bool:
        """Whether a path of `-allow` fits the URL."""
        return any(rule.allows for rule in self._matching(_path(url)))

    def _is_exempt(self, url: str, level: int) -> bool:
        is_home = level == 1 or url == self._home
        return self._rules.all_links or is_home or not url.startswith("http")

    def _is_named(self, path: str) -> bool:
        """Whether `-allow` asks for this action. To open a folder is not to ask for its log-out."""
        return any(
            # A number stands in for each *, as in /node/*/edit.
            "?" in rule.source
            or action_of(
                "/" + rule.source.rstrip("*$").replace("*", "1").lstrip("/"), has_credentials=True
            )
            for rule in self._matching(path)
            if rule.allows
        )

    def _matching(self, path: str) -> list[PathRule]:
        """The rules of `-allow` and `-disallow` that fit a path. The first decides."""
        spelt = spell_path(path)
        return [rule for rule in self._rules.path_rules if rule.matches(spelt)]
