"""A page's copy, text and earlier versions."""

from datetime import datetime

from crawler.reports import differences
from crawler.reports.status import when
from webbase import WebbaseError
from webbase.base import Base
from webbase.db.transaction import Tx
from webbase.pages import links, pages, texts
from webbase.records import Page, Text


def _versions(tx: Tx, url: str, count: int, at: datetime | None) -> tuple[Page | None, list[Text]]:
    url_id = links.find(tx, [url]).get(url)
    return pages.find(tx, [url]).get(url), texts.latest(tx, url_id, count, at) if url_id else []


def _none(what: str, url: str, at: datetime | None) -> WebbaseError:
    as_of = f" as of {when(at)}" if at else ""
    return WebbaseError(f"there is no {what} of {url}{as_of}; -explain says what is known of it")


def body(base: Base, url: str, at: datetime | None = None) -> bytes:
    page, found = base.db.read(_versions, url, 1, at)
    name = page.cache_file if page else None
    if at is not None:
        is_current = found and page and found[0].version == page.version
        name = (found[0].cache_file or (name if is_current else None)) if found else None
        if found and name is None:
            raise WebbaseError(
                f"the bytes of {url} as of {when(at)} are gone, since -keep_versions was not set;"
                " -text has its text"
            )
    if name is None:
        raise _none("cached copy", url, at)
    if (content := base.cache.load(name)) is None:
        raise WebbaseError(
            f"the cache file {name} is missing or damaged; -rehook has it fetched again"
        )
    return content


def text(base: Base, url: str, at: datetime | None = None) -> Text:
    """The text as last read. A page that has been removed has one only as of an earlier time."""
    page, found = base.db.read(_versions, url, 1, at)
    if not found or (at is None and not (page and page.text_hash)) or not texts.content(found[0]):
        raise _none("text", url, at)
    return found[0]


def diff(base: Base, url: str, at: datetime | None = None) -> list[str]:
    """The lines of a unified diff of the last two texts. Empty if there is only one."""
    _, found = base.db.read(_versions, url, 2, at)
    if not found:
        raise _none("text", url, at)
    new, old = found[0], found[-1]
    before, after = ([each.title, *texts.content(each).splitlines()] for each in (old, new))
    hunks = list(differences.unified(before, after))
    return [f"--- {url}\t{when(old.at)}", f"+++ {url}\t{when(new.at)}", *hunks] if hunks else []
