"""What an address is yet to hear, read from the events past its cursor."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, dropwhile
from typing import NamedTuple

from crawler.notify import quoted_on_list_pages
from crawler.notify.pagination_shifts import Shifts, Texts, list_of
from crawler.reports.differences import Difference
from crawler.settings.notify_table import NotifyAddress
from webbase import urls
from webbase.db.transaction import Tx
from webbase.idset import IdSet
from webbase.pages import members, page_events, pages, texts
from webbase.records import Page, Reason, Removal, Start, Text
from webbase.registry import recipients, starts
from webbase.registry.recipients import Alarm, Cursor, PageEvent, Recipient

KINDS = ("changed", "added", "moved", "removed", "unconfirmed")
MOST_NAMED = 50
"""Pages of one kind that a message can name. The rest are counted."""
MOST_COMPARED = 2000
_MOST_PACKED_BYTES = 200_000
_LONGEST_OPENING = 200


class NamedPage(NamedTuple):
    """A page as a message names it."""

    url: str
    title: str
    detail: str | None = None
    """How an added page begins, why one was removed, where one was, or what one in doubt gives."""


@dataclass
class Digest:
    """All that one message has to tell."""

    alarms: tuple[Alarm, ...] = ()
    first_crawls: Counter[str] = field(default_factory=Counter)
    """The pages that each new home page has brought."""
    counts: Counter[str] = field(default_factory=Counter)
    """Pages, by kind of change."""
    items: dict[str, list[NamedPage]] = field(default_factory=dict)
    """The first of the pages that were added, moved or removed, or are in doubt."""
    edits: dict[NamedPage, Difference] = field(default_factory=dict)
    """The first of the pages that changed."""
    quoting: set[NamedPage] = field(default_factory=set)
    """The pages in `edits` that are lists, and changed where they quote another page."""
    shifted: int = 0
    """Pages of lists whose entries only passed to another page. They do not count as changed."""
    hosts: Counter[str] = field(default_factory=Counter)

    @property
    def needs_attention(self) -> bool:
        latest = {alarm.key: alarm for alarm in self.alarms}
        return any(not alarm.is_over for alarm in latest.values())

    def __bool__(self) -> bool:
        return bool(self.alarms or self.first_crawls or self.counts)


def gather(tx: Tx, address: NotifyAddress, recipient: Recipient, until: Cursor) -> Digest:
    gatherer = _Gatherer(tx, address)
    for batch in recipients.untold_events(tx, recipient.cursor, until):
        gatherer.take(batch)
    digest = gatherer.finish()
    digest.alarms = recipient.unsent
    alarming = {alarm.start_id for alarm in digest.alarms if alarm.start_id is not None}
    digest.hosts.update(urls.hostname(start.url) for start in starts.load(tx, alarming).values())
    return digest


class _Span(NamedTuple):
    """The first and the last time that a page changed."""

    url_id: int
    url: str
    first: datetime
    last: datetime


class _Ends(NamedTuple):
    """A page's versions before and after a span."""

    old: Text
    new: Text

    @property
    def is_small(self) -> bool:
        return max(len(self.old.packed), len(self.new.packed)) <= _MOST_PACKED_BYTES

    def texts(self) -> Texts:
        old, new = (f"{each.title}\n{texts.content(each)}" for each in self)
        return Texts(old, new)


class _Gatherer:
    def __init__(self, tx: Tx, address: NotifyAddress) -> None:
        self._tx, self._address, self._digest = tx, address, Digest()
        self._starts = {start.id: start for start in starts.everyone(tx)}
        self._is_first_crawl: dict[int, bool] = {}
        self._seen = {kind: IdSet() for kind in KINDS}
        self._spans: dict[int, _Span] = {}
        self._names: dict[NamedPage, tuple[str, set[str]]] = {}
        self._came_or_went: dict[str, list[Texts]] = {}
        """The added and removed pages, by the list that each would belong to."""

    def take(self, batch: list[PageEvent]) -> None:
        ids = {event.url_id for event in batch}
        known, memberships = pages.load(self._tx, ids), members.of_urls(self._tx, ids)
        for event in batch:
            own = memberships[event.url_id].values()
            claims = [each for each in own if each.keeps] or own
            homes = [self._starts[m.start_id] for m in claims if m.start_id in self._starts]
            tags, page = [tag for home in homes for tag in home.tags], known.get(event.url_id)
            is_indexed = page is not None and page.indexed_version is not None
            if event.kind == "added" and not is_indexed:
                # It has left again, and nobody has heard of it.
                self._seen["removed"].add(event.url_id)
            # If it is a real edit after all, its reader should not hear of it a day late.
            is_doubted = page and event.reason == page.reason == Reason.UNCONFIRMED
            if page and is_doubted and self._address.wants("changed", tags):
                item = NamedPage(event.url, "", page.detail)
                self._name(event._replace(kind="unconfirmed"), event.url_id, item)
            if event.kind not in self._seen or not self._address.wants(event.kind, tags):
                continue
            if event.kind == "changed":
                is_home = any(member.is_home for member in claims)
                if page and _shows_its_text(page) and (is_indexed or is_home):
                    self._changed(event.url_id, event.url, event.at)
            elif event.kind == "added" and is_indexed:
                self._added(event, homes)
            elif event.kind == "moved" and event.reason:
                self._moved(event, event.reason)
            elif event.kind == "removed" and not is_indexed:
                self._name(event, event.url_id, NamedPage(event.url, "", event.reason))

    def finish(self) -> Digest:
        lists: dict[str, list[_Span]] = {}
        for span in self._spans.values():
            lists.setdefault(list_of(span.url), []).append(span)
        for key, spans in lists.items():
            self._compare(spans, self._came_or_went.get(key, []))
        self._digest.quoting.update(quoted_on_list_pages.quoting(self._names))
        return self._digest

    def _added(self, event: PageEvent, homes: list[Start]) -> None:
        if not homes or not all(self._is_new(home, event) for home in homes):
            self._name(event, event.url_id, NamedPage(event.url, ""))
        elif self._seen["added"].add(event.url_id):
            self._digest.first_crawls[homes[0].url] += 1
            self._digest.hosts[urls.hostname(event.url)] += 1

    def _is_new(self, home: Start, event: PageEvent) -> bool:
        """Whether the home page had nothing before the pass in which this happened."""
        if home.id not in self._is_first_crawl:
            began = min(event.run_started_at, home.pass_started_at or event.run_started_at)
            own_page = pages.redirect_chain(self._tx, home.url_id)[-1:]
            had_text = any(texts.latest(self._tx, page.url_id, 1, began) for page in own_page)
            had_pages = page_events.any_indexed(self._tx, [home.id], began)
            self._is_first_crawl[home.id] = not had_text and not had_pages
        return self._is_first_crawl[home.id]

    def _moved(self, event: PageEvent, target: str) -> None:
        successor = pages.find(self._tx, [target]).get(target)
        titled = successor.url_id if successor else event.url_id
        self._name(event, titled, NamedPage(target, "", event.url))

    def _name(self, event: PageEvent, titled: int, item: NamedPage) -> None:
        if not self._seen[event.kind].add(event.url_id):
            return
        self._count(event.kind, item.url)
        named = self._digest.items.setdefault(event.kind, [])
        if len(named) == MOST_NAMED:
            return
        last = next(iter(texts.latest(self._tx, titled)), None)
        came_or_went = event.kind in ("added", "removed")
        if last is not None:
            item = item._replace(title=last.title)
        if last is not None and came_or_went and len(last.packed) <= _MOST_PACKED_BYTES:
            text, is_new = texts.content(last), event.kind == "added"
            page = Texts("", text) if is_new else Texts(text, "")
            self._came_or_went.setdefault(list_of(item.url), []).append(page)
            if is_new:
                item = item._replace(detail=_opening(last.title, text))
        named.append(item)

    def _changed(self, url_id: int, url: str, at: datetime) -> None:
        if span := self._spans.get(url_id):
            self._spans[url_id] = span._replace(last=at)
        elif len(self._spans) < MOST_COMPARED:
            self._spans[url_id] = _Span(url_id, url, at, at)
        elif self._seen["changed"].add(url_id):
            self._count("changed", url)

    def _compare(self, spans: list[_Span], came_or_went: list[Texts]) -> None:
        """Take in the edits of one page, or of the pages of one list."""
        ends = {span.url: found for span in spans if (found := self._ends(span))}
        small = {url: each for url, each in ends.items() if each.is_small}
        shifts = Shifts(chain((each.texts() for each in small.values()), came_or_went))
        for url, each in ends.items():
            difference = shifts.compare(each.texts()) if url in small else Difference((), True)
            if difference.lines or difference.is_cut:
                # Shortened at once, since thousands of them are kept.
                brief = difference.brief(lines=40, margin=60)
                item = NamedPage(url, each.new.title)
                self._digest.edits[item] = brief
                text = each.texts().new if url in small else ""
                self._names[item] = (
                    item.title,
                    quoted_on_list_pages.names_at_edits(text, difference),
                )
                self._count("changed", url)
            elif len(ends) + len(came_or_went) > 1:
                self._digest.shifted += 1

    def _ends(self, span: _Span) -> _Ends | None:
        """The versions before and after a span, or None if the page's changes cancel out."""
        earlier = texts.latest(self._tx, span.url_id, 2, span.first)
        if len(earlier) < 2:
            return None
        old = earlier[1]
        # A takedown may have erased it just now.
        new = next(iter(texts.latest(self._tx, span.url_id, 1, span.last)), old)
        return None if (old.title, old.packed) == (new.title, new.packed) else _Ends(old, new)

    def _count(self, kind: str, url: str) -> None:
        self._digest.counts[kind] += 1
        self._digest.hosts[urls.hostname(url)] += 1


def _shows_its_text(page: Page) -> bool:
    """A held page may have changed into a notice, which is no news of its content."""
    return page.removal != Removal.HELD or page.indexed_version == page.version


def _opening(title: str, text: str) -> str | None:
    """A page's first words, after a heading that repeats its title."""
    lines = dropwhile(lambda line: line in title, text[:2000].splitlines())
    words = " ".join(lines)
    return (f"{words[:_LONGEST_OPENING]}…" if len(words) > _LONGEST_OPENING else words) or None
