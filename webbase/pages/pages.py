"""Loading and saving the record of each page, and finding its duplicates and redirects."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from webbase.db.conditions import IS_HELD
from webbase.db.schema import fetches, indexes, refusals, texts, urls
from webbase.db.transaction import KEYS, Tx, through
from webbase.records import UNCONFIRMED, Page, Removal
from webbase.urls import digest

_FIELDS = [urls.c.url if name == "url" else fetches.c[name] for name in Page._fields]
SELECT = sa.select(*_FIELDS).join_from(fetches, urls, urls.c.id == fetches.c.url_id)
# Left to itself, MariaDB reads a table of some thousand rows whole to find a few hundred.
_BY_ID = through(
    through(SELECT.where(fetches.c.url_id.in_(KEYS)), fetches, "PRIMARY"), urls, "PRIMARY"
)
_BY_HASH = SELECT.where(urls.c.hash.in_(KEYS))
_IDS = sa.select(fetches.c.url_id)
_BY_TEXT = through(_IDS.where(fetches.c.text_key.in_(KEYS)), fetches, "fetches_copies")
_WINNERS = _BY_TEXT.where(fetches.c.duplicate_of.is_(None))
_BY_CANONICAL = through(_IDS.where(fetches.c.canonical_id.in_(KEYS)), fetches, "fetches_canonical")


def from_rows(rows: Iterable[Any]) -> list[Page]:
    return list(map(Page._make, rows))


def load(tx: Tx, ids: Iterable[int]) -> dict[int, Page]:
    return {page.url_id: page for page in from_rows(tx.among(_BY_ID, ids))}


def find(tx: Tx, addresses: Iterable[str]) -> dict[str, Page]:
    found = from_rows(tx.among(_BY_HASH, {digest(url) for url in addresses}))
    return {page.url: page for page in found if page.removal != Removal.FORGOTTEN}


def cache_files(tx: Tx, after: int, limit: int = 1000) -> dict[int, str]:
    query = sa.select(fetches.c.url_id, fetches.c.cache_file).order_by(fetches.c.url_id)
    query = query.where(fetches.c.url_id > after, fetches.c.cache_file.is_not(None))
    return dict(tx.rows(query.limit(limit)))


def save(tx: Tx, pages: Iterable[Page]) -> None:
    tx.save(fetches, pages)


def with_text_keys(tx: Tx, keys: Iterable[bytes]) -> list[int]:
    return [url_id for (url_id,) in tx.among(_BY_TEXT, keys)]


def winners(tx: Tx, keys: Iterable[bytes]) -> list[int]:
    """For each of these texts, the page that has it and is no duplicate."""
    return [url_id for (url_id,) in tx.among(_WINNERS, keys)]


def another_has(tx: Tx, text_key: bytes, url_id: int) -> bool:
    return bool(tx.among(_BY_TEXT.where(fetches.c.url_id != url_id).limit(1), [text_key]))


def with_canonicals(tx: Tx, ids: Iterable[int]) -> list[int]:
    return [url_id for (url_id,) in tx.among(_BY_CANONICAL, ids)]


def in_removal(tx: Tx, state: Removal, after: int, limit: int = 500) -> list[int]:
    query = through(_IDS.where(fetches.c.removal == state.value), fetches, "fetches_removal")
    return tx.column(query.where(fetches.c.url_id > after).order_by(fetches.c.url_id).limit(limit))


def count_held(tx: Tx) -> int:
    return tx.count(IS_HELD)


def count_braked(tx: Tx) -> int:
    """The held pages, apart from those that are held only for an answer in doubt."""
    is_believed = fetches.c.marks.bitwise_and(UNCONFIRMED) == 0
    return tx.count(IS_HELD, is_believed)


def redirect_chain(tx: Tx, url_id: int, limit: int = 12) -> list[Page]:
    """A page and the pages that its redirects lead through, as far as they have rows."""
    chain: dict[int, Page] = {}
    following: int | None = url_id
    while following is not None and following not in chain and len(chain) < limit:
        page = load(tx, [following]).get(following)
        if page is None or page.removal == Removal.FORGOTTEN:
            break
        chain[following], following = page, page.redirect_id
    return list(chain.values())


def purgeable(tx: Tx) -> list[int]:
    """Some forgotten pages that every index has been told of."""
    fed = indexes.c.name != "none"
    passed = tx.value(sa.select(sa.func.min(indexes.c.synced_revision)).where(fed))
    query = sa.select(fetches.c.url_id).where(fetches.c.removal == "forgotten").limit(1000)
    query = query.where(fetches.c.url_id.not_in(sa.select(refusals.c.url_id)))
    if passed is not None:
        query = query.where(sa.func.coalesce(fetches.c.revision, 0) <= passed)
    return tx.column(query)


def purge(tx: Tx) -> None:
    """Delete the pages that `purgeable` lists. Versions outlive a page whose bytes are kept."""
    ids = purgeable(tx)
    kept = sa.select(texts.c.url_id).where(
        texts.c.url_id.in_(KEYS), texts.c.cache_file.is_not(None)
    )
    evidence = {url_id for (url_id,) in tx.among(kept, ids)}
    tx.delete(texts.c.url_id, set(ids) - evidence)
    tx.delete(fetches.c.url_id, ids)
