"""Finding the part of a sitemap that lies in one folder.

A server may have hundreds of home pages, a folder each, and one sitemap for them all. If each of
them judged every entry, the cost would be their product.
"""

from bisect import bisect_left
from collections.abc import Mapping
from datetime import datetime

from crawler.policy.scope import Scope, location
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import links, sitemaps
from webbase.records import Sitemap

_MOST_KEPT = 200_000


class ByFolder:
    """URL ids, in the order of their locations."""

    def __init__(self, names: Mapping[int, str]) -> None:
        fetchable = {key: url for key, url in names.items() if urls.is_fetchable(url)}
        self._entries = sorted((location(url), key) for key, url in fetchable.items())

    def __len__(self) -> int:
        return len(self._entries)

    def open_to(self, scope: Scope) -> list[int]:
        """All that the scope may admit. The gate has yet to judge them."""
        folder = scope.only_folder or ""
        first = bisect_left(self._entries, (folder,))
        # URLs are ASCII, so this sorts after all that is in the folder.
        end = bisect_left(self._entries, (folder + "\x80",))
        return sorted(key for _, key in self._entries[first:end])


class Listings:
    """Remembers what sitemaps list, each until it is requested again."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, datetime | None], ByFolder] = {}
        self._size = 0

    def open_to(self, tx: Tx, sitemap: Sitemap, scope: Scope) -> list[int]:
        if scope.only_folder is None:
            return sitemaps.listed(tx, [sitemap.url_id], is_sitemap=False)
        edition = (sitemap.url_id, sitemap.checked_at)
        if edition not in self._known:
            if self._size > _MOST_KEPT:
                self._known, self._size = {}, 0
            listed = sitemaps.listed(tx, [sitemap.url_id], is_sitemap=False)
            self._known[edition] = ByFolder(links.names(tx, listed))
            self._size += len(self._known[edition])
        return self._known[edition].open_to(scope)
