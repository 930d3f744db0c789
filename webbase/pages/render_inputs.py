"""What each rendered page read: its own HTML, its scripts and its data."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from webbase.cache import file_name
from webbase.db.schema import page_reads
from webbase.db.transaction import KEYS, Tx
from webbase.records import Read


def owner(url: str) -> str:
    """The name under which a URL's files are cached, apart from those that it has as a page."""
    return f"read {url}"


def file_for(url: str, body: bytes) -> str:
    return file_name(owner(url), body)


def of_page(tx: Tx, url_id: int) -> list[Read]:
    """What a page read, its own HTML first. Empty unless its last definite answer was rendered."""
    query = sa.select(*page_reads.c[Read._fields]).where(page_reads.c.url_id == url_id)
    return list(map(Read._make, tx.rows(query.order_by(page_reads.c.position))))


def replace(tx: Tx, new: Mapping[int, Sequence[Read]]) -> set[str]:
    """Store the reads of these pages. Returns the files that no page needs any more."""
    files = sa.select(page_reads.c.cache_file).where(page_reads.c.url_id.in_(KEYS))
    before = {name for (name,) in tx.among(files, new)}
    tx.delete(page_reads.c.url_id, new)
    rows = ((url_id, at, *read) for url_id in new for at, read in enumerate(new[url_id]))
    tx.insert(page_reads, rows)
    dropped = before - {None} - {read.cache_file for reads in new.values() for read in reads}
    return dropped - used_files(tx, dropped)


def used_files(tx: Tx, names: Collection[str]) -> set[str]:
    query = sa.select(page_reads.c.cache_file).where(page_reads.c.cache_file.in_(KEYS))
    return {name for (name,) in tx.among(query.distinct(), names)}
