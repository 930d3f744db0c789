"""The library's face. It prints nothing, and installs no signal handler."""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from crawler.loop.plan import Plan
from crawler.policy import values
from crawler.settings import config as configs
from crawler.settings import options
from crawler.workspace import Workspace
from webbase import UsageError, WebbaseError, indexes, query, starts
from webbase.address import MYSQL_OPTIONS, locate
from webbase.records import utcnow

if TYPE_CHECKING:
    from crawler.reports.explain import Explanation
    from crawler.run import Summary
    from crawler.state.register import Registered
    from indexer_hooks import Document, Hook
    from indexer_hooks.search import SearchResult

T = TypeVar("T")

RUN_OPTIONS = (
    *("where_start", "noheuristics", "norobot_exclusion", "sleepy", "no_hook"),
    *("budget", "max_time", "max_connections", "cluster"),
)
_TUNING = ("hook_cache_size", "hook_page_size", "hook_compress")
_DATABASE = ("db", *MYSQL_OPTIONS)


@contextlib.contextmanager
def named_errors() -> Iterator[None]:
    """A full disk or a refused permission is one line, wherever it strikes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise WebbaseError(f"{where}{error.strerror or error}") from error


def checked_urls(addresses: str | Iterable[str]) -> list[str]:
    try:
        several = [addresses] if isinstance(addresses, str) else addresses
        return list(dict.fromkeys(map(values.home_url, several)))
    except ValueError as error:
        raise UsageError(str(error)) from None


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
        allowed = (*MYSQL_OPTIONS, "net_buffer", *_TUNING)
        given = {
            name: options.find(name, allowed).read(value)
            for name, value in settings.items()
            if value is not None
        }
        loaded = configs.load(config)
        saved = dict(loaded.settings)
        # A database that is named here or in the environment replaces the file's as a whole.
        if db or (os.environ.get("WEBBASE_DB") and not given.keys() & set(MYSQL_OPTIONS)):
            saved = {name: value for name, value in saved.items() if name not in _DATABASE}
        elif given.keys() & set(MYSQL_OPTIONS):
            saved.pop("db", None)
        given = saved | given
        address = locate(
            db or given.get("db"),
            dir or os.environ.get("WEBBASE_DIR") or given.get("dir"),
            given.get("net_buffer", options.OPTIONS["net_buffer"].default),
            **{name: given.get(name) for name in MYSQL_OPTIONS},
        )
        tuning = {name.removeprefix("hook_"): given.get(name) for name in _TUNING}
        self._workspace = Workspace(address, loaded, dict(hooks or {}), tuning)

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
    ) -> None:
        """Create the base or upgrade it. On SQLite, `add` does so by itself."""
        hook, unhook = ([each] if isinstance(each, str) else each for each in (hook, unhook))
        self._workspace.create(index, cache, hook, unhook)

    def add(self, url: str, **stored: Any) -> None:
        """Register a home page, or change its options. Requests nothing."""
        self._register(checked_urls(url), options.read_stored(stored), ())

    @named_errors()
    def _register(
        self, addresses: list[str], given: Mapping[str, Any], unset: Collection[str]
    ) -> "list[Registered]":
        from crawler.state.register import register

        self._create_for(given, unset)
        return register(self._workspace.session(), addresses, given, unset)

    def _create_for(self, given: Mapping[str, Any], unset: Collection[str]) -> None:
        """Make a SQLite base if there is none, unless these options would then be refused."""
        from crawler.state.homes import Context
        from crawler.state.register import check

        workspace = self._workspace
        if both := options.spell_out(dict.fromkeys(unset)).keys() & given.keys():
            raise UsageError(f"-{min(both)} is both given and named by -unset")
        if not workspace.address.is_mysql and not workspace.exists():
            check(Context(workspace.config), json.dumps(given))
        workspace.create_if_embedded()

    def update(self, **how: Any) -> "Summary":
        """Refresh what is due, and bring the index and the hooks up to date.

        Takes `where_start`, `noheuristics`, `norobot_exclusion`, `sleepy`, `no_hook`, `budget`,
        `max_time`, `max_connections`, `cluster`, and the options that may hold for one run.
        """
        how = options.read_stored(how, (*RUN_OPTIONS, *options.ONE_RUN))
        return self._run(how, self._select(how.get("where_start")))

    def _select(self, condition: str | None) -> frozenset[int] | None:
        """The home pages that `-where_start` means. There must be some."""
        base = self._workspace.base
        chosen = None if condition is None else frozenset(query.where_start(base.db, condition))
        if not base.db.read(starts.exist):
            raise WebbaseError(
                f"{base.address} has no home page; register one with crawler URL,"
                " or check that this is the base that -create made"
            )
        if chosen is not None and not chosen:
            raise WebbaseError(f"no home page in {base.address} matches -where_start {condition}")
        return chosen

    @named_errors()
    def _run(
        self,
        how: Mapping[str, Any],
        selection: frozenset[int] | None,
        *,
        resume: bool = False,
        named: bool = False,
        only: tuple[int, ...] | None = None,
        engine: bool = True,
    ) -> "Summary":
        from crawler import run

        how = {**self._workspace.config.settings, **how}
        limits = ("sleepy", "max_connections", *(() if only else ("budget", "max_time")))
        plan = Plan(
            *(utcnow(), selection, resume, how.get("noheuristics", False), only),
            **{name: how[name] for name in limits if name in how},
        )
        one_run = {name: how[name] for name in options.ONE_RUN if name in how}
        if one_run.get("min_delay", 0) > one_run.get("max_delay", values.MAX_DAYS):
            raise UsageError("-min_delay is above -max_delay")
        crawl = None
        if "cluster" in how:
            from crawler.cluster.client import on_cluster

            crawl = on_cluster(self._workspace, how["cluster"], plan)
        return run.run(
            self._workspace,
            plan,
            crawl=crawl,
            one_run=one_run,
            obeys=not how.get("norobot_exclusion"),
            named=selection if named and selection else (),
            hooks=not how.get("no_hook"),
            engine=engine,
        )

    @named_errors()
    def rehook(self, *, dry_run: bool = False) -> dict[str, int]:
        """Compare database, cache and index, and mend them. Returns what was wrong."""
        from crawler.state.reapply import check_cache
        from indexer_hooks.repair import compare_all

        workspace = self._workspace
        workspace.progress.stage = "checking the cache"
        damaged = check_cache(workspace.session(), mend=not dry_run)
        workspace.progress.stage = "comparing the index with the base"
        counts = compare_all(workspace.catalog, mend=not dry_run)
        return {name: counts[name] for name in ("missing", "stale", "extra")} | {
            "damaged_cache": damaged
        }

    def rebuild(self, *, index: str | None = None) -> None:
        """Index every page anew, with no network. The old index answers until then."""
        self._rebuild(index, lambda: None)

    @named_errors()
    def _rebuild(self, index: str | None, refresh: Callable[[], T]) -> T:
        from crawler.state.reapply import reread
        from indexer_hooks import catalog, rebuild
        from indexer_hooks.engines import registry

        workspace = self._workspace
        name = index or rebuild.current_name(workspace.base) or catalog.DEFAULT
        if name != catalog.NONE:
            registry.check(name)
            for notice in registry.notices(name, workspace.catalog.tuning):
                workspace.say(notice)
        with rebuild.exclusively(workspace.base):
            rebuild.begin(workspace.catalog, name)
            result = refresh()
            reread(workspace.session(), workspace.base.db.read(starts.ids))
            self._finish_rebuild()
        return result

    def _finish_rebuild(self) -> bool:
        from indexer_hooks import rebuild

        workspace = self._workspace
        workspace.progress.stage = "building the new index"
        if finished := rebuild.finish(workspace.catalog, workspace.count_indexed):
            workspace.sync()
        return finished

    @named_errors()
    def search(self, query: str, limit: int = 10, offset: int = 0) -> "SearchResult":
        return self._workspace.searcher.search(query, limit, offset)

    def explain(self, url: str) -> "Explanation":
        """Why a URL is or is not in the index."""
        from crawler.reports.explain import explain

        return explain(self._workspace.session(), url)

    def documents(self) -> "Iterator[Document]":
        """Every page that the index should hold."""
        from indexer_hooks.sync import document

        db, after = self._workspace.base.db, 0
        while entries := db.read(indexes.indexed_entries, after):
            after = entries[-1].url_id
            yield from map(document, entries)
