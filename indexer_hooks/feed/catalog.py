"""The engine and the hooks that a base has, as objects."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from indexer_hooks.builtin.webhook import Post
from indexer_hooks.engines import file_seal, registry
from indexer_hooks.engines.base import Engine, IndexOutdated, IndexUnreadable
from indexer_hooks.feed import hook_loading, sync
from indexer_hooks.feed.delivery import Delivery
from indexer_hooks.hook import Hook
from indexer_hooks.index_size_options import Tuning
from webbase import UsageError, WebbaseError
from webbase.base import Base
from webbase.db.transaction import Tx
from webbase.errors import FrozenRun, install_advice
from webbase.pages import pages
from webbase.records import Index
from webbase.registry import indexes

log = logging.getLogger("webbase.hook")

NONE = "none"
DEFAULT = "whoosh"
VECTORS = "vectors"
_HOOKS = ("hook", "object")


def folder_of(base: Base, index: Index) -> Path:
    return base.directory / "index" / index.location


def engine_of(base: Base, index: Index, tuning: Tuning | None = None) -> Engine:
    log.debug("opening the %s index %s", index.name, index.location)
    engine = registry.open_engine(index.name, folder_of(base, index), tuning=tuning)
    if engine.is_outdated:
        engine.close()
        raise IndexOutdated
    return engine


def is_remote(index: Index) -> bool:
    return "://" in index.name


@contextlib.contextmanager
def named_failures(index: Index) -> Iterator[None]:
    """Turn whatever an index or a hook raises, even `SystemExit`, into a one-line error."""
    try:
        yield
    except IndexUnreadable as error:
        raise IndexUnreadable(f"{error};", command="-rehook makes it anew") from error
    except (Exception, SystemExit) as error:
        is_ours = index.kind in ("engine", "building", VECTORS)
        if isinstance(error, FrozenRun) or (is_ours and isinstance(error, WebbaseError)):
            raise
        if isinstance(error, MemoryError):
            raise WebbaseError(f"out of memory while feeding {index.name}") from error
        raise WebbaseError(
            f"the hook {index.name} failed: {hook_loading.describe(error)}"
        ) from error


class Catalog:
    """Opens a base's engine and hooks, and feeds them what they have not yet had."""

    def __init__(
        self,
        base: Base,
        tuning: Tuning,
        objects: Mapping[str, Hook],
        post: Post | None = None,
        read_markdown: sync.MarkdownReader = sync.no_markdown,
    ) -> None:
        self._read_markdown = read_markdown
        self._post = post
        self.base, self.tuning = base, tuning
        self._objects, self._loaded = objects, dict[int, Hook]()

    def present(self, engine: bool = True) -> list[Index]:
        """The live engine with its vectors, and the hooks that this process can reach."""
        rows = self.base.db.read(indexes.everyone)
        if self._objects.keys() - {row.name for row in rows if row.kind == "object"}:
            rows = self.base.db.write(_register, "object", self._objects)
        return [
            row
            for row in rows
            if row.kind == "hook"
            or (row.kind == "object" and row.name in self._objects)
            or (row.kind in ("engine", VECTORS) and engine)
        ]

    @contextlib.contextmanager
    def opened(self, index: Index) -> Iterator[Hook]:
        with named_failures(index):
            if index.kind in _HOOKS:
                yield self._hook(index)
            elif index.kind == VECTORS:
                yield _passage_hook(self.base, index)
            else:
                with engine_of(self.base, index, self.tuning) as engine:
                    yield engine

    def _hook(self, index: Index) -> Hook:
        if index.kind == "object":
            return self._objects[index.name]
        if index.id not in self._loaded:
            self._loaded[index.id] = hook_loading.hook_maker(index.name, self._post)(self.base)
        return self._loaded[index.id]

    def catch_up(
        self, rows: Collection[Index], count: Callable[[int], None] = lambda _: None
    ) -> None:
        """Feed each index to the end. One that fails holds up no other, and is reported last."""
        failures = []
        for index in rows:
            try:
                if index.kind in _HOOKS:
                    self._deliver(index, count)
                else:
                    self._catch_up(index, count)
            except WebbaseError as error:
                failures.append(error)
        while self.base.db.read(pages.purgeable):
            self.base.db.write(pages.purge)
        if failures:
            only_frozen = all(isinstance(failure, FrozenRun) for failure in failures)
            kind = FrozenRun if only_frozen else WebbaseError
            raise kind("; ".join(map(str, failures))) from failures[0]

    def _deliver(self, index: Index, count: Callable[[int], None]) -> None:
        get, discard = partial(self._hook, index), partial(self._loaded.pop, index.id, None)
        if sync.is_behind(self.base, index) or self.base.db.read(indexes.refusals_of, index.id):
            with named_failures(index):
                Delivery(self.base, index, get, discard, self._read_markdown).run(count)

    def _catch_up(self, index: Index, count: Callable[[int], None]) -> None:
        # An index on a server has no seal, so it is asked each time.
        is_in_doubt = index.kind == "engine" and not file_seal.is_intact(
            folder_of(self.base, index)
        )
        is_behind = sync.is_behind(self.base, index)
        if is_in_doubt or is_behind:
            try:
                with self.opened(index) as hook:
                    if isinstance(hook, Engine):
                        hook.check()
                    if is_behind:
                        sync.catch_up(self.base, index, hook, count)
            except IndexOutdated:
                log.debug("the index is outdated, and its successor will take these changes")
            except IndexUnreadable:
                successor = self.base.db.read(indexes.of_kind, index.kind)
                if successor is not None and successor.id == index.id:
                    raise
                if successor is not None:
                    self._catch_up(successor, count)


def _passage_hook(base: Base, index: Index) -> Hook:
    try:
        from indexer_hooks.meaning.feeding import PassageHook
    except ImportError as error:
        raise WebbaseError(
            f"the vectors cannot be kept true; {install_advice('meaning')}, or drop them with",
            command="-create -meaning none",
        ) from error
    return PassageHook(base, folder_of(base, index))


def _register(tx: Tx, kind: str, names: Collection[str]) -> list[Index]:
    known = {row.name for row in indexes.everyone(tx) if row.kind == kind}
    for name in dict.fromkeys(names):
        if name not in known:
            indexes.add(tx, kind, name)
    return indexes.everyone(tx)


def change_hooks(tx: Tx, added: Collection[str], dropped: Collection[str]) -> None:
    hooks = [row for row in indexes.everyone(tx) if row.kind in _HOOKS]
    for name in dropped:
        if name not in {row.name for row in hooks}:
            have = ", ".join(row.name for row in hooks) or "none"
            raise UsageError(f"-unhook {name}: the base has no such hook; it has {have}")
    for row in hooks:
        if row.name in dropped:
            indexes.delete(tx, row.id)
            indexes.clear_all_refusals(tx, row.id)
    _register(tx, "hook", added)
