"""Bringing a folder tree up to date with the cache."""

import errno
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING
from zlib import crc32

from crawler.extract.detect.mime_types import HTML
from crawler.mirror import manifest, paths
from crawler.mirror.folder import Folder
from crawler.mirror.manifest import SavedFile
from crawler.policy.scope import MAX_REDIRECTS
from webbase import urls
from webbase.base import Base
from webbase.db.file_locks import Lock
from webbase.pages import takedowns
from webbase.registry.starts import Selection
from webbase.reports import cached_pages
from webbase.reports.cached_pages import CachedBody

if TYPE_CHECKING:
    from crawler.mirror.rewrite import Rewriter

_LINKING = (*HTML, "text/css")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Style:
    """Which pages are written, and how."""

    types: Collection[str] | None = None
    prefix: str | None = None
    """What links to local copies start with: "" makes them relative, and None leaves all alone."""
    restore: bool = True
    """Write a file again that has been deleted."""
    verify: bool = False
    """Write a file again that has been altered."""
    relink: bool = True
    """Also rewrite unchanged pages whose targets have come or gone."""


@dataclass
class Written:
    """What an export did."""

    pages: int = 0
    files: set[str] = field(default_factory=set)
    """The files that were created or changed."""
    lost: list[str] = field(default_factory=list)
    """The URLs whose cache file is missing or damaged."""


def export(
    base: Base,
    root: Path,
    selection: Selection,
    style: Style,
    on_error: Callable[[OSError], None],
    seconds: float = float("inf"),
    further: Iterable[CachedBody] = (),
) -> Written:
    """Write the pages of these home pages, and `further` bodies that are no documents of the base.

    `on_error` hears of each file that cannot be written.
    """
    deadline = monotonic() + seconds
    root.mkdir(parents=True, exist_ok=True)
    file = manifest.location(base.directory, root)
    with Lock(file.with_suffix(".lock")):
        tree = _FolderView(base, Folder(root), manifest.load(file), style)
        wanted = [
            copy
            for copy in chain(cached_pages.every(base.db, selection), further)
            if style.types is None or copy.content_type in style.types
        ]
        # Names are stored first, so that a run that is killed gives none of them out twice.
        if tree.name(wanted):
            manifest.save(file, tree.entries)
        before = dict(tree.entries)
        try:
            tree.erase_taken_down()
            for url, entry in tree.outdated(wanted):
                if monotonic() > deadline:
                    break
                try:
                    tree.write(url, entry)
                except OSError as error:
                    if error.errno in _NO_ROOM:
                        raise
                    on_error(error)
        finally:
            if tree.entries != before:
                manifest.save(file, tree.entries)
    return tree.written


class _FolderView:
    """One export's view of a folder: which files it has, and which of them are out of date."""

    def __init__(
        self, base: Base, folder: Folder, entries: dict[str, SavedFile], style: Style
    ) -> None:
        self._base, self._folder, self._style = base, folder, style
        self.entries, self.written = entries, Written()
        self._present = {url for url, entry in entries.items() if folder.holds(entry.path)}
        self._local: dict[str, str] = {}
        self._rewriters: dict[str, Rewriter] = {}

    def name(self, wanted: list[CachedBody]) -> bool:
        """Give a path to each URL that has none yet. Returns whether there was such a URL."""
        new = {
            copy.url: paths.natural(copy.url, copy.content_type)
            for copy in wanted
            if copy.url not in self.entries
        }
        if not new:
            return False
        given = [entry.path for entry in self.entries.values()]
        state, root = self._base.directory.resolve(), self._folder.root.resolve()
        if state.is_relative_to(root):
            # No site may reach into the data directory, wherever in the tree that is.
            own = [state] if state != root else [*state.iterdir()]
            given += [
                str(each.relative_to(root)) for each in own if not _is_among(each, root, given)
            ]
        assigned = paths.PathAllocator(given, self._folder.is_blocked).assign(new)
        self.entries |= {url: SavedFile(path) for url, path in assigned.items()}
        return True

    def erase_taken_down(self) -> None:
        if places := set(map(urls.place, self._base.db.read(takedowns.everything))):
            for url in [url for url in self._present if urls.place(url) in places]:
                self._folder.delete(self.entries[url].path)
                self._present.remove(url)

    def outdated(self, wanted: list[CachedBody]) -> Iterator[tuple[str, SavedFile]]:
        """Each URL whose file may have to change, with what it is to be made from."""
        style, entries = self._style, self.entries
        plans = {
            copy.url: entries[copy.url]._replace(
                cache_file=copy.cache_file,
                content_type=copy.content_type,
                charset=copy.charset,
                prefix=style.prefix if copy.content_type in _LINKING else None,
            )
            for copy in wanted
            if style.restore or copy.url in self._present or not entries[copy.url].cache_file
        }
        self.written.pages = len(plans)
        # What earlier runs rewrote may link to what this one brings.
        others = {
            url: entries[url]
            for url in self._present
            if url not in plans and entries[url].prefix is not None
        }
        view = self._survey({*plans, *self._present}) if others or style.prefix is not None else ""
        for url, plan in sorted((others | plans).items(), key=_by_directory):
            is_current = url in self._present and plan == entries[url]
            has_old_links = style.relink and plan.prefix is not None and plan.view != view
            if not is_current or has_old_links or (style.verify and url in plans):
                yield url, plan._replace(view="" if plan.prefix is None else view)

    def _survey(self, saved: Iterable[str]) -> str:
        """Learn which URLs lead to a local copy, and return a hash of that."""
        files = {url: self.entries[url].path for url in saved}
        redirects = self._base.db.read(cached_pages.redirects)
        self._local = dict(files)
        for url in redirects:
            end = url
            for _ in range(MAX_REDIRECTS):
                end = redirects.get(end, end)
            if end in files:
                self._local[url] = files[end]
        return urls.digest(repr(sorted(self._local.items()))).hex()[:16]

    def write(self, url: str, plan: SavedFile) -> None:
        body = self._base.cache.load(plan.cache_file or "")
        if body is None:
            old = self.entries[url]
            if url not in self._present or old.cache_file != plan.cache_file:
                self.written.lost.append(url)
            return
        if plan.prefix is not None:
            rewrite = self._rewriter(plan.prefix).rewrite
            body = rewrite(url, plan.path, body, plan.content_type, plan.charset)
        plan, old = plan._replace(checksum=crc32(body)), self.entries[url]
        is_same = url in self._present and plan._replace(view=old.view) == old
        if (self._style.verify or not is_same) and self._folder.write(plan.path, body):
            self.written.files.add(plan.path)
        self.entries[url] = plan

    def _rewriter(self, prefix: str) -> "Rewriter":
        if prefix not in self._rewriters:
            from crawler.mirror.rewrite import Rewriter

            self._rewriters[prefix] = Rewriter(self._local, prefix)
        return self._rewriters[prefix]


def _is_among(path: Path, root: Path, given: list[str]) -> bool:
    folder = f"{path.relative_to(root)}/"
    return any(each.startswith(folder) for each in given)


def _by_directory(item: tuple[str, SavedFile]) -> tuple[str, str, str]:
    return item[1].path.rpartition("/")
