"""A base as one process sees it: where it is, the config file, and who listens."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crawler.loop.plan import Progress
from crawler.settings.config import Config
from webbase import UsageError, base, indexes, migrate
from webbase.address import Address
from webbase.base import Base, MissingBase
from webbase.db import Database

if TYPE_CHECKING:
    from crawler.state.session import Session
    from indexer_hooks import Hook
    from indexer_hooks.catalog import Catalog
    from indexer_hooks.search import Searcher
    from indexer_hooks.tuning import Tuning


@dataclass
class Workspace:
    """Opens things when they are first needed, which keeps small commands quick."""

    address: Address
    config: Config = field(default_factory=Config)
    hooks: "Mapping[str, Hook]" = field(default_factory=dict)
    tuning: Mapping[str, Any] = field(default_factory=dict)
    say: Callable[[str], None] = lambda _: None
    """Takes notices for the user."""
    progress: Progress = field(default_factory=Progress)
    veto: Callable[[str], bool] | None = None

    @cached_property
    def base(self) -> Base:
        return Base(self.address)

    @cached_property
    def catalog(self) -> "Catalog":
        from indexer_hooks.catalog import Catalog

        return Catalog(self.base, self._tuning, self.hooks)

    @cached_property
    def _tuning(self) -> "Tuning":
        """Read before anything is changed, since its file may be wrong."""
        from indexer_hooks.tuning import Tuning

        return Tuning.load(**self.tuning)

    @cached_property
    def searcher(self) -> "Searcher":
        from indexer_hooks.search import Searcher

        return Searcher(self.base)

    def session(self, one_run: Mapping[str, Any] | None = None, obeys: bool = True) -> "Session":
        from crawler.state.homes import Context
        from crawler.state.session import Session

        return Session(self.base, Context(self.config, one_run or {}, obeys, self.veto))

    def create(
        self,
        index: str | None = None,
        cache: str | None = None,
        hook: Collection[str] = (),
        unhook: Collection[str] = (),
    ) -> None:
        """Make or upgrade the base, and see to it that it has a working index."""
        from indexer_hooks import catalog, rebuild
        from indexer_hooks.engines import registry

        if index not in (None, catalog.NONE):
            registry.check(str(index))
        if cache is not None:
            from webbase.cache import check_store

            check_store(cache)
        for name in hook:
            catalog.hook_class(name)
        if unhook and not self.exists():
            raise UsageError(f"-unhook: {self.address} does not exist, so it has no hook")
        self.close()
        self.base = base.create(self.address, cache)
        self.base.cache.check()
        with rebuild.exclusively(self.base):
            current = rebuild.current_name(self.base)
            if index and current not in (None, index) and self.base.db.read(indexes.count_indexed):
                raise UsageError(f"-index: the base uses {current}; -rebuild -index changes that")
            self.base.db.write(catalog.change_hooks, hook, unhook)
            live = self.base.db.read(indexes.of_kind, "engine")
            is_lost = (
                live and "://" not in live.name and not catalog.folder_of(self.base, live).exists()
            )
            if current is None or index not in (None, current) or is_lost:
                rebuild.begin(self.catalog, index or current or catalog.DEFAULT)
                rebuild.finish(self.catalog)

    def exists(self) -> bool:
        db = Database(self.address)
        try:
            return migrate.revision_of(db) is not None
        finally:
            db.close()

    def create_if_embedded(self) -> None:
        """SQLite needs no set-up. That includes finishing one that was killed half way."""
        from indexer_hooks import rebuild

        _ = self._tuning
        try:
            if self.address.is_mysql or rebuild.current_name(self.base):
                _ = self.base.directory
                return
        except MissingBase:
            if self.address.is_mysql:
                raise
        self.create()

    def sync(self, engine: bool = True) -> None:
        """Feed the index and the hooks to the end."""
        self.progress.stage = "indexing"
        self.catalog.catch_up(self.catalog.present(engine), self.count_indexed)

    def count_indexed(self, more: int) -> None:
        self.progress.counts["indexed"] += more

    def close(self) -> None:
        for name in ("searcher", "base"):
            if name in vars(self):
                vars(self).pop(name).close()
        vars(self).pop("catalog", None)
