"""The changes of one transaction to pages, and all that follows from them.

Callers change pages and memberships here. `close` then derives each touched page's exclusion, due
date, duplicates and place in the index, so that those are decided in one place.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial

from crawler.policy import decide
from crawler.policy.options.stored_options import shared
from crawler.policy.scope import is_sitemap
from crawler.policy.timing import due_dates
from crawler.state import false_canonicals
from crawler.state.duplicates import DuplicateFinder
from crawler.state.home_scopes import Home, Homes
from webbase import WebbaseError, urls
from webbase.base import Base
from webbase.db.transaction import Tx
from webbase.pages import doubted_answers, links, members, page_events, pages, render_inputs, texts
from webbase.records import (
    HAS_TEXT,
    HEALTHY,
    IN_DOUBT,
    MISNAMING,
    NOARCHIVE,
    NOFOLLOW,
    NOINDEX,
    NOTICE,
    UNCONFIRMED,
    Event,
    LinkKind,
    Member,
    Page,
    Read,
    Reason,
    Removal,
    Status,
    Withheld,
)
from webbase.registry import servers, starts

Links = Collection[tuple[int, int]]
"""Target ids and link kinds."""


class Ledger:
    """Holds the pages and memberships that one transaction changes, until `close` saves them."""

    def __init__(
        self, tx: Tx, base: Base, homes: Homes, run_id: int | None, forced_since: datetime | None
    ) -> None:
        self.tx, self.base, self.homes = tx, base, homes
        self.pages: dict[int, Page] = {}
        self.members: dict[int, dict[int, Member]] = {}
        self.woken: set[int] = set()
        """After `close`: the servers on which a page became due."""
        self.dirty: set[int] = set()
        """The home pages that need a walk."""
        self.relinked_homes: set[int] = set()
        """The home pages whose links changed, which overtakes a walk that is under way."""
        self.reads: dict[int, Sequence[Read]] = {}
        """By URL id: the files that a rendered page has read, which replace the stored ones."""
        self._run_id, self._forced_since = run_id, forced_since
        self._before: dict[int, Page | None] = {}
        self._touched: set[int] = set()
        self._placed: dict[tuple[int, int], Member] = {}
        self._relinked: set[int] = set()
        self._events: list[Event] = []
        self._discards: list[tuple[int, str]] = []

    def load(self, url_ids: Iterable[int]) -> None:
        wanted = {url_id for url_id in url_ids if url_id not in self.members}
        if wanted:
            found = pages.load(self.tx, wanted)
            self.pages |= found
            self._before |= found
            self.members |= members.of_urls(self.tx, found) | {i: {} for i in wanted - found.keys()}

    def existing(self, url_ids: Collection[int]) -> list[Page]:
        """Load these pages, and return those that exist, in the order given."""
        self.load(url_ids)
        return [self.pages[url_id] for url_id in url_ids if url_id in self.pages]

    def put(self, page: Page) -> None:
        self.pages[page.url_id] = page
        self._touched.add(page.url_id)

    def touch(self, url_ids: Collection[int]) -> None:
        """Have pages judged again, since the rules may have changed."""
        self._touched.update(page.url_id for page in self.existing(url_ids))

    def place(self, placed: Collection[Member], names: Mapping[int, str]) -> None:
        """Store memberships. A URL that has no page yet gets one, and `names` must hold it."""
        self.load(member.url_id for member in placed)
        unknown = {m.url_id: urls.server(names[m.url_id]) for m in placed if self._is_unknown(m)}
        server_ids = servers.assign(self.tx, set(unknown.values())) if unknown else {}
        for url_id, server in unknown.items():
            now, old = self.tx.now, self.pages.get(url_id)
            page = Page(url_id, server_ids[server], now, due_at=now, url=names[url_id])
            self.pages[url_id] = page._replace(revision=old and old.revision)
            self._before.setdefault(url_id, None)
        for member in placed:
            if self._joins_forced_run(member):
                self.put(decide.due_now(self.pages[member.url_id], self.tx.now))
            self.members[member.url_id][member.start_id] = member
            self._placed[member.start_id, member.url_id] = member
            self._touched.add(member.url_id)

    def _joins_forced_run(self, member: Member) -> bool:
        """Whether links have led the run to a page that it had no cause to ask for at its start."""
        since, checked_at = self._forced_since, self.pages[member.url_id].checked_at
        if since is None or checked_at is None or checked_at >= since or member.reason:
            return False
        old = self.members[member.url_id].get(member.start_id)
        return old is None or not old.keeps

    def _is_unknown(self, member: Member) -> bool:
        page = self.pages.get(member.url_id)
        return page is None or page.removal == Removal.FORGOTTEN

    def keepers(self, url_id: int) -> list[tuple[Member, Home]]:
        """The home pages that keep a page, in the order of `Member.precedence`."""
        return [pair for pair in self.claims(url_id) if pair[0].keeps]

    def claims(self, url_id: int) -> list[tuple[Member, Home]]:
        """All home pages that know a page, also those that exclude it, in the same order."""
        own = self.members[url_id]
        found = self.homes.load(self.tx, own)
        ranked = sorted(own.values(), key=Member.precedence)
        return [(member, found[member.start_id]) for member in ranked if member.start_id in found]

    def is_home(self, url_id: int) -> bool:
        """Whether a loaded page is a home page, or one that a home page redirects to."""
        return any(member.is_home for member, _ in self.keepers(url_id))

    def relink(self, new: Mapping[int, Links]) -> None:
        """Replace the links of pages, and mark the home pages in which one lost its parent."""
        had = [key for key in new if (old := self._before[key]) and old.links_hash]
        old_links = links.leaving(self.tx, had)
        self._note_feeds(old_links, new)
        lost = {
            (source, target)
            for source, target, kind in old_links
            if kind <= LinkKind.EMBED and (target, kind) not in new[source]
        }
        for target, own in members.of_urls(self.tx, {target for _, target in lost}).items():
            self.dirty.update(m.start_id for m in own.values() if (m.parent_id, target) in lost)
        links.replace(self.tx, had, [(key, *link) for key in new for link in new[key]])
        self._relinked.update(new)
        self.relinked_homes.update(start_id for key in new for start_id in self.members[key])

    def _note_feeds(self, old: list[tuple[int, int, int]], new: Mapping[int, Links]) -> None:
        """Mark the home pages that announce other feeds than before."""
        before = {(source, target) for source, target, kind in old if kind == LinkKind.FEED}
        after = {(key, target) for key in new for target, kind in new[key] if kind == LinkKind.FEED}
        for url_id in {source for source, _ in before ^ after}:
            self.dirty.update(m.start_id for m in self.members[url_id].values() if m.is_home)

    def event(self, url_id: int, kind: str, reason: str | None = None) -> None:
        self._events.append(Event(url_id, kind, reason, self.tx.now, self._run_id))

    def discard(self, url_id: int, cache_file: str) -> None:
        """Delete a file after the commit, unless a version or an answer in doubt needs it."""
        self._discards.append((url_id, cache_file))

    def drop_doubt(self, page: Page) -> None:
        """Forget the answer that was kept beside a page, and the files that only it needed."""
        for kept in doubted_answers.load(self.tx, [page.url_id]).values():
            doubted_answers.delete(self.tx, page.url_id)
            for name in kept.files - {page.cache_file, page.built_file}:
                self.discard(page.url_id, name)

    def close(self) -> None:
        self.homes.load(self.tx, {key for i in self._touched for key in self.members[i]})
        for url_id in self._touched:
            self.pages[url_id] = self._judge(self.pages[url_id])
        self._judge_canonicals()
        self._mark_duplicates()
        changed = []
        for url_id in sorted(self._touched):
            before = self._before[url_id]
            page = self._withhold(self._index(before, self.pages[url_id]))
            page = self.pages[url_id] = self._schedule(page)
            if page != before:
                changed.append(page)
                self._follow_up(before, page)
        unlinked = [p.url_id for p in changed if not p.links_hash and self._had_links(p.url_id)]
        self.relink(dict.fromkeys(unlinked, ()))
        pages.save(self.tx, changed)
        members.save(self.tx, self._placed.values())
        page_events.add(self.tx, self._events)
        starts.edited(self.tx, self.dirty)
        starts.edited(self.tx, self.relinked_homes - self.dirty, dirty=False)
        losing = {url_id for url_id, _ in self._discards}
        kept = texts.kept_files(self.tx, losing) | doubted_answers.files(self.tx, losing)
        unread = render_inputs.replace(self.tx, self.reads) if self.reads else set()
        if files := {name for _, name in self._discards} - kept | unread:
            self.tx.after_commit.append(partial(self._delete, files))

    def _had_links(self, url_id: int) -> bool:
        before = self._before[url_id]
        return bool(before and before.links_hash) and url_id not in self._relinked

    def _judge(self, page: Page) -> Page:
        """Apply the home pages' rules, and say which pages this one could be a duplicate of."""
        keepers, key, tags = self.keepers(page.url_id), None, page.tags
        if keepers:
            page = decide.admitted(page, shared([h.rules for _, h in keepers]), self.tx.now)
            if page.is_document and page.text_hash and not self._is_noindex(page):
                tags = "\n".join(sorted({tag for _, home in keepers for tag in home.rules.tag}))
                key = _text_key(page, tags)
        elif own := self.members[page.url_id]:
            page = decide.excluded(page, own[min(own)].reason or Reason.ORPHAN)
        if (key, tags) == (page.text_key, page.tags):
            return page
        return page._replace(text_key=key, tags=tags, duplicate_of=None)

    def has_double(self, page: Page) -> bool:
        """Whether another page has its text, even if it is excluded and so no duplicate."""
        return pages.another_has(self.tx, _text_key(page, page.tags), page.url_id)

    def _has(self, page: Page, marks: int) -> bool:
        return bool(page.marks & marks) and self.homes.context.obeys_robots(page.url)

    def _is_noindex(self, page: Page) -> bool:
        """Whether a page says noindex, or `-noindex` of every home page that keeps it does."""
        keepers = self.keepers(page.url_id)
        deciding = [pair for pair in keepers if pair[0].is_home] or keepers
        filters = [home.rules.noindex_filter for _, home in deciding]
        is_unwanted = bool(filters) and all(each and each.matches(page.url) for each in filters)
        return is_unwanted or self._has(page, NOINDEX)

    def follows(self, page: Page) -> bool:
        return not self._has(page, NOFOLLOW)

    def _judge_canonicals(self) -> None:
        changes = [(self._before[url_id], self.pages[url_id]) for url_id in self._touched]
        judged = self.existing(false_canonicals.in_question(self.tx, changes))
        named = self.existing({page.canonical_id for page in judged if page.canonical_id})
        targets: dict[int | None, Page] = {page.url_id: page for page in named if page.is_document}
        claims = {
            page: targets[page.canonical_id] for page in judged if page.canonical_id in targets
        }
        misnamed = false_canonicals.misnamed(self.tx, claims)
        for page in judged:
            if (page.url_id in misnamed) != bool(page.marks & MISNAMING):
                self.put(page._replace(marks=page.marks ^ MISNAMING))

    def _mark_duplicates(self) -> None:
        finder = DuplicateFinder(self.tx, stored=self._before, current=self.pages, load=self.load)
        for url_id, original in finder.originals(self._touched).items():
            if original != self.pages[url_id].duplicate_of:
                self.put(self.pages[url_id]._replace(duplicate_of=original))

    def _index(self, before: Page | None, page: Page) -> Page:
        """Let a page into the index at once. Leaving has to wait for the brake."""
        if page.removal == Removal.FORGOTTEN:
            return page
        if page.status in HEALTHY and (reason := self._reason(page)) != page.reason:
            page = page._replace(reason=reason)
        is_changed = (
            before is not None
            and before.text_hash not in (None, page.text_hash)
            and page.changed_at != before.changed_at
        )
        if not belongs_in_index(page):
            has_copy = page.cache_file or page.text_hash
            is_out = page.status == Status.EXCLUDED or page.is_orphan
            stale = is_out and (has_copy or page.links_hash)
            leaving = page.indexed_version or stale or (has_copy and not page.is_document)
            if is_changed and not leaving:
                self.event(page.url_id, "changed")
            removal = (page.removal or Removal.PENDING) if leaving else None
            return page if removal == page.removal else page._replace(removal=removal)
        was_held, is_held = page.removal == Removal.HELD, bool(page.marks & IN_DOUBT)
        earlier = before.marks & IN_DOUBT if before else 0
        if page.indexed_version is None:
            self.event(page.url_id, "added")
            page = page._replace(indexed_at=self.tx.now)
        elif was_held and not is_held and earlier != UNCONFIRMED:
            self.event(page.url_id, "returned")
        if is_held and (not was_held or earlier != page.marks & IN_DOUBT):
            why = Reason.NOTICE if page.marks & NOTICE else Reason.UNCONFIRMED
            self.event(page.url_id, "held", why)
        if is_changed and page.indexed_version is not None:
            self.event(page.url_id, "changed")
        removal = Removal.HELD if is_held else None
        if page.indexed_version != page.version or page.removal != removal:
            page = page._replace(indexed_version=page.version, removal=removal)
        return page

    def _withhold(self, page: Page) -> Page:
        """Decide what the public does not get of an indexed page."""
        withheld: int = Withheld.NOTHING
        if page.indexed_version is not None:
            claims = self.keepers(page.url_id) or self.claims(page.url_id)
            is_secret = page.private and not any(home.rules.public for _, home in claims)
            if is_secret or self._is_noindex(page):
                withheld = Withheld.EVERYTHING
            elif page.marks & NOARCHIVE:
                withheld = Withheld.CACHED_TEXT
            if not belongs_in_index(page):
                # Until it has left, the index holds an earlier text, whose terms still stand.
                withheld = max(withheld, page.withheld)
        return page if withheld == page.withheld else page._replace(withheld=int(withheld))

    def _reason(self, page: Page) -> str | None:
        if self._is_noindex(page):
            return Reason.NOINDEX
        if not page.marks & HAS_TEXT:
            return page.problem or Reason.NO_TEXT
        return Reason.DUPLICATE if page.duplicate_of else page.problem

    def _schedule(self, page: Page) -> Page:
        claims = self.claims(page.url_id)
        waiting = [(m, h) for m, h in claims if m.keeps] or [
            # Only by asking again does a banned home page learn that the ban is lifted.
            (member, home)
            for member, home in claims
            if member.is_banned_home
        ]
        if not waiting:
            due = None
        elif page.scheduled or (page.due_at is None and page.checked_at):
            due = due_dates.due_at(page, (h.stored for _, h in waiting), is_watched(page, waiting))
        else:
            due = page.due_at or self.tx.now
        if _as_indexed(page) != _as_indexed(self._before[page.url_id]):
            page = page._replace(revision=self.tx.next_revision())
        return page if due == page.due_at else page._replace(due_at=due)

    def _follow_up(self, before: Page | None, page: Page) -> None:
        if page.due_at and not page.scheduled:
            self.woken.add(page.server_id)
        if before is None:
            return
        if before.cache_file and before.cache_file != page.cache_file:
            claims = self.claims(page.url_id)
            if before.version != page.version and any(h.rules.keep_versions for _, h in claims):
                texts.keep_bytes(self.tx, page.url_id, before.version, before.cache_file)
            self.discard(page.url_id, before.cache_file)
        if before.built_file and before.built_file != page.built_file:
            self.discard(page.url_id, before.built_file)
        has_left = page.status == Status.EXCLUDED or page.is_orphan
        if page.render and has_left and not page.cache_file:
            self.reads[page.url_id] = ()
        if before.marks & IN_DOUBT and not page.marks & IN_DOUBT:
            self.drop_doubt(page)
        if before.marks & ~page.marks & UNCONFIRMED:
            page_events.retract_doubt(self.tx, page.url_id)
        if is_sitemap(before) != is_sitemap(page):
            self.dirty.update(home.id for m, home in self.keepers(page.url_id) if m.is_home)
        relinked = before.links_hash != page.links_hash
        recounted = takes_place(before) != takes_place(page) or before.status == Status.NEW
        refollowed = (before.marks ^ page.marks) & NOFOLLOW and before.links_hash
        if relinked or recounted or refollowed:
            for member, home in self.keepers(page.url_id):
                rerouted = member.is_home and before.redirect_id != page.redirect_id
                if home.rules.depth > 0 or rerouted or refollowed:
                    self.dirty.add(home.id)
                    self.homes.note_change(member)

    def _delete(self, files: set[str]) -> None:
        for name in files:
            # The commit stands whatever happens here, and -prune finds what is left over.
            with contextlib.suppress(WebbaseError):
                self.base.cache.delete(name)


def _as_indexed(page: Page | None) -> tuple[int, str, bytes | None, bool] | None:
    """All that decides what an index holds for a page."""
    if page is None or page.indexed_version is None:
        return None
    return page.indexed_version, page.tags, page.details_hash, page.withheld == Withheld.EVERYTHING


def _text_key(page: Page, tags: str) -> bytes:
    key = urls.digest(f"{page.server_id} {tags}\n".encode() + (page.text_hash or b""))
    # A private page must not stand in for one that the public may see.
    return urls.digest(b"private" + key) if page.private else key


def belongs_in_index(page: Page) -> bool:
    return bool(page.text_key and page.marks & HAS_TEXT) and page.duplicate_of is None


def takes_place(page: Page | None) -> bool:
    """Whether a URL counts toward `-depth`. One that is yet to be requested may."""
    return page is None or page.is_document or page.status == Status.NEW or page.is_ruled_out


def is_watched(page: Page, claims: Iterable[tuple[Member, Home]]) -> bool:
    """Whether a page's removal is held, or it is the home page of one whose removal is."""
    return page.removal == Removal.HELD or any(
        member.is_home and home.start.held_limit is not None for member, home in claims
    )
