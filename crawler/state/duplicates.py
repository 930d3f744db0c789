"""Finding the pages whose standing as duplicates a transaction changes.

The rule is in `policy.duplicates`. This reads no more pages than it needs, since thousands may
share one text.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from crawler.policy import duplicates
from webbase.db.transaction import Tx
from webbase.pages import pages
from webbase.records import Page


@dataclass
class DuplicateFinder:
    """Works out, within one transaction, which pages are duplicates of which."""

    tx: Tx
    stored: Mapping[int, Page | None]
    """The pages as the transaction found them."""
    current: Mapping[int, Page]
    load: Callable[[Iterable[int]], None]
    """Reads further pages into both."""

    def originals(self, touched: Collection[int]) -> dict[int, int | None]:
        """What each page that may be affected is now a duplicate of."""
        moved = {i for i in touched if _standing(self.stored[i]) != _standing(self.current[i])}
        if not self._keys(moved):
            return {}
        winners = self._winners(self._keys(moved | self._named_by(moved)))
        found: dict[int, int | None] = {}
        contested: set[bytes] = set()
        for url_id in moved:
            old, page = self.stored[url_id], self.current[url_id]
            if old and old.text_key and duplicates.may_lead(old, winners):
                contested.add(old.text_key)
            if page.text_key is None:
                continue
            canonical = self.stored.get(page.named_id) if page.named_id else None
            if original := duplicates.sure_original(page, canonical, winners):
                found[url_id] = original.url_id
            else:
                contested.add(page.text_key)
        return found | self._recount(contested, moved) if contested else found

    def _keys(self, url_ids: Iterable[int]) -> set[bytes]:
        """The texts that these pages had or have."""
        versions = [side.get(i) for i in url_ids for side in (self.stored, self.current)]
        return {page.text_key for page in versions if page and page.text_key}

    def _named_by(self, url_ids: Iterable[int]) -> set[int]:
        named = {key for url_id in url_ids if (key := self.current[url_id].named_id)}
        self.load(named)
        return named

    def _winners(self, keys: set[bytes]) -> duplicates.Winners:
        url_ids = pages.winners(self.tx, keys)
        self.load(url_ids)
        return {page.text_key: page for url_id in url_ids if (page := self.stored[url_id])}

    def _recount(self, keys: set[bytes], moved: set[int]) -> dict[int, int | None]:
        """Choose anew among the pages of these texts, and all that name one that had or has one."""
        group = self._sharing(keys)
        targets = group | {url_id for url_id in moved if self._keys([url_id]) & keys}
        self.load(pages.with_canonicals(self.tx, targets))
        naming = [page for page in self.current.values() if page.named_id in targets]
        group |= self._sharing({page.text_key for page in naming if page.text_key} - keys)
        context = self._sharing(self._keys(self._named_by(group) - group))
        found = duplicates.originals([self.current[url_id] for url_id in group | context])
        return {url_id: found[url_id] for url_id in group}

    def _sharing(self, keys: set[bytes]) -> set[int]:
        self.load(pages.with_text_keys(self.tx, keys))
        return {url_id for url_id, page in self.current.items() if page.text_key in keys}


def _standing(page: Page | None) -> tuple[bytes | None, int | None]:
    return (page.text_key, page.named_id) if page else (None, None)
