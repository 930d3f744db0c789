"""Pages that are not lost, but have a new URL."""

from collections.abc import Collection
from enum import Enum, auto

from crawler.policy import decide, doubt, scope
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from webbase import urls
from webbase.pages import links, page_events, texts
from webbase.records import UNREACHED, Page, Reason, Status, Text

_MAX_HOPS = scope.MAX_REDIRECTS + 1
_SHARED_WORDS = 0.75
"""A renamed page keeps this share of its words, while its title and links may change."""


class Successor(Enum):
    """What is known of a page's new URL while no page has loaded there."""

    PENDING = auto()
    NONE = auto()


class Moves:
    """Looks for the successors of a batch of leaving pages, each with its home pages."""

    def __init__(self, ledger: Ledger, leaving: Collection[tuple[Page, list[Home]]]) -> None:
        self._ledger = ledger
        self._renamed_to: set[int] = set()
        self._guesses = {page.url_id: _guesses(page, homes) for page, homes in leaving}
        self._ids = links.find(ledger.tx, {url for own in self._guesses.values() for url in own})
        ledger.load([*self._ids.values(), *(p.redirect_id for p, _ in leaving if p.redirect_id)])

    def find(self, page: Page) -> Page | Successor:
        """The page that has taken this one's place, or else whether one may yet."""
        if target := self._new_name(page):
            return target
        guesses = self._guesses[page.url_id]
        candidates = [(self._ids[url], sure) for url, sure in guesses.items() if url in self._ids]
        if page.redirect_id:
            candidates.insert(0, (page.redirect_id, False))
        awaited = False
        for url_id, sure in candidates:
            target = self._end(url_id)
            if target is None or target.url_id == page.url_id:
                continue
            sure = sure or urls.place(target.url) == urls.place(page.url)
            if target.text_key and (sure or target.text_hash == page.text_hash):
                return target
            is_failing = target.status == Status.TIMEOUT and target.reason != Reason.GIVEN_UP
            awaited |= target.status == Status.NEW or (sure and is_failing)
        return Successor.PENDING if awaited else Successor.NONE

    def _new_name(self, page: Page) -> Page | None:
        """The newer page that this one points to for good, if that says nearly what it said."""
        if page.redirect_id:
            pointer = None if doubt.is_diverted(page) else page.redirect_id
        else:
            # A wiki goes on answering under the old name, with a canonical link to the new.
            has_left = page.reason in (Reason.DUPLICATE, Reason.ORPHAN)
            pointer = page.canonical_id if has_left else None
        target = self._end(pointer) if pointer else None
        # Many pages that all point to one have not been renamed, however alike they are.
        if not (target and target.text_key) or target.url_id in self._renamed_to:
            return None
        if not _is_newcomer(target, page) or not self._is_alike(page, target):
            return None
        self._renamed_to.add(target.url_id)
        return target

    def _before_and_after(self, page: Page, target: Page) -> tuple[Text | None, Text | None]:
        version = page.version - 1 if _has_just_changed(page) else page.indexed_version
        old = texts.version(self._ledger.tx, page.url_id, version or page.version)
        return old, texts.version(self._ledger.tx, target.url_id, target.version)

    def _is_alike(self, page: Page, target: Page) -> bool:
        old, new = self._before_and_after(page, target)
        if old is None or new is None:
            return False
        before, after = _words(old), _words(new)
        return len(before & after) >= _SHARED_WORDS * max(len(before), len(after))

    def _end(self, url_id: int) -> Page | None:
        for _ in range(_MAX_HOPS):
            self._ledger.load([url_id])
            page = self._ledger.pages.get(url_id)
            if page is None or not self._ledger.keepers(url_id):
                return None
            if page.redirect_id is None:
                return page
            url_id = page.redirect_id
        return None

    def apply(self, page: Page, target: Page, home: Home) -> None:
        ledger = self._ledger
        if page.checked_at and _has_just_changed(page):
            page_events.retract(ledger.tx, "changed", [page.url_id], page.checked_at)
        if _is_newcomer(target, page):
            page_events.retract(ledger.tx, "added", [target.url_id], target.first_seen_at)
            if page.duplicate_of is None:
                is_edited = self._hand_over(page, target, home)
                page = page._replace(version=0)
            else:
                is_edited = self._copy_last_text(page, target)
            if is_edited:
                ledger.event(target.url_id, "changed")
        ledger.event(page.url_id, "moved", target.url)
        ledger.put(decide.removed(page))

    def _hand_over(self, page: Page, target: Page, home: Home) -> bool:
        """Give the successor the page's history. Returns whether their texts differ."""
        tx, same = self._ledger.tx, target.text_hash == page.text_hash
        page_events.hand_over(tx, page.url_id, target.url_id)
        texts.hand_over(tx, page.url_id, target.url_id, page.version, drop_own=same)
        if page.cache_file and home.rules.keep_versions:
            texts.keep_bytes(tx, target.url_id, page.version, page.cache_file)
        version = page.version + (not same)
        self._ledger.put(
            target._replace(
                version=version,
                indexed_version=target.indexed_version and version,
                indexed_at=target.indexed_at and page.indexed_at,
                first_seen_at=page.first_seen_at,
                changed_at=page.changed_at if same else target.changed_at,
                history=page.history,
            )
        )
        return not same

    def _copy_last_text(self, page: Page, target: Page) -> bool:
        """Give the successor a copy of the page's last text. Returns whether their texts differ.

        The page stays as a duplicate, and so keeps its own history.
        """
        old, new = self._before_and_after(page, target)
        if old is None or new is None or _is_only_retitled(old, new):
            return False
        first = old._replace(url_id=target.url_id, version=1, cache_file=None)
        texts.add(self._ledger.tx, [first, new._replace(version=2)])
        self._ledger.put(target._replace(version=2, indexed_version=target.indexed_version and 2))
        return True


def _is_newcomer(target: Page, page: Page) -> bool:
    return target.version == 1 and target.first_seen_at > page.first_seen_at


def _has_just_changed(page: Page) -> bool:
    """Whether a duplicate's last visit brought the new page's text under the old name."""
    return bool(page.duplicate_of) and page.version > 1 and page.changed_at == page.checked_at


def _is_only_retitled(old: Text, new: Text) -> bool:
    """Whether two texts differ only in their titles' words, as after a wiki's page is renamed."""
    names = set(f"{old.title} {new.title}".split())
    before, after = ([w for w in texts.content(t).split() if w not in names] for t in (old, new))
    return before == after


def _words(text: Text) -> set[str]:
    return set(f"{text.title} {texts.content(text)}".lower().split())


def _guesses(page: Page, homes: list[Home]) -> dict[str, bool]:
    """Where a page that is no longer asked for may be, and whether any text there will do."""
    for home in homes:
        if page.reason == Reason.TRAP and home.token_in(page.url):
            return {home.stored.recipe.clean(page.url): True}
    if not page.is_orphan and page.reason not in (Reason.SCOPE, *UNREACHED):
        return {}
    guesses: dict[str, bool] = {}
    for start in (home.start for home in homes):
        if start.moved_from and (url := scope.carry(page.url, start.moved_from, start.base)):
            guesses[url] = start.moved_by_user
            if start.moved_by_user:
                # The home page itself may have another name there.
                guesses.setdefault(start.url, False)
    if page.url.startswith("http"):
        place = urls.place(page.url)
        for prefix in ("http://", "https://", "http://www.", "https://www."):
            guesses.setdefault(prefix + place, True)
    guesses.pop(page.url, None)
    return guesses
