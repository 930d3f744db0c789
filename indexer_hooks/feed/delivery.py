"""Feeding a hook, which unlike an engine may refuse one page and take the others."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from time import monotonic

from indexer_hooks.feed import hook_loading, sync
from indexer_hooks.hook import Hook
from webbase import WebbaseError
from webbase.base import Base
from webbase.records import Index, IndexEntry
from webbase.registry import indexes

PATIENCE_SECONDS = 60
"""A hook that takes nothing for this long is left until the next run."""
_MOST_OUTAGES = 3
"""A hook that seems down for this many pages in a row is left until the next run."""
_MOST_NAMED = 5


class Delivery:
    """One run's work on one hook. No page ever stops the cursor: one that fails is set aside."""

    def __init__(
        self,
        base: Base,
        index: Index,
        get_hook: Callable[[], Hook],
        discard_hook: Callable[[], object],
        read_markdown: sync.MarkdownReader,
    ) -> None:
        self._base, self._index, self._read_markdown = base, index, read_markdown
        self._get_hook, self._discard_hook = get_hook, discard_hook
        self._outages, self._wasted_seconds = 0, 0.0

    def run(self, count: Callable[[int], None]) -> None:
        """Deliver the backlog, and then what earlier runs set aside. Raises if any page is left."""
        db, index_id = self._base.db, self._index.id
        earlier = dict.fromkeys(each.url for each in db.read(indexes.refusals_of, index_id))
        while self._is_worth_trying() and (passed := self._advance()):
            count(len(passed))
            for entry in passed:
                earlier.pop(entry.url, None)
        for url in takewhile(lambda _: self._is_worth_trying(), earlier):
            with sync.holding(self._base, self._index) as current:
                if current is not None:
                    self._deliver(db.read(indexes.entries_for, url))
        if left := db.read(indexes.refusals_of, index_id):
            raise WebbaseError(_summary(left))

    def _advance(self) -> Sequence[IndexEntry]:
        """Deliver one batch under the lock, and return the entries that the cursor has passed."""
        db = self._base.db
        with sync.holding(self._base, self._index) as current:
            batch = current and db.read(indexes.entries_after, current.synced_revision, sync.BATCH)
            if not batch:
                return []
            passed = self._deliver(batch)
            db.write(indexes.update, self._index.id, synced_revision=passed[-1].revision)
            return passed

    def _is_worth_trying(self) -> bool:
        return self._outages < _MOST_OUTAGES and self._wasted_seconds < PATIENCE_SECONDS

    def _deliver(self, entries: Sequence[IndexEntry]) -> Sequence[IndexEntry]:
        """Return the entries that were taken or set aside, which always include the first."""
        db, cause = self._base.db, self._try(entries)
        if cause is None:
            db.write(indexes.clear_refusals, self._index.id, [entry.url_id for entry in entries])
        elif len(entries) == 1:
            db.write(indexes.add_refusal, self._index.id, entries[0].url_id, cause)
        else:
            # Sending the pages one by one shows which of them is to blame.
            for number, entry in enumerate(entries, 1):
                self._deliver([entry])
                if not self._is_worth_trying():
                    return entries[:number]
        return entries

    def _try(self, entries: Sequence[IndexEntry]) -> str | None:
        """Send the entries and commit. Returns the cause if the hook did not take them all."""
        hook, began = self._get_hook(), monotonic()
        try:
            for entry in entries:
                sync.send(entry, self._index, hook, self._read_markdown)
            hook.commit()
        except (Exception, SystemExit) as error:
            # It may still hold what it failed on, and would fail on that at every commit.
            self._discard_hook()
            is_down = isinstance(error, ConnectionError | TimeoutError)
            self._outages = self._outages + 1 if is_down else 0
            self._wasted_seconds += monotonic() - began
            return hook_loading.describe(error)
        self._outages, self._wasted_seconds = 0, 0.0
        return None


def _summary(left: Sequence[indexes.RefusedPage]) -> str:
    by_cause: dict[str, list[str]] = {}
    for url, cause in left[:_MOST_NAMED]:
        by_cause.setdefault(cause, []).append(url)
    clauses = [f"{cause}, for {', '.join(named)}" for cause, named in by_cause.items()]
    if len(left) > _MOST_NAMED:
        clauses.append(f"{len(left):,} pages wait in all")
    return "; ".join([*clauses, "each run tries again"])
