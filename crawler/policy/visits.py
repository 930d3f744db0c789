"""What a visit to a URL can bring. Failures are values like the rest."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from crawler.fetch.messages import Failed, Refused
from webbase.content import Packed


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


@dataclass(frozen=True, slots=True)
class Body:
    code: int
    content_type: str
    charset: str | None
    etag: str | None
    last_modified: str | None
    header_marks: int
    reading: Reading | None
    """None if these are the bytes that we have already read."""


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A 304."""

    reading: Reading | None = None
    """Our copy read again, if the recipe has changed."""
    copy_lost: bool = False
    code: int = 304


@dataclass(frozen=True, slots=True)
class Redirect:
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


Result = Body | Unchanged | Redirect | Gone | Trouble | Banned | Refused | Failed


@dataclass(frozen=True, slots=True)
class Visit:
    url_id: int
    server_id: int
    at: datetime
    result: Result
    requested: bool = True
    again: int | None = None
    """A page to request once more, since its redirects came back to it with new cookies."""
    cookie_names: tuple[str, ...] = ()


def reading_of(result: Result) -> Reading | None:
    return result.reading if isinstance(result, Body | Unchanged) else None
