"""Each page's versions: title, text, and the bytes if they are kept."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import sqlalchemy as sa

from webbase.compression import unpack
from webbase.db.schema import fetches, texts
from webbase.db.transaction import KEYS, Tx
from webbase.page_content import Packed
from webbase.records import Text


def content(text: Text) -> str:
    return unpack(text.packed).decode()


def add(tx: Tx, rows: Iterable[Text]) -> None:
    tx.insert(texts, rows, replace=True)


def revise(tx: Tx, url_id: int, number: int, content_type: str, said: Packed) -> None:
    """Replace what a version holds, after a difference that is no change."""
    statement = texts.update().where(texts.c.url_id == url_id, texts.c.version == number)
    tx.run(statement.values(content_type=content_type, **said._asdict()))


def latest(tx: Tx, url_id: int, count: int = 1, at: datetime | None = None) -> list[Text]:
    """The last versions, the newest first; with `at`, the last ones seen by then."""
    query = sa.select(texts).where(texts.c.url_id == url_id)
    if at is not None:
        query = query.where(texts.c.at <= at)
    return list(map(Text._make, tx.rows(query.order_by(texts.c.version.desc()).limit(count))))


def version(tx: Tx, url_id: int, number: int) -> Text | None:
    query = sa.select(texts).where(texts.c.url_id == url_id, texts.c.version == number)
    return next(map(Text._make, tx.rows(query)), None)


def current(tx: Tx, url_ids: Collection[int]) -> list[Text]:
    """The version that the index holds of each page, or else its last."""
    query = sa.select(texts).where(
        fetches.c.url_id.in_(KEYS),
        texts.c.url_id == fetches.c.url_id,
        texts.c.version == sa.func.coalesce(fetches.c.indexed_version, fetches.c.version),
    )
    return list(map(Text._make, tx.among(query, url_ids)))


def scan(tx: Tx, after: tuple[int, int], limit: int = 200) -> list[Text]:
    """The next versions of all pages, after this URL id and version."""
    url_id, number = after
    later = texts.c.url_id >= url_id, (texts.c.url_id > url_id) | (texts.c.version > number)
    query = sa.select(texts).where(*later).order_by(texts.c.url_id, texts.c.version)
    return list(map(Text._make, tx.rows(query.limit(limit))))


def versions(tx: Tx, numbers: Mapping[int, int]) -> list[Text]:
    """One version of each of these pages, which is given by URL id."""
    by_number: dict[int, list[int]] = {}
    for url_id, number in numbers.items():
        by_number.setdefault(number, []).append(url_id)
    query = sa.select(texts).where(texts.c.url_id.in_(KEYS), texts.c.version == sa.bindparam("n"))
    return [Text._make(row) for n, ids in by_number.items() for row in tx.among(query, ids, n=n)]


def last_numbers(tx: Tx, url_ids: Collection[int]) -> dict[int, int]:
    query = sa.select(texts.c.url_id, sa.func.max(texts.c.version)).group_by(texts.c.url_id)
    return dict(tx.among(query.where(texts.c.url_id.in_(KEYS)), url_ids))


def keep_bytes(tx: Tx, url_id: int, number: int, cache_file: str) -> None:
    statement = texts.update().where(
        texts.c.url_id == url_id, texts.c.version == number, texts.c.cache_file.is_(None)
    )
    tx.run(statement.values(cache_file=cache_file))


def kept_files(tx: Tx, url_ids: Collection[int] | None = None) -> set[str]:
    query = sa.select(texts.c.cache_file).where(texts.c.cache_file.is_not(None))
    return {name for (name,) in tx.within(query, texts.c.url_id.in_(KEYS), url_ids)}


def erase(tx: Tx, url_ids: Collection[int]) -> None:
    tx.delete(texts.c.url_id, url_ids)


def erase_version(tx: Tx, url_id: int, number: int) -> None:
    tx.run(texts.delete().where(texts.c.url_id == url_id, texts.c.version == number))


def hand_over(tx: Tx, old_id: int, new_id: int, shift: int, drop_own: bool) -> None:
    """Put one page's versions before the only version of another, or in its place."""
    own = texts.c.url_id == new_id
    tx.run(
        texts.delete().where(own)
        if drop_own
        else texts.update().where(own).values(version=shift + 1)
    )
    tx.run(texts.update().where(texts.c.url_id == old_id).values(url_id=new_id))
