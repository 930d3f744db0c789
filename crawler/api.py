"""The library's face. It prints nothing, and installs no signal handler."""

import os
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from crawler.settings import options
from crawler.workspace import open_workspace
from webbase.errors import named_errors
from webbase.registry import indexes

if TYPE_CHECKING:
    from crawler.reports.explain import Explanation
    from crawler.summary import Summary
    from indexer_hooks import Document, Hook, SearchResult


class Crawler:
    """A base. Keyword arguments are named as the command's options, and take the same values."""

    def __init__(
        self,
        db: str | None = None,
        dir: str | os.PathLike[str] | None = None,
        hooks: "Mapping[str, Hook] | None" = None,
        *,
        config: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        """`settings` are the MySQL options, `net_buffer` and the three `hook_*` sizes."""
        self._workspace = open_workspace({"db": db, "dir": dir, **settings}, config, hooks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._workspace.close()

    @named_errors()
    def create(
        self,
        *,
        index: str | None = None,
        cache: str | None = None,
        hook: Collection[str] = (),
        unhook: Collection[str] = (),
        meaning: str | os.PathLike[str] | None = None,
    ) -> None:
        """Create the base or upgrade it. On SQLite, `add` does so by itself."""
        hook, unhook = ([each] if isinstance(each, str) else each for each in (hook, unhook))
        model = None if meaning is None else os.fspath(meaning)
        self._workspace.create(index, cache, hook, unhook, model)

    @named_errors()
    def add(self, url: str, **stored: Any) -> None:
        """Register a home page, or change its options. Requests nothing."""
        from crawler.admin import add_homes

        add_homes(self._workspace, options.checked_urls(url), options.read_stored(stored), ())

    @named_errors()
    def update(self, **how: Any) -> "Summary":
        """Refresh what is due, and bring the index and the hooks up to date.

        Takes the options of a run, such as `noheuristics`, `budget` and `where_start`, and the
        stored options that may hold for one run.
        """
        from crawler.run import update

        how = options.read_stored(how, (*options.RUN, *options.ONE_RUN))
        return update(self._workspace, how, self._workspace.select(how.get("where_start")))

    @named_errors()
    def rehook(self, *, dry_run: bool = False) -> dict[str, int]:
        """Compare database, cache and index, and mend them. Returns what was wrong."""
        from crawler.repair_and_rebuild import rehook

        return rehook(self._workspace, dry_run)

    @named_errors()
    def rebuild(self, *, index: str | None = None) -> None:
        """Index every page anew, with no network. The old index answers until then."""
        from crawler.repair_and_rebuild import build_anew

        build_anew(self._workspace, index, lambda: None)

    @named_errors()
    def search(self, query: str, limit: int = 10, offset: int = 0) -> "SearchResult":
        """The pages that hold exactly these words."""
        return self._workspace.searcher.search(query, limit, offset)

    @named_errors()
    def find(self, query: str, limit: int = 10, offset: int = 0) -> "SearchResult":
        """The best pages for what a visitor types."""
        return self._workspace.searcher.find(query, limit, offset)

    def explain(self, url: str) -> "Explanation":
        """Why a URL is or is not in the index."""
        from crawler.reports.explain import explain

        return explain(self._workspace.session(), url)

    @named_errors()
    def markdown(self, url: str) -> str:
        """A page's content as Markdown. Requests nothing."""
        from crawler.reports.page_markdown import markdown

        return markdown(self._workspace, options.OPTIONS["markdown"].read(url))

    def documents(self) -> "Iterator[Document]":
        """Every page that the index should hold."""
        from indexer_hooks.feed.sync import document

        db, after = self._workspace.base.db, 0
        while entries := db.read(indexes.indexed_entries, after):
            after = entries[-1].url_id
            yield from (document(entry, self._workspace.read_markdown) for entry in entries)
