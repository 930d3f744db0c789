"""What an address is yet to hear, read from the events past its cursor."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from crawler.reports import differences
from crawler.reports.differences import Difference
from crawler.settings.addresses import Address
from webbase import history, members, pages, recipients, starts, texts, urls
from webbase.idset import IdSet
from webbase.recipients import Alarm, Cursor, Happening, Recipient
from webbase.records import Page, Removal, Start
from webbase.tx import Tx

MOST_NAMED = 50
"""Pages of one kind that a message can name. The rest are counted."""
MOST_COMPARED = 2000
_MOST_PACKED_BYTES = 200_000


class Item(NamedTuple):
    """A page as a message names it."""

    url: str
    title: str
    detail: str | None = None
    """Why it was removed, or where it was before it moved."""


@dataclass
class News:
    alarms: tuple[Alarm, ...] = ()
    first_crawls: Counter[str] = field(default_factory=Counter)
    """The pages that each new home page has brought."""
    counts: Counter[str] = field(default_factory=Counter)
    """Pages, by kind of change."""
    items: dict[str, list[Item]] = field(default_factory=dict)
    """The first of those that were added, moved or removed."""
    edits: dict[Item, Difference] = field(default_factory=dict)
    """The first of those that changed."""
    hosts: Counter[str] = field(default_factory=Counter)

    @property
    def needs_attention(self) -> bool:
        latest = {alarm.key: alarm for alarm in self.alarms}
        return any(not alarm.is_over for alarm in latest.values())

    def __bool__(self) -> bool:
        return bool(self.alarms or self.first_crawls or self.counts)


def gather(tx: Tx, address: Address, recipient: Recipient, until: Cursor) -> News:
    gatherer = _Gatherer(tx, address)
    for batch in _batches(tx, recipient.cursor, until):
        gatherer.take(batch)
    news = gatherer.finish()
    news.alarms = recipient.unsent
    alarming = {alarm.start_id for alarm in news.alarms if alarm.start_id is not None}
    news.hosts.update(urls.hostname(start.url) for start in starts.load(tx, alarming).values())
    return news


def _batches(tx: Tx, told: Cursor, until: Cursor) -> Iterator[list[Happening]]:
    first_id = recipients.first_untold(tx, told)
    while batch := recipients.happenings(tx, told, until, first_id):
        yield batch
        first_id = batch[-1].id + 1


class _Span(NamedTuple):
    """The first and the last time that a page changed."""

    url: str
    first: datetime
    last: datetime


class _Gatherer:
    def __init__(self, tx: Tx, address: Address) -> None:
        self._tx, self._address, self._news = tx, address, News()
        self._starts = {start.id: start for start in starts.everyone(tx)}
        self._is_first_crawl: dict[int, bool] = {}
        self._seen = {kind: IdSet() for kind in ("added", "changed", "moved", "removed")}
        self._spans: dict[int, _Span] = {}

    def take(self, batch: list[Happening]) -> None:
        ids = {event.url_id for event in batch}
        known, memberships = pages.load(self._tx, ids), members.of_urls(self._tx, ids)
        for event in batch:
            own = memberships[event.url_id].values()
            claims = [each for each in own if each.keeps] or own
            homes = [self._starts[m.start_id] for m in claims if m.start_id in self._starts]
            tags, page = [home.tag for home in homes], known.get(event.url_id)
            if event.kind == "moved" and self._address.wants("changed", tags):
                self._edited_on_the_way(event)
            if event.kind not in self._seen or not self._address.wants(event.kind, tags):
                continue
            is_indexed = page is not None and page.indexed_version is not None
            if event.kind == "changed":
                is_home = any(member.level == 1 for member in claims)
                if page and _shows_its_text(page) and (is_indexed or is_home):
                    self._changed(event.url_id, event.url, event.at)
            elif event.kind == "added" and is_indexed:
                self._added(event, homes)
            elif event.kind == "moved" and event.reason:
                self._moved(event, event.reason)
            elif event.kind == "removed" and not is_indexed:
                self._name(event, event.url_id, Item(event.url, "", event.reason))

    def finish(self) -> News:
        news = self._news
        for url_id, span in self._spans.items():
            if compared := self._compare(url_id, span):
                title, difference = compared
                news.edits[Item(span.url, title)] = difference
                self._count("changed", span.url)
        return news

    def _added(self, event: Happening, homes: list[Start]) -> None:
        if not homes or not all(self._is_new(home, event) for home in homes):
            self._name(event, event.url_id, Item(event.url, ""))
        elif self._seen["added"].add(event.url_id):
            self._news.first_crawls[homes[0].url] += 1
            self._news.hosts[urls.hostname(event.url)] += 1

    def _is_new(self, home: Start, event: Happening) -> bool:
        """Whether the home page had nothing before the pass in which this happened."""
        if home.id not in self._is_first_crawl:
            began = min(event.run_started_at, home.pass_started_at or event.run_started_at)
            own_page = pages.redirect_chain(self._tx, home.url_id)[-1:]
            had_text = any(texts.latest(self._tx, page.url_id, 1, began) for page in own_page)
            had_pages = history.any_indexed(self._tx, [home.id], began)
            self._is_first_crawl[home.id] = not had_text and not had_pages
        return self._is_first_crawl[home.id]

    def _moved(self, event: Happening, target: str) -> None:
        successor = pages.find(self._tx, [target]).get(target)
        titled = successor.url_id if successor else event.url_id
        self._name(event, titled, Item(target, "", event.url))

    def _edited_on_the_way(self, event: Happening) -> None:
        """A page that moved and changed at once has only the event `moved`."""
        for successor in pages.find(self._tx, [event.reason or ""]).values():
            at = successor.changed_at
            if at and event.run_started_at <= at <= event.at and successor.indexed_version:
                self._changed(successor.url_id, successor.url, event.at)

    def _name(self, event: Happening, titled: int, item: Item) -> None:
        if not self._seen[event.kind].add(event.url_id):
            return
        self._count(event.kind, item.url)
        named = self._news.items.setdefault(event.kind, [])
        if len(named) < MOST_NAMED:
            last = texts.latest(self._tx, titled)
            named.append(item._replace(title=last[0].title if last else ""))

    def _changed(self, url_id: int, url: str, at: datetime) -> None:
        if span := self._spans.get(url_id):
            self._spans[url_id] = span._replace(last=at)
        elif len(self._spans) < MOST_COMPARED:
            self._spans[url_id] = _Span(url, at, at)
        elif self._seen["changed"].add(url_id):
            self._count("changed", url)

    def _compare(self, url_id: int, span: _Span) -> tuple[str, Difference] | None:
        """The title, and all of a page's changes as one. None if they cancel out."""
        earlier = texts.latest(self._tx, url_id, 2, span.first)
        if len(earlier) < 2:
            return None
        old = earlier[1]
        # A takedown may have erased it just now.
        new = next(iter(texts.latest(self._tx, url_id, 1, span.last)), old)
        if (old.title, old.packed) == (new.title, new.packed):
            return None
        if max(len(old.packed), len(new.packed)) > _MOST_PACKED_BYTES:
            return new.title, Difference((), is_cut=True)
        before, after = (f"{text.title}\n{texts.content(text)}" for text in (old, new))
        # Shortened at once, since thousands of them are kept.
        difference = differences.compare(before, after).brief(lines=40, margin=60)
        return (new.title, difference) if difference.lines or difference.is_cut else None

    def _count(self, kind: str, url: str) -> None:
        self._news.counts[kind] += 1
        self._news.hosts[urls.hostname(url)] += 1


def _shows_its_text(page: Page) -> bool:
    """A held page may have changed into a notice, which is no news of its content."""
    return page.removal != Removal.HELD or page.indexed_version == page.version
