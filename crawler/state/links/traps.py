"""Learning, during a crawl, which of a site's URLs have no end and which only carry a token."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from crawler.policy.traps import endless, filters, tokens
from crawler.policy.visit_results import Visit
from crawler.state import reapply
from crawler.state.homes import Home
from crawler.state.ledger import Ledger
from crawler.state.links.reachability import walk_dirty
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.pages import lessons, links, members, pages, sitemaps, texts
from webbase.pages.lessons import Kind, Lesson
from webbase.records import HAS_TEXT, LinkKind, Member, Page, Reason, Status, Text
from webbase.registry import starts

_Subject = tuple[int, Kind, str]
"""A home page's id, and a pattern or parameter of which something may be learnt."""

_ANY_FILTERS = "filters"
"""Stands for the patterns of filters that a site may have, which are not known until a review."""
_STEP = {Kind.ENDLESS: 5, Kind.TOKEN: 2}
"""The fewest new pages between two reviews of a subject."""
_MOST_AT_THE_END = 5
_LARGE = 1000
"""From so many URLs on, a site's subjects are reviewed only if their latest pages repeat."""
_LATEST = 300
_FEWEST_REPEATS = {Kind.ENDLESS: endless.PATIENCE, Kind.TOKEN: 1}
_FOLLOWED = (LinkKind.LINK, LinkKind.REDIRECT)


class Visited(NamedTuple):
    """A page that was visited for a home page."""

    member: Member
    subjects: list[_Subject]
    """Those that it makes grow. There are none unless it has loaded for the first time."""


def visited(ledger: Ledger, visits: Iterable[Visit]) -> list[Visited]:
    """What `Traps.note` needs of the visits that a ledger has recorded."""
    found = ledger.existing([visit.url_id for visit in visits])
    own = [member for page in found for member in ledger.members[page.url_id].values()]
    new = {p.url_id: p.url for p in found if p.version == 1 and p.changed_at == p.checked_at}
    homes = ledger.homes.load(ledger.tx, {member.start_id for member in own})
    parents = links.names(ledger.tx, {m.parent_id for m in own if m.parent_id and m.url_id in new})

    def grown(member: Member) -> list[_Subject]:
        home, url = homes.get(member.start_id), new.get(member.url_id)
        if not (url and home and _learns(home)):
            return []
        may_add_a_filter = filters.extends(url, parents.get(member.parent_id or 0, url))
        return list(_subjects(home, member, url, may_add_a_filter))

    return [Visited(member, grown(member)) for member in own]


class Traps:
    """Counts a run's new pages by subject, and reviews a subject when it has grown.

    A review reads all pages of its subject. It waits until they have grown by a quarter, so that
    the cost of all reviews stays in proportion to the site. On a large site it also waits until the
    subject's latest pages repeat each other, which those of a growing collection never do.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unreviewed: Counter[_Subject] = Counter()
        self._reviewed: Counter[_Subject] = Counter()
        self._visited: defaultdict[int, list[int]] = defaultdict(list)
        """URL ids, by home page."""
        self._newest: dict[int, int] = {}
        """The id of each home page's latest new page."""

    def note(self, batch: Iterable[Visited]) -> set[int]:
        """Review what these pages have made grow. Returns the servers that may have new work."""
        grown: set[_Subject] = set()
        for member, subjects in batch:
            self._visited[member.start_id].append(member.url_id)
            for subject in subjects:
                self._newest[member.start_id] = member.url_id
                self._unreviewed[subject] += 1
                step = max(_STEP[subject[1]], self._reviewed[subject] // 4)
                if self._unreviewed[subject] >= step:
                    grown.add(subject)
        return self._review(self._suspects(grown))

    def finish(self) -> set[int]:
        """Review the lessons of the visited sites, and the subjects that grew most."""
        grown = [subject for subject, _ in self._unreviewed.most_common(_MOST_AT_THE_END)]
        woken = self._review(self._session.db.read(self._due_lessons) | self._suspects(grown))
        self._unreviewed.clear()
        self._visited.clear()
        return woken

    def _due_lessons(self, tx: Tx) -> set[_Subject]:
        """A large site's patterns are reviewed as seldom as its layout is learnt."""
        known = lessons.of_starts(tx, self._visited)
        sites = starts.load(tx, {each.start_id for each in known}).values()
        due = {
            site.id for site in sites if len(self._visited[site.id]) >= (site.learning_wait or 0)
        }
        return {
            (each.start_id, Kind(each.kind), each.subject)
            for each in known
            if each.kind != Kind.ENDLESS or each.start_id in due
        }

    def _suspects(self, grown: Collection[_Subject]) -> set[_Subject]:
        """Those that are worth a review. All of them then wait to grow again."""
        for subject in grown:
            self._reviewed[subject] += self._unreviewed.pop(subject)
        if not grown:
            return set()
        read, suspects = self._session.db.read, set[_Subject]()
        for home in read(self._session.homes.load, {each[0] for each in grown}).values():
            own = {subject for subject in grown if subject[0] == home.id}
            repeating = read(_repeating, home, own, self._newest[home.id])
            suspects |= read(_with_filters_named, home.id, repeating)
        return suspects

    def _review(self, subjects: Collection[_Subject]) -> set[int]:
        changed: dict[int, int] = {}
        for start_id, kind, name in sorted(subjects):
            review = self._review_pattern if kind == Kind.ENDLESS else self._review_parameter
            home = self._session.db.read(self._session.homes.get, start_id)
            if home and _learns(home) and review(home, name):
                changed[start_id] = home.start.server_id
        if not changed:
            return set()
        woken = walk_dirty(self._session, self._session.db.read(starts.dirty, set(changed)))
        return woken.union(changed.values())

    def _review_pattern(self, home: Home, pattern: str) -> bool:
        """Exclude the URLs beyond its end, and no others. Returns whether that changed any."""
        own, beyond = self._session.db.read(_beyond_the_end, home, pattern)
        wrong = {m.url_id for m, _ in own if (m.url_id in beyond) != (m.reason == Reason.TRAP)}
        if not wrong and bool(beyond) == (pattern in home.endless):
            return False

        def apply(ledger: Ledger) -> None:
            tx = ledger.tx
            if not beyond:
                lessons.delete(tx, home.id, pattern)
            elif pattern not in home.endless:
                example = next(url for member, url in own if member.url_id in beyond)
                lessons.save(tx, Lesson(home.id, Kind.ENDLESS, pattern, example, run_id))
            # The walk admits the others again, once the gate no longer finds them marked.
            reasons = {key: Reason.TRAP if key in beyond else Reason.ORPHAN for key in wrong}
            current = members.of_start(tx, home.id, wrong).values()
            ledger.place([m._replace(reason=reasons[m.url_id], deferred=None) for m in current], {})
            ledger.dirty.add(home.id)
            # Lanes may have those URLs in hand.
            tx.invalidate()

        run_id = self._session.run_id
        self._session.change(apply)
        return True

    def _review_parameter(self, home: Home, name: str) -> bool:
        """Drop it if it is a token that the server can do without. Returns whether it is known."""
        session = self._session
        known = next((each for each in home.lessons if each.subject == name), None)
        lesson = known
        if known is None and (example := session.db.read(_without_token, home, name)):
            lesson = Lesson(home.id, Kind.TOKEN, name, example, session.run_id)
        elif known and session.db.read(_was_refused, known.example):
            lesson = known._replace(kind=Kind.NEEDED)
        if lesson is None:
            return False
        if lesson == known:
            # The visits that were under way when it was learnt have kept it in their links.
            reapply.reread(session, chunks(self._visited[home.id], 1000))
        else:
            session.db.write(_relearn, lesson)
            reapply.reread(session, reapply.member_batches(session, [home.id]))
        return True


def _learns(home: Home) -> bool:
    return home.rules.depth != 0 and home.rules.learns_urls


def _subjects(home: Home, member: Member, url: str, may_add_a_filter: bool) -> Iterator[_Subject]:
    if member.level > 2:
        pattern = endless.pattern_of(url, home.endless)
        if "*" in pattern:
            yield member.start_id, Kind.ENDLESS, pattern
        if may_add_a_filter and not pattern.endswith(filters.SUFFIX):
            yield member.start_id, Kind.ENDLESS, _ANY_FILTERS
    if member.level > 1:
        yield from ((member.start_id, Kind.TOKEN, name) for name in tokens.names_in(url))


def _repeating(tx: Tx, home: Home, subjects: set[_Subject], newest_id: int) -> set[_Subject]:
    """The subjects whose latest pages repeat each other. On a small site, all of them count."""
    latest = lessons.members_up_to(tx, home.id, newest_id, _LARGE)
    if len(latest) < _LARGE:
        return subjects
    url_ids = defaultdict(list)
    for member, url in latest:
        for subject in subjects.intersection(_subjects(home, member, url, may_add_a_filter=True)):
            url_ids[subject].append(member.url_id)

    def count_repeats(subject: _Subject) -> int:
        found = texts.current(tx, url_ids[subject][:_LATEST])
        return endless.count_repeats(map(_said, sorted(found)))

    return {each for each in subjects if count_repeats(each) >= _FEWEST_REPEATS[each[1]]}


def _with_filters_named(tx: Tx, start_id: int, subjects: set[_Subject]) -> set[_Subject]:
    """The subjects, with the site's patterns of filters in place of `_ANY_FILTERS`."""
    unnamed = start_id, Kind.ENDLESS, _ANY_FILTERS
    if unnamed not in subjects:
        return subjects
    patterns = filters.find(lessons.members_like(tx, start_id, [])).patterns
    return subjects - {unnamed} | {(start_id, Kind.ENDLESS, pattern) for pattern in patterns}


def _said(text: Text) -> str:
    return f"{text.title}\n{texts.content(text)}"


def _relearn(tx: Tx, lesson: Lesson) -> None:
    lessons.save(tx, lesson)
    # With no context, the next run reads the cached pages again if this one is killed first.
    starts.update(tx, [lesson.start_id], context=None)
    starts.edited(tx, [lesson.start_id])


def _beyond_the_end(tx: Tx, home: Home, pattern: str) -> tuple[list[tuple[Member, str]], set[int]]:
    """The members that have a pattern, in order, and the ids of those to exclude."""
    known = home.endless | {pattern}
    own = [
        (member, url)
        for member, url in lessons.members_like(tx, home.id, [pattern.partition("*")[0]])
        if endless.pattern_of(url, known) == pattern
        and (member.reason is None or _is_beyond(home, member, url))
    ]
    own.sort(key=lambda pair: (pair[0].level, pair[1]))
    levels = {member.url_id: member.level for member, _ in own}
    if sum(member.parent_id in levels for member, _ in own) <= endless.PATIENCE:
        return own, set()
    filtered = filters.find(own).url_ids if pattern.endswith(filters.SUFFIX) else set()
    entries = _entries(tx, home, own, levels)
    beyond = endless.beyond_the_end(e._replace(is_filtered=e.url_id in filtered) for e in entries)
    beyond -= {member.url_id for member, url in own if home.scope.is_allowed(url)}
    beyond -= sitemaps.listed_for(tx, home.id, beyond)
    arriving = [link for link in links.reaching(tx, beyond) if link[0] not in levels]
    sources = members.of_start(tx, home.id, {source for source, _ in arriving})
    kept = {url_id for url_id, member in sources.items() if member.reason is None}
    beyond -= {target for source, target in arriving if source in kept}
    # What lay behind an excluded page has lost its parent. It stays, unless the end moves on.
    marked = [member for member, _ in own if member.reason]
    if beyond and all(member.url_id in beyond for member in marked if member.parent_id):
        beyond.update(m.url_id for m, url in own if m.reason and not home.scope.is_allowed(url))
    return own, beyond


def _is_beyond(home: Home, member: Member, url: str) -> bool:
    """Whether an earlier review excluded it, and no other rule."""
    is_refused = home.scope.refusal(url, member.level, member.hops) or home.token_in(url)
    return member.reason == Reason.TRAP and not is_refused


def _entries(
    tx: Tx, home: Home, own: list[tuple[Member, str]], levels: dict[int, int]
) -> Iterator[endless.Entry]:
    for batch in chunks(own, 200):
        ids = [member.url_id for member, _ in batch]
        loaded = {url_id for url_id, page in pages.load(tx, ids).items() if page.is_document}
        said = {text.url_id: _said(text) for text in texts.current(tx, loaded)}
        leaving = [link for link in links.leaving(tx, loaded) if link[2] in _FOLLOWED]
        others = members.of_start(tx, home.id, {link[1] for link in leaving} - levels.keys())
        further = {s for s, target, _ in leaving if levels.get(target, 0) > levels[s]}
        deeper = [
            (source, target)
            for source, target, _ in leaving
            if target in others and others[target].keeps and others[target].level > levels[source]
        ]
        found = pages.load(tx, {target for _, target in deeper})
        wanted: dict[int, set[int]] = {url_id: set() for url_id in ids}
        for source, target in deeper:
            if _may_be_a_page(found[target]):
                wanted[source].add(target)
        for member, url in batch:
            key = member.url_id
            yield endless.Entry(
                key, url, member.parent_id, said.get(key), key in further, frozenset(wanted[key])
            )


def _may_be_a_page(page: Page) -> bool:
    """Whether it is, or may turn out to be, worth the way there. A month's export is not."""
    is_worthless = page.status in (Status.NOT_FOUND, Status.DENIED, Status.EXCLUDED)
    return not (is_worthless or page.reason == Reason.DUPLICATE)


def _without_token(tx: Tx, home: Home, name: str) -> str | None:
    """A loaded URL without the parameter, if that only carries a token."""
    found = lessons.members_like(tx, home.id, [f"{name}="])
    own = [(member, url) for member, url in found if member.keeps and name in tokens.names_in(url)]
    stored = pages.load(tx, [member.url_id for member, _ in own])
    linked = {target for _, target in links.reaching(tx, stored)}
    linked |= sitemaps.listed_for(tx, home.id, stored.keys() - linked)
    clean = replace(home.stored.recipe, tokens=(name,)).clean
    groups: dict[str, list[tokens.Copy]] = {}
    for member, url in own:
        page = stored[member.url_id]
        text_hash = page.text_hash if page.marks & HAS_TEXT else None
        copy = tokens.Copy(
            page.url_id, member.parent_id, text_hash, page.visited_at, page.url_id in linked
        )
        groups.setdefault(clean(url), []).append(copy)
    if not tokens.only_carries_a_token(groups.values()):
        return None
    return min(url for url, group in groups.items() if any(copy.text_hash for copy in group))


def _was_refused(tx: Tx, url: str) -> bool:
    page = pages.find(tx, [url]).get(url)
    return bool(page and not page.version and page.status in (Status.DENIED, Status.NOT_FOUND))
