"""A base as one process sees it: where it is, the config file, and who listens."""

import contextlib
import logging
import math
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from crawler.settings import options
from crawler.settings.config import Config
from crawler.settings.config import load as load_config
from crawler.work.plan_and_progress import Progress
from webbase import UsageError, WebbaseError, base
from webbase.base import Base, MissingBase
from webbase.db import migrate, user_sql
from webbase.db.base_location import MYSQL_OPTIONS, SQLITE_FILE, Address, locate
from webbase.db.database import Database
from webbase.registry import indexes, starts

if TYPE_CHECKING:
    from crawler.state.session import Session
    from crawler.workers.markdown_converter import Converter
    from indexer_hooks import Hook
    from indexer_hooks.feed.catalog import Catalog
    from indexer_hooks.index_size_options import Tuning
    from indexer_hooks.search.searcher import Searcher
    from webbase.page_content import Content


@dataclass
class Workspace:
    """A base with its index and settings. Each opens on first use, so small commands are quick."""

    address: Address
    config: Config = field(default_factory=Config)
    hooks: "Mapping[str, Hook]" = field(default_factory=dict)
    tuning: Mapping[str, Any] | None = field(default_factory=dict)
    """The `-hook_*` sizes. With None, the user's mifluz settings are not read either."""
    say: Callable[[str], None] = lambda _: None
    """Takes notices for the user."""
    progress: Progress = field(default_factory=Progress)
    veto: Callable[[str], bool] | None = None
    wordings: Mapping[str, str] = field(default_factory=dict)
    warn: Callable[[str], None] = logging.getLogger("webbase.main").warning
    """Takes trouble that does not stop the job."""

    @cached_property
    def base(self) -> Base:
        return Base(self.address)

    @cached_property
    def catalog(self) -> "Catalog":
        from indexer_hooks.feed.catalog import Catalog

        return Catalog(
            self.base, self._tuning, self.hooks, post=self._post, read_markdown=self.read_markdown
        )

    def check_directory(self) -> None:
        """Raise now if the base or its data directory cannot be used."""
        _ = self.base.directory

    def check_hooks(self) -> None:
        """Raise now if the hooks or their settings are wrong, before anything is changed."""
        _ = self.catalog

    @cached_property
    def converter(self) -> "Converter":
        from crawler.workers.markdown_converter import Converter

        return Converter(self.base)

    def read_markdown(self, url: str, said: "Content") -> list[str] | None:
        from crawler.reports.page_markdown import parts

        return parts(self, url, said)

    def _post(self, url: str, body: bytes) -> None:
        from crawler.webhook_client import post_json

        post_json(url, body, self.config.hosts)

    @cached_property
    def _tuning(self) -> "Tuning":
        """Read before anything is changed, since its file may be wrong."""
        from indexer_hooks.index_size_options import Tuning

        return Tuning() if self.tuning is None else Tuning.load(**self.tuning)

    @cached_property
    def searcher(self) -> "Searcher":
        from indexer_hooks.search.searcher import Searcher

        return Searcher(self.base, self.config.advice, self.warn)

    def select(self, condition: str | None) -> frozenset[int] | None:
        """The home pages that `-where_start` means. There must be some."""
        base = self.base
        chosen = None if condition is None else frozenset(user_sql.where_start(base.db, condition))
        if not base.db.read(starts.exist):
            raise WebbaseError(
                f"{base.address} has no home page; register one with crawler URL,"
                " or check that this is the base that -create made"
            )
        if chosen is not None and not chosen:
            raise WebbaseError(f"no home page in {base.address} matches -where_start {condition}")
        return chosen

    def session(self, one_run: Mapping[str, Any] | None = None, obeys: bool = True) -> "Session":
        from crawler.state.home_scopes import Context
        from crawler.state.session import Session

        context = Context(self.config, one_run or {}, obeys, self.veto, self.wordings)
        return Session(self.base, context)

    def create(
        self,
        index: str | None = None,
        cache: str | None = None,
        hook: Collection[str] = (),
        unhook: Collection[str] = (),
        meaning: str | None = None,
    ) -> None:
        """Make or upgrade the base, and see to it that it has a working index."""
        from indexer_hooks.engines import registry
        from indexer_hooks.feed import catalog, hook_loading, rebuild
        from indexer_hooks.meaning import setup

        model = None if meaning is None else setup.model_name(meaning)
        if index not in (None, catalog.NONE):
            registry.check(str(index))
        if cache is not None:
            from webbase.cache import check_store

            check_store(cache)
        for name in hook:
            hook_loading.hook_maker(name, self._post)
        if unhook and not self.exists():
            raise UsageError(f"-unhook: {self.address} does not exist, so it has no hook")
        self.close()
        self.base = base.create(self.address, cache, self.config.has_credentials)
        self.base.cache.check()
        with rebuild.exclusively(self.base):
            current = rebuild.current_name(self.base)
            if index and current not in (None, index) and self.base.db.read(indexes.count_indexed):
                raise UsageError(f"-index: the base uses {current}; -rebuild -index changes that")
            hook_loading.claim_folders(self.base, hook)
            self.base.db.write(catalog.change_hooks, hook, unhook)
            live = self.base.db.read(indexes.of_kind, "engine")
            is_lost = (
                live and "://" not in live.name and not catalog.folder_of(self.base, live).exists()
            )
            if current is None or index not in (None, current) or is_lost:
                rebuild.begin(self.catalog, index or current or catalog.DEFAULT)
                rebuild.finish(self.catalog)
            if model:
                setup.choose(self.base, model)
        self.upgrade_index()
        if model:
            vectors = [row for row in self.catalog.present() if row.kind == catalog.VECTORS]
            self.catalog.catch_up(vectors)
            self.embed()

    def upgrade_index(self, wait: bool = False) -> None:
        """Replace an index that an older analyser built, or that a takedown has left words in."""
        from indexer_hooks.feed import rebuild

        rebuild.upgrade(self.catalog, self.count_indexed, wait)

    def exists(self) -> bool:
        with contextlib.closing(Database(self.address)) as db:
            return migrate.revision_of(db) is not None

    def create_if_embedded(self) -> None:
        """SQLite needs no set-up. That includes finishing one that was killed half way."""
        from indexer_hooks.feed import rebuild

        _ = self._tuning
        try:
            if self.address.is_mysql or rebuild.current_name(self.base):
                self.check_directory()
                return
        except MissingBase:
            if self.address.is_mysql:
                raise
        self.create()

    def sync(self, engine: bool = True) -> None:
        """Feed the index and the hooks to the end."""
        self.progress.stage = "indexing"
        self.catalog.catch_up(self.catalog.present(engine), self.count_indexed)

    def embed(self, deadline: float = math.inf) -> None:
        """Make the vectors that `-meaning` lacks, until the monotonic deadline."""
        from indexer_hooks.meaning import setup

        def show(done: int, total: int) -> None:
            self.progress.stage = f"making vectors, {done:,} of {total:,}"

        if left := setup.embed(self.base, deadline, show, self.warn):
            self.say(f"-max_time left {left:,} passages with no vector; the next run makes them")

    def count_indexed(self, more: int) -> None:
        self.progress.counts["indexed"] += more

    def close(self) -> None:
        for name in ("converter", "searcher", "base"):
            if name in vars(self):
                vars(self).pop(name).close()
        vars(self).pop("catalog", None)


@contextlib.contextmanager
def scratch_workspace(config: Config, tuning: Mapping[str, Any] | None) -> Iterator[Workspace]:
    """An empty base with no index, which is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="webbase-") as folder:
        # Naming both keeps the environment out. The path is set apart, as it may hold a "?".
        address = locate(f"sqlite:///{SQLITE_FILE}", folder)
        address = replace(address, url=address.url.set(database=f"{folder}/{SQLITE_FILE}"))
        with contextlib.closing(Workspace(address, config, tuning=tuning)) as workspace:
            workspace.create(index="none")
            yield workspace


def open_workspace(
    named: Mapping[str, Any],
    config_file: str | os.PathLike[str] | None = None,
    hooks: "Mapping[str, Hook] | None" = None,
) -> Workspace:
    """The base that these options name, with the environment and the config file behind them."""
    given = {
        name: options.find(name, (*options.DATABASE, *options.TUNING)).read(value)
        for name, value in named.items()
        if value is not None
    }
    config = load_config(config_file)
    saved = dict(config.settings)
    names_mysql = not given.keys().isdisjoint(MYSQL_OPTIONS)
    # A database that is named here or in the environment replaces the file's as a whole.
    if given.get("db") or (os.environ.get("WEBBASE_DB") and not names_mysql):
        saved = {name: saved[name] for name in saved.keys() - {"db", *MYSQL_OPTIONS}}
    elif names_mysql:
        saved.pop("db", None)
    settings = saved | given
    address = locate(
        given.get("db") or saved.get("db"),
        given.get("dir") or os.environ.get("WEBBASE_DIR") or saved.get("dir"),
        settings.get("net_buffer", options.OPTIONS["net_buffer"].default),
        **{name: settings.get(name) for name in MYSQL_OPTIONS},
    )
    tuning = {name.removeprefix("hook_"): settings.get(name) for name in options.TUNING}
    return Workspace(address, config, dict(hooks or {}), tuning)
