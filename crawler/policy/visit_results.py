"""What a visit to a URL can bring. Failures are values like the rest."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from crawler.fetch.messages import Failed, Refused
from webbase.page_content import Packed
from webbase.records import Doubt, Lastmod, Page, Read


class Reading(NamedTuple):
    """A body, cached and read."""

    cache_file: str
    size: int
    recipe: int
    content: Packed
    text_hash: bytes
    details_hash: bytes
    links: tuple[tuple[str, int], ...]
    links_hash: bytes | None
    canonical: str | None
    refresh_to: str | None
    marks: int
    problem: str | None
    needs_scripts: bool = False
    built_file: str | None = None
    furniture: bytes | None = None
    is_only_older: bool = False
    """It differs from the page's last version in ages and counters alone."""

    def is_new_version(self, page: Page) -> bool:
        return self.text_hash != page.text_hash and not self.is_only_older

    def is_of(self, page: Page) -> bool:
        """Whether it was read from the very bytes that the page has."""
        return (self.cache_file, self.built_file) == (page.cache_file, page.built_file)


@dataclass(frozen=True, slots=True)
class Body:
    """An answer with a document that we took."""

    code: int
    content_type: str
    charset: str | None
    etag: str | None
    last_modified: str | None
    header_marks: int
    headers: str | None
    """See `Page.headers`."""
    reading: Reading | None
    """None if these are the bytes that we have already read."""


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A 304."""

    reading: Reading | None = None
    """Our copy read again, if the recipe has changed."""
    copy_lost: bool = False
    header_marks: int | None = None
    """None if it came without `X-Robots-Tag`, which lifts nothing."""
    code: int = 304


@dataclass(frozen=True, slots=True)
class Redirect:
    """An answer that sends us to another URL."""

    code: int
    target: str


@dataclass(frozen=True, slots=True)
class Gone:
    """A definite answer with no page in it."""

    code: int
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Trouble:
    """An answer that is likely to pass."""

    code: int
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Banned:
    """robots.txt forbids the request, so none was made."""


@dataclass(frozen=True, slots=True)
class Doubted:
    """An answer that is kept beside its page, and for now replaces nothing."""

    answer: "Result"
    kept: Doubt
    since: datetime

    @property
    def code(self) -> int | None:
        return getattr(self.answer, "code", None)


@dataclass(frozen=True, slots=True)
class Undecided:
    """An answer that other pages may yet put in doubt. It is recorded later in the run."""


Result = (
    Body | Doubted | Undecided | Unchanged | Redirect | Gone | Trouble | Banned | Refused | Failed
)


class Rendered(NamedTuple):
    """What `-render` adds to a visit."""

    mode: str | None
    reads: tuple[Read, ...] = ()
    """Empty for a page that needs no browser."""
    was_built: bool = False
    """Whether a browser built it in this visit."""


@dataclass(frozen=True, slots=True)
class Visit:
    """One visit to a page, and its result."""

    url_id: int
    server_id: int
    at: datetime
    result: Result
    requested: bool = True
    again: int | None = None
    """A page to request once more, since its redirects came back to it with new cookies."""
    cookie_names: tuple[str, ...] = ()
    rendered: Rendered | None = None

    def cache_files(self) -> set[str]:
        """All that the base may name once the visit is recorded."""
        names = [read.cache_file for read in self.rendered.reads] if self.rendered else []
        if reading := reading_of(self.result):
            names += reading.cache_file, reading.built_file
        return set(filter(None, names))


Entries = dict[tuple[bool, str], Lastmod | None]
"""The `lastmod` of each entry, by whether it is a further sitemap and by its URL."""


@dataclass(frozen=True)
class SitemapVisit:
    """One visit to a sitemap or feed, and what it lists."""

    url_id: int
    status: str
    entries: Entries | None
    """None leaves the stored entries standing."""
    etag: str | None = None
    last_modified: str | None = None
    again: int | None = None
    """A sitemap to ask for once more, now that a redirect has set a cookie."""


class ProbeVisit(NamedTuple):
    """The answer to a made-up URL, which shows how a site says "not found"."""

    start_id: int
    template: str | None
    """The site's not-found page, if it sends that as 200."""
    is_route: bool = False
    """Whether the made-up URL was a hash route."""


class RobotsVisit(NamedTuple):
    """One request for an origin's robots.txt, and its answer."""

    origin: str
    status: str
    body: bytes | None
    """None if it could not be read, which postpones everything else there."""
    detail: str = ""
    doubted_at: datetime | None = None
    """If its answer is in doubt, since when. `body` is then the stored one."""


AnyVisit = Visit | SitemapVisit | ProbeVisit | RobotsVisit


def is_transient(code: int) -> bool:
    """Whether an answer with this status says nothing about the page."""
    return code in (408, 429) or not 200 <= code < 500


def is_refusal(code: int) -> bool:
    """Whether a status is a 4xx that may come from a firewall or a proxy, and not from the site."""
    return code >= 400 and code not in (401, 403, 404, 410) and not is_transient(code)


def reading_of(result: Result) -> Reading | None:
    return result.reading if isinstance(result, Body | Unchanged) else None
