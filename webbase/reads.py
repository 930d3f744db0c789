"""What each rendered page read: its own HTML, its scripts and its data."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from webbase.cache import file_name
from webbase.schema import page_reads
from webbase.tx import KEYS, Tx

TIMEOUT = "timeout"


class Read(NamedTuple):
    """One request of a page, with all that is needed to repeat it, and its answer."""

    url: str
    method: str = "GET"
    sent_headers: str | None = "[]"
    """JSON pairs. None if they may hold a session's token, so that it cannot be repeated."""
    sent_body: bytes | None = None
    answer: str = TIMEOUT
    """An HTTP code, `timeout`, or the word for a refusal of ours."""
    detail: str | None = None
    headers: str = "[]"
    """JSON pairs: those that the page is shown."""
    body_hash: bytes | None = None
    cache_file: str | None = None
    """Pages that read the same bytes from one URL share it."""
    etag: str | None = None
    last_modified: str | None = None

    @property
    def sent(self) -> tuple[tuple[str, str], ...]:
        return tuple(map(tuple, json.loads(self.sent_headers or "[]")))

    @property
    def code(self) -> int | None:
        return int(self.answer) if self.answer.isdecimal() else None

    @property
    def has_loaded(self) -> bool:
        return self.code is not None and self.code < 400


def owner(url: str) -> str:
    """The name under which a URL's files are cached, apart from those that it has as a page."""
    return f"read {url}"


def file_for(url: str, body: bytes) -> str:
    return file_name(owner(url), body)


def of_page(tx: Tx, url_id: int) -> list[Read]:
    """The first is the page's HTML. Empty unless its last definite answer was rendered."""
    query = sa.select(*page_reads.c[Read._fields]).where(page_reads.c.url_id == url_id)
    return list(map(Read._make, tx.rows(query.order_by(page_reads.c.position))))


def replace(tx: Tx, new: Mapping[int, Sequence[Read]]) -> set[str]:
    """Store the reads of these pages. Returns the files that no page needs any more."""
    own = page_reads.c.url_id.in_(KEYS)
    before = {name for (name,) in tx.among(sa.select(page_reads.c.cache_file).where(own), new)}
    tx.among(page_reads.delete().where(own), new)
    rows = ((url_id, *numbered) for url_id in new for numbered in enumerate(new[url_id]))
    tx.insert(page_reads, [(url_id, position, *read) for url_id, position, read in rows])
    dropped = before - {None} - {read.cache_file for reads in new.values() for read in reads}
    return dropped - used_files(tx, dropped)


def used_files(tx: Tx, names: Collection[str]) -> set[str]:
    query = sa.select(page_reads.c.cache_file).where(page_reads.c.cache_file.in_(KEYS))
    return {name for (name,) in tx.among(query.distinct(), names)}
