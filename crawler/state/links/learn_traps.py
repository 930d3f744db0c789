"""Learning, during a crawl, which of a site's URLs have no end and which only carry a token."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from crawler.policy.traps import filters, pattern_cutoff, tokens
from crawler.policy.visit_results import Visit
from crawler.state import reapply
from crawler.state.home_scopes import Home
from crawler.state.links import endless_urls
from crawler.state.links.reachability import walk_dirty
from crawler.state.page_ledger import Ledger
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.pages import lessons, links, pages, sitemaps
from webbase.pages.lessons import Lesson, LessonKind
from webbase.records import HAS_TEXT, Member, Status
from webbase.registry import starts

_Subject = tuple[int, LessonKind, str]
"""A home page's id, and a pattern or parameter of which something may be learnt."""

_STEP = {LessonKind.ENDLESS: 5, LessonKind.TOKEN: 2}
"""The fewest new pages between two reviews of a subject."""
_MOST_AT_THE_END = 5
_LARGE = 1000
"""From so many URLs on, a site's subjects are reviewed only if their latest pages repeat."""
_LATEST = 300
_FEWEST_REPEATS = {LessonKind.ENDLESS: pattern_cutoff.PATIENCE, LessonKind.TOKEN: 1}


class Visited(NamedTuple):
    """A page that was visited for a home page."""

    member: Member
    subjects: list[_Subject]
    """The subjects that the page adds to. It adds to none unless this was its first load."""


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
        return list(_subjects(home, member, url, parents.get(member.parent_id or 0, url)))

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
        """The lessons of the visited sites that are to be reviewed.

        A large site's patterns are reviewed as seldom as its layout is learnt.
        """
        known = lessons.of_starts(tx, self._visited)
        sites = starts.load(tx, {each.start_id for each in known}).values()
        due = {
            site.id for site in sites if len(self._visited[site.id]) >= (site.learning_wait or 0)
        }
        return {
            (each.start_id, LessonKind(each.kind), each.subject)
            for each in known
            if each.kind != LessonKind.ENDLESS or each.start_id in due
        }

    def _suspects(self, grown: Collection[_Subject]) -> set[_Subject]:
        """The grown subjects that are worth a review. All the grown ones wait to grow again."""
        for subject in grown:
            self._reviewed[subject] += self._unreviewed.pop(subject)
        if not grown:
            return set()
        read, suspects = self._session.db.read, set[_Subject]()
        for home in read(self._session.homes.load, {each[0] for each in grown}).values():
            own = {subject for subject in grown if subject[0] == home.id}
            suspects |= read(_repeating, home, own, self._newest[home.id])
        return suspects

    def _review(self, subjects: Collection[_Subject]) -> set[int]:
        by_home = defaultdict[int, set[_Subject]](set)
        for subject in subjects:
            by_home[subject[0]].add(subject)
        return set().union(*(self._review_site(*each) for each in sorted(by_home.items())))

    def _review_site(self, start_id: int, subjects: set[_Subject]) -> set[int]:
        session = self._session
        patterns = {name for _, kind, name in subjects if kind == LessonKind.ENDLESS}
        woken = set[int]()
        for name in sorted(name for _, kind, name in subjects if kind != LessonKind.ENDLESS):
            woken |= self._apply(start_id, partial(self._review_parameter, name=name))
        review = partial(endless_urls.review, session, subjects=patterns)
        if patterns and (moved := self._apply(start_id, review)):
            # Where an end has moved on, the walk admits all that was known behind it, unjudged.
            woken |= moved | self._apply(start_id, review)
        return woken

    def _apply(self, start_id: int, review: Callable[[Home], bool]) -> set[int]:
        """Make one review, and walk the site if that changed something."""
        session = self._session
        home = session.db.read(session.homes.get, start_id)
        if not (home and _learns(home) and review(home)):
            return set()
        dirty = session.db.read(starts.dirty, {start_id})
        return walk_dirty(session, dirty) | {home.start.server_id}

    def _review_parameter(self, home: Home, name: str) -> bool:
        """Drop a parameter if it is a token that the server can do without.

        Returns whether the site has a lesson about the parameter.
        """
        session = self._session
        known = next((each for each in home.lessons if each.subject == name), None)
        lesson = known
        if known is None and (example := session.db.read(_without_token, home, name)):
            lesson = Lesson(home.id, LessonKind.TOKEN, name, example, session.run_id)
        elif known and session.db.read(_was_refused, known.example):
            lesson = known._replace(kind=LessonKind.NEEDED)
        if lesson is None:
            return False
        if lesson == known:
            # The visits that were under way when it was learnt have kept it in their links.
            reapply.reread(session, chunks(self._visited[home.id], 1000))
        else:
            session.db.write(_relearn, lesson)
            reapply.reread(session, session.member_batches([home.id]))
        return True


def _learns(home: Home) -> bool:
    return home.rules.depth != 0 and home.rules.learns_urls


def _subjects(home: Home, member: Member, url: str, parent: str | None) -> Iterator[_Subject]:
    """The subjects that a page adds to. Without its parent's URL, all that it might add to."""
    if member.level > 2:
        pattern = pattern_cutoff.pattern_of(url, home.filters)
        if "*" in pattern:
            yield member.start_id, LessonKind.ENDLESS, pattern
        if parent is None or _may_join(home, url, pattern, parent):
            yield member.start_id, LessonKind.ENDLESS, endless_urls.UNNAMED
    if not member.is_home:
        yield from ((member.start_id, LessonKind.TOKEN, name) for name in tokens.names_in(url))


def _may_join(home: Home, url: str, pattern: str, parent: str) -> bool:
    """Whether a link may show its two ends to be filters, or of one family of patterns."""
    other = pattern_cutoff.pattern_of(parent, home.filters)
    if pattern != other and "*" in pattern and "*" in other:
        return True
    return filters.extends(url, parent) and not pattern.endswith(filters.SUFFIX)


def _repeating(tx: Tx, home: Home, subjects: set[_Subject], newest_id: int) -> set[_Subject]:
    """The subjects whose latest pages repeat each other. On a small site, all of them count."""
    latest = lessons.members_up_to(tx, home.id, newest_id, _LARGE)
    if len(latest) < _LARGE:
        return subjects
    url_ids = defaultdict(list)
    for member, url in latest:
        for subject in subjects.intersection(_subjects(home, member, url, parent=None)):
            url_ids[subject].append(member.url_id)

    def count_repeats(subject: _Subject) -> int:
        found = endless_urls.texts_of(tx, url_ids[subject][:_LATEST])
        return pattern_cutoff.count_repeats(found[key] for key in sorted(found))

    return {each for each in subjects if count_repeats(each) >= _FEWEST_REPEATS[each[1]]}


def _relearn(tx: Tx, lesson: Lesson) -> None:
    lessons.save(tx, lesson)
    # With no context, the next run reads the cached pages again if this one is killed first.
    starts.update(tx, [lesson.start_id], context=None)
    starts.edited(tx, [lesson.start_id])


def _without_token(tx: Tx, home: Home, name: str) -> str | None:
    """A loaded URL without the parameter, if that only carries a token."""
    found = lessons.members_like(tx, home.id, [f"{name}="])
    own = [(member, url) for member, url in found if member.keeps and name in tokens.names_in(url)]
    stored = pages.load(tx, [member.url_id for member, _ in own])
    linked = {target for _, target in links.reaching(tx, stored)}
    linked |= sitemaps.listed_for(tx, home.id, stored.keys() - linked)
    clean = replace(home.stored.recipe, tokens=(name,)).clean
    groups: dict[str, list[tokens.TokenUrl]] = {}
    for member, url in own:
        page = stored[member.url_id]
        text_hash = page.text_hash if page.marks & HAS_TEXT else None
        copy = tokens.TokenUrl(
            page.url_id, member.parent_id, text_hash, page.visited_at, page.url_id in linked
        )
        groups.setdefault(clean(url), []).append(copy)
    if not tokens.only_carries_a_token(groups.values()):
        return None
    return min(url for url, group in groups.items() if any(copy.text_hash for copy in group))


def _was_refused(tx: Tx, url: str) -> bool:
    page = pages.find(tx, [url]).get(url)
    return bool(page and not page.version and page.status in (Status.DENIED, Status.NOT_FOUND))
