"""The walk: breadth first from a home page, over stored links and through the gate.

It finds each member's level and whether it is still admitted. It alone decides `orphan`, `level`
and `depth`. It works in short transactions, and gives up if the links change under it.
"""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from crawler.policy import decide
from crawler.policy.scope import base_url_after, base_url_of_sitemap, is_sitemap
from crawler.state import home_health
from crawler.state.home_scopes import Home
from crawler.state.links import admission
from crawler.state.links.walk_queues import Bookmark, Level, Offer, WaitingLine
from crawler.state.page_ledger import takes_place
from crawler.state.session import Session
from crawler.state.sitemaps import sitemaps, sitemaps_to_read
from webbase.db.transaction import Tx, chunks
from webbase.idset import IdSet
from webbase.pages import links, members, pages
from webbase.records import NOFOLLOW, UNREACHED, LinkKind, Member, Page, Reason, Status
from webbase.registry import starts

log = logging.getLogger("webbase.dirsel")

_SPARE = 20
"""So many more URLs are looked up than there are places, since not each takes one."""


class _Overtaken(Exception):
    """The links or rules have changed since the walk began, or the run is being stopped."""


def walk_dirty(session: Session, start_ids: Iterable[int]) -> set[int]:
    """Walk these home pages, and return the servers on which a page became due."""
    woken: set[int] = set()

    def walk_all(ids: list[int]) -> None:
        for start_id in ids:
            woken.update(_Walk(session, start_id).run())

    for chunk in chunks(start_ids, 100):
        found = session.db.read(session.homes.load, chunk)
        if short := session.db.read(_with_short_walks, found):
            session.db.write(lambda _, ids: walk_all(ids), short)
        walk_all(sorted(found.keys() - short))
    return woken


def _with_short_walks(tx: Tx, homes: dict[int, Home]) -> list[int]:
    """The home pages that are single pages or have no links yet. They can share a transaction."""
    first_pages = pages.load(tx, [home.start.url_id for home in homes.values()])
    unasked = {url_id for url_id, page in first_pages.items() if page.checked_at is None}
    return [k for k, home in homes.items() if home.rules.depth == 0 or home.start.url_id in unasked]


def walk_on(session: Session, start_ids: Iterable[int]) -> None:
    """For a crawl that has run out of pages: `walk_dirty`, but from a bookmark where one helps.

    Under `-depth` a level is admitted only once the one above has been requested, and a whole walk
    for each would be quadratic on a chain of pages. The home page stays dirty, so a whole walk
    still has the last word.
    """
    walk_dirty(session, [key for key in start_ids if not _Walk(session, key).advance()])


def _with_redirects(tx: Tx, url_ids: Iterable[int]) -> dict[int, Page | None]:
    """The pages of these URLs and of all that they redirect to. None where there is no page yet."""
    found: dict[int, Page | None] = {}
    while wanted := set(url_ids) - found.keys():
        loaded = pages.load(tx, wanted)
        found |= dict.fromkeys(wanted) | loaded
        url_ids = [page.redirect_id for page in loaded.values() if page.redirect_id]
    return found


class _Walk:
    """One walk of one home page."""

    def __init__(self, session: Session, start_id: int) -> None:
        self._session, self._id = session, start_id
        self._seen, self._reached, self._followed = IdSet(), IdSet(), IdSet()
        self._woken: set[int] = set()
        self._edits = 0
        self._places: float = float("inf")
        self._full = False
        self._bookmark: Bookmark | None = None
        self._patient = False
        """Set once a level has URLs yet to be requested, whose links may come before any other."""

    def run(self) -> set[int]:
        self._session.homes.bookmarks.pop(self._id, None)
        try:
            home = self._home = self._session.db.write(self._begin)
            if home.rules.depth > 0:
                self._places = home.rules.depth
            first = Level(self._id, 1)
            first.add(home.start.url_id, None)
            self._descend(first, with_sitemaps=True)
            self._leave_bookmark()
            if home.rules.keep_orphans and home.rules.depth:
                self._unreached(self._adopt)
            self._unreached(self._cut_off)
            self._session.db.write(self._end)
        except _Overtaken:
            log.debug("the walk of home page %d was overtaken, and is left for later", self._id)
        return self._woken

    def advance(self) -> bool:
        """Go on from the bookmark. Returns whether that got further, and has pages to request."""
        if self._id not in self._session.homes.bookmarks:
            return False
        try:
            old = self._session.db.read(self._take_up)
            old.line.join(old.untried.values())
            self._places = old.places + len(old.untried)
            self._wait_for(self._hand_out(old.line), old.line)
            level = old.line.below
            while len(level) and self._places >= 1 and not self._bookmark:
                below = Level(self._id, level.number + 1)
                self._in_order(level, below)
                level = below
        except _Overtaken:
            return False
        self._leave_bookmark()
        return self._bookmark is not None and self._bookmark.untried != old.untried

    def _take_up(self, tx: Tx) -> Bookmark:
        homes = self._session.homes
        # Asking for the home page also drops the bookmarks, if any rules have changed.
        home, start = homes.get(tx, self._id), starts.load(tx, [self._id]).get(self._id)
        bookmark = homes.bookmarks.pop(self._id, None)
        if not (home and start and bookmark):
            raise _Overtaken
        self._home, self._edits, self._seen = home, start.edits, bookmark.seen
        return bookmark

    def _leave_bookmark(self) -> None:
        # The home page itself decides the base URL and the sitemaps, which takes a whole walk.
        if self._bookmark and self._bookmark.line.number > 1:
            self._session.homes.bookmarks[self._id] = self._bookmark

    def _begin(self, tx: Tx) -> Home:
        start = starts.load(tx, [self._id]).get(self._id)
        if start is None:
            raise _Overtaken
        self._edits = start.edits
        chain = pages.redirect_chain(tx, start.url_id)
        targets = [page.redirect_id for page in chain if page.redirect_id]
        names = links.names(tx, targets)
        base_url = base_url_after(start.url, [names[key] for key in targets])
        if is_listing := is_sitemap(chain[-1]):
            base_url = base_url_of_sitemap(base_url)
        # A home page that is failing says nothing about where the site is.
        is_known = targets or is_listing or chain[0].is_document or not chain[0].checked_at
        if base_url != start.base and is_known:
            moved_from = start.moved_from if start.moved_by_user else start.base
            starts.update(tx, [self._id], base=base_url, moved_from=moved_from)
            # What was under the old base URL stays until a pass has tried the new one.
            starts.open_passes(tx, [self._id], tx.now, restart=False)
        home = self._session.homes.load(tx, [self._id])[self._id]
        self._sitemaps, woken = sitemaps_to_read.subscribe(tx, self._session.homes, home)
        self._woken |= woken
        self._awaits_sitemap = sitemaps.any_unread(tx, home, self._sitemaps)
        return home

    def _check(self, tx: Tx) -> None:
        start = starts.load(tx, [self._id]).get(self._id)
        if start is None or start.edits != self._edits or self._session.db.hurry.is_set():
            raise _Overtaken

    def _end(self, tx: Tx) -> None:
        self._check(tx)
        starts.update(tx, [self._id], dirty=False, full=self._full)

    def _descend(self, level: Level, with_sitemaps: bool = False) -> None:
        while len(level):
            below = Level(self._id, level.number + 1)
            if self._home.rules.depth > 0:
                self._in_order(level, below)
            else:
                for batch in level.batches():
                    judged = self._session.db.read(self._gate, batch)
                    self._expand(self._store(judged), level, below)
            if with_sitemaps and level.number == 1:
                self._patient |= self._awaits_sitemap
                self._offer_listed(below)
            level = below

    def _offer_listed(self, level: Level) -> None:
        read, listings = self._session.db.read, self._session.homes.listings
        for sitemap in read(sitemaps.in_order, self._sitemaps):
            for url_id in read(listings.open_to, sitemap, self._home.scope):
                level.add(url_id, sitemap.url_id)

    def _gate(self, tx: Tx, batch: list[Member]) -> list[Offer]:
        names = links.names(tx, [m.url_id for m in batch if m.url_id not in self._seen])
        unseen = [member for member in batch if member.url_id in names]
        refusals = self._session.homes.refusals(tx, self._home, unseen, names)
        judged = []
        for member in unseen:
            url, refusal = names[member.url_id], refusals[member.url_id]
            if refusal:
                log.debug("%s is not admitted: %s", url, refusal.rule)
            judged.append(Offer(url, member._replace(reason=refusal.reason) if refusal else member))
        return judged

    def _in_order(self, level: Level, below: Level) -> None:
        """Hand out the places of a limited home page, by URL."""
        read = self._session.db.read
        offers = [offer for batch in level.batches() for offer in read(self._gate, batch)]
        line = WaitingLine(level.number, offers, below)
        untried = self._hand_out(line)
        for rest in chunks(line.waiting):
            self._full |= any(member.reason is None for _, member in rest)
            cut = [Offer(url, m._replace(reason=m.reason or Reason.DEPTH)) for url, m in rest]
            self._expand(self._store(cut), None, below)
        self._wait_for(untried, line)

    def _hand_out(self, line: WaitingLine) -> dict[int, Offer]:
        """Give the free places to the line's first URLs. Returns the untried ones among them."""
        read, waiting, untried = self._session.db.read, line.waiting, {}
        while waiting and self._places >= 1:
            ahead = islice(waiting, int(min(self._places + _SPARE, 500)))
            found = read(_with_redirects, [member.url_id for _, member in ahead])
            known, judged = read(members.of_start, self._id, found), []
            while waiting and self._places >= 1 and waiting[0].member.url_id in found:
                url, member = waiting.popleft()
                page, old = found[member.url_id], known.get(member.url_id)
                if member.reason is None and self._patient and not (old and old.keeps):
                    member = member._replace(reason=Reason.DEPTH)
                elif member.reason is None and takes_place(page):
                    self._places -= 1
                    if page is None or page.status == Status.NEW or page.is_ruled_out:
                        untried[member.url_id] = Offer(url, member)
                judged.append(Offer(url, member))
                target = page and page.redirect_id
                if member.reason is None and target and target not in line.offered:
                    line.offered.add(target)
                    onward = Member(self._id, target, line.number, member.hops + 1, member.url_id)
                    line.join(read(self._gate, [onward]))
            self._expand(self._store(judged), None, line.below)
        return untried

    def _wait_for(self, untried: dict[int, Offer], line: WaitingLine) -> None:
        if untried and not self._patient:
            self._patient = True
            self._bookmark = Bookmark(line, self._seen.copy(), self._places, untried)

    def _store(self, judged: list[Offer]) -> list[Member]:
        """Write down what differs, and return the members whose links are to be followed."""
        known = self._session.db.read(members.of_start, self._id, [m.url_id for _, m in judged])
        changed, onward = [], []
        for _, member in judged:
            old = known.get(member.url_id)
            if member.reason != Reason.TRAP or not member.hops:
                # A link may yet reach what too many redirects did.
                self._seen.add(member.url_id)
            if old is None and member.reason and not member.is_banned_home:
                continue
            self._reached.add(member.url_id)
            if member.reason in UNREACHED and old and old.keeps:
                member = member._replace(deferred=True)
            if member != old:
                changed.append(member)
            if member.keeps:
                onward.append(member)
        if changed:
            names = {member.url_id: url for url, member in judged}
            self._session.db.write(partial(self._place, changed=changed, names=names))
        return onward

    def _place(self, tx: Tx, changed: list[Member], names: dict[int, str]) -> None:
        self._check(tx)
        ledger = self._session.ledger(tx)
        ledger.place(changed, names)
        ledger.close()
        if not all(member.keeps for member in changed):
            # Running crawls may have those in hand.
            tx.invalidate()
        self._woken |= ledger.woken
        self._edits = starts.load(tx, [self._id])[self._id].edits

    def _expand(self, sources: list[Member], same: Level | None, below: Level) -> None:
        by_id = {member.url_id: member for member in sources}
        for url_id in by_id:
            self._followed.add(url_id)
        for source, target, kind in self._session.db.read(self._links, by_id):
            if target not in self._seen:
                member = admission.offer(self._home, by_id[source], target, kind)
                level = same if kind == LinkKind.REDIRECT else below
                if member is not None and level is not None:
                    level.add(target, source, member.hops)

    def _links(self, tx: Tx, source_ids: Iterable[int]) -> list[tuple[int, int, int]]:
        marked = links.names(tx, links.marks(tx, source_ids, NOFOLLOW))
        obeys = self._session.homes.context.obeys_robots
        return links.leaving(tx, [k for k in source_ids if k not in marked or not obeys(marked[k])])

    def _unreached(self, handle: Callable[[list[Member]], None]) -> None:
        after = 0
        while batch := self._session.db.read(members.scan, self._id, after):
            after = batch[-1].url_id
            if rest := [member for member in batch if member.url_id not in self._reached]:
                handle(rest)

    def _adopt(self, orphans: list[Member]) -> None:
        """Keep each orphan at its level, and follow its links, as `-keep_orphans` asks."""
        for depth in sorted({max(member.level, 2) for member in orphans}):
            level = Level(self._id, depth)
            for member in orphans:
                if max(member.level, 2) == depth and member.keeps:
                    level.add(member.url_id, None)
            self._descend(level)

    def _cut_off(self, orphans: list[Member]) -> None:
        old = {member.url_id: member for member in orphans}
        self._seen = IdSet()
        asked = [m._replace(level=max(m.level, 2), hops=0, reason=None) for m in orphans]
        judged, dropped, rules = [], [], self._home.rules
        has_limit = {Reason.LEVEL: rules.level, Reason.DEPTH: rules.depth >= 0}
        standing = [Reason.ORPHAN, *filter(has_limit.get, has_limit)]
        for url, member in self._session.db.read(self._gate, asked):
            before = old[member.url_id].reason
            reason = member.reason or (before if before in standing else None)
            reason = reason or (Reason.ORPHAN if rules.depth else Reason.DEPTH)
            judged.append(Offer(url, member._replace(reason=reason, parent_id=None, deferred=None)))
            if reason == Reason.ORPHAN and self._was_dropped(old[member.url_id]):
                dropped.append(member.url_id)
                # What hung from it may have been deleted along with it.
                self._followed.add(member.url_id)
        if dropped and self._session.run_id is not None:
            self._session.db.write(self._ask_once_more, dropped)
        self._store(judged)

    def _was_dropped(self, member: Member) -> bool:
        """Whether the site took its link away, and not a rule of ours the page that had it."""
        parent = member.parent_id
        return parent is not None and (parent in self._followed or parent in self._sitemaps)

    def _ask_once_more(self, tx: Tx, url_ids: list[int]) -> None:
        """Make orphans due, since only an answer tells if they were deleted, moved or unlinked."""
        self._check(tx)
        start = starts.load(tx, [self._id])[self._id]
        health = home_health.check(tx, self._session.homes, self._home)
        # A home page that is refused or not found may well share that with all its pages.
        if start.pass_started_at is None or (health.failure and not health.end.gone_since):
            return
        ledger = self._session.ledger(tx)
        for page in ledger.existing(url_ids):
            is_unasked = page.checked_at and page.checked_at < start.pass_started_at
            if is_unasked and page.indexed_version is not None and page.is_document:
                ledger.put(decide.due_now(page, tx.now))
        ledger.close()
        self._woken |= ledger.woken
