"""What was learnt of the URLs of each home page, and the rows that it is learnt from."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from webbase.db.schema import members, url_lessons, urls
from webbase.db.transaction import KEYS, Tx
from webbase.records import Member
from webbase.urls import digest


class LessonKind(StrEnum):
    """What a lesson says of its subject. The values are stored."""

    ENDLESS = "endless"
    """The subject is a pattern of URLs without end."""
    TOKEN = "token"
    """The subject is a parameter that only carries a token."""
    NEEDED = "needed"
    """The subject is a parameter that carries a token, and the server refuses a URL without it."""


class Lesson(NamedTuple):
    """One thing that a site has shown of its URLs."""

    start_id: int
    kind: str
    subject: str
    example: str
    """The first URL beyond the end, or a URL without its token."""
    run_id: int | None


def of_starts(tx: Tx, start_ids: Iterable[int]) -> list[Lesson]:
    query = sa.select(*url_lessons.c[Lesson._fields]).where(url_lessons.c.start_id.in_(KEYS))
    return sorted(map(Lesson._make, tx.among(query, start_ids)))


def of_run(tx: Tx, run_id: int) -> list[Lesson]:
    query = sa.select(*url_lessons.c[Lesson._fields]).where(url_lessons.c.run_id == run_id)
    return sorted(map(Lesson._make, tx.rows(query)))


def save(tx: Tx, lesson: Lesson) -> None:
    tx.insert(url_lessons, [(lesson.start_id, digest(lesson.subject), *lesson[1:])], replace=True)
    tx.invalidate()


def delete(tx: Tx, start_id: int, subject: str) -> None:
    ours = url_lessons.c.start_id == start_id, url_lessons.c.subject_hash == digest(subject)
    tx.run(url_lessons.delete().where(*ours))
    tx.invalidate()


def members_like(tx: Tx, start_id: int, parts: Iterable[str]) -> list[tuple[Member, str]]:
    """The members whose URL holds each of these parts, with that URL."""
    holding = (urls.c.url.contains(part, autoescape=True) for part in parts)
    return _read_members(tx, _members(start_id).where(*holding))


def members_up_to(tx: Tx, start_id: int, url_id: int, limit: int) -> list[tuple[Member, str]]:
    """This member and those that were found before it, the latest first, each with its URL."""
    query = _members(start_id).where(members.c.url_id <= url_id).order_by(members.c.url_id.desc())
    return _read_members(tx, query.limit(limit))


def _members(start_id: int) -> sa.Select[Any]:
    ours = members.c.start_id == start_id, urls.c.id == members.c.url_id
    return sa.select(members, urls.c.url).where(*ours)


def _read_members(tx: Tx, query: sa.Select[Any]) -> list[tuple[Member, str]]:
    return [(Member._make(row[:-1]), row.url) for row in tx.rows(query)]
