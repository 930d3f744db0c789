"""Building a new index beside the live one, and swapping it in."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from indexer_hooks.engines import registry
from indexer_hooks.engines.base import IndexOutdated, IndexUnreadable
from indexer_hooks.engines.folder_engine import has_older_analyser
from indexer_hooks.feed import sync
from indexer_hooks.feed.catalog import NONE, Catalog, engine_of, folder_of, is_remote
from webbase import WebbaseError
from webbase.base import Base
from webbase.db import file_locks
from webbase.db.transaction import Tx
from webbase.records import Index
from webbase.registry import indexes


@contextlib.contextmanager
def exclusively(base: Base) -> Iterator[None]:
    """One process at a time changes which indexes there are.

    A successor that is begun here and fails is erased, since a full disk is the likeliest cause.
    One that is interrupted stays, to be resumed.
    """
    with file_locks.Lock(_lock_file(base)):
        earlier = base.db.read(indexes.of_kind, "building")
        try:
            yield
        except Exception:
            with contextlib.suppress(WebbaseError):
                _abandon(base, unless=earlier)
            raise


def _lock_file(base: Base) -> Path:
    return base.directory / "locks" / "rebuild"


def _abandon(base: Base, unless: Index | None) -> None:
    """Erase the successor that is being built, unless it is the given one."""
    building = base.db.read(indexes.of_kind, "building")
    # An index on a server takes no room here, and is worth resuming after an outage.
    if building and (unless is None or building.id != unless.id) and not is_remote(building):
        # The folder goes first, which makes room for the database's write.
        shutil.rmtree(folder_of(base, building), ignore_errors=True)
        base.db.write(indexes.delete, building.id)
    _sweep(base)


def is_outdated(base: Base, index: Index) -> bool:
    """Whether the index must be built anew. A lost or damaged one is for `-rehook`.

    Building anew is the one way that rids every engine's files of a deleted page's words.
    """
    if index.has_residue:
        return True
    if not is_remote(index):
        return has_older_analyser(folder_of(base, index))
    try:
        with registry.open_engine(index.name, folder_of(base, index)) as engine:
            return engine.is_outdated
    except IndexUnreadable:
        return False


def upgrade(catalog: Catalog, count: Callable[[int], None], wait: bool = False) -> None:
    """Build the successor of an outdated index, and swap it in.

    If another process is building one, this leaves the work to it, unless told to `wait`.
    """
    base = catalog.base

    def outdated() -> Index | None:
        live, building = (base.db.read(indexes.of_kind, kind) for kind in ("engine", "building"))
        if building and building.has_residue:
            return building
        return live if live and is_outdated(base, live) else None

    # A process that was killed just after the swap has left the old index behind.
    if not (outdated() or _leftovers(base)) or (
        not wait and file_locks.is_locked(_lock_file(base))
    ):
        return
    with exclusively(base):
        if old := outdated():
            building = base.db.read(indexes.of_kind, "building")
            if building is None or is_outdated(base, building):
                begin(catalog, old.name)
            finish(catalog, count)
        else:
            _sweep(base)


def begin(catalog: Catalog, name: str) -> Index:
    """Start an empty successor, in place of any that was left unfinished."""
    base, location = catalog.base, indexes.new_location()
    for row in base.db.read(indexes.everyone):
        _note(base, row.name, row.location)
    _note(base, name, location)
    if name != NONE:
        folder = base.directory / "index" / location
        with registry.open_engine(name, folder, tuning=catalog.tuning, create=True) as engine:
            engine.check()
    return replace(base, "building", name, location)


def replace(base: Base, kind: str, name: str, location: str) -> Index:
    """Register a new index, and erase the one of this kind that the base had."""

    def swap(tx: Tx) -> tuple[Index, Index | None]:
        if old := indexes.of_kind(tx, kind):
            indexes.delete(tx, old.id)
        return indexes.add(tx, kind, name, location), old

    new, old = base.db.write(swap)
    destroy(base, old)
    return new


def finish(catalog: Catalog, count: Callable[[int], None] = lambda _: None) -> bool:
    """Fill the successor from where it stopped, and make it live. False if there is none."""
    base = catalog.base
    building = base.db.read(indexes.of_kind, "building")
    if building is None:
        return False
    if building.name != NONE:
        try:
            engine = engine_of(base, building, catalog.tuning)
        except (IndexOutdated, IndexUnreadable):
            building = begin(catalog, building.name)
            engine = engine_of(base, building, catalog.tuning)
        with engine:
            sync.catch_up(base, building, engine, count)
            engine.activate()

    def swap(tx: Tx) -> Index | None:
        if old := indexes.of_kind(tx, "engine") or indexes.of_kind(tx, NONE):
            indexes.delete(tx, old.id)
        indexes.update(tx, building.id, kind=NONE if building.name == NONE else "engine")
        return old

    destroy(base, base.db.write(swap))
    return True


def current_name(base: Base) -> str | None:
    """The live engine's name, `none`, or None if the base has never had either."""
    rows = base.db.read(indexes.everyone)
    return next((row.name for row in rows if row.kind in ("engine", NONE)), None)


def _note(base: Base, name: str, location: str) -> None:
    """An index on a server has no folder, so a file stands for it until it is erased."""
    if "://" in name:
        note = base.directory / "index" / f"{location}.remote"
        note.parent.mkdir(exist_ok=True)
        note.write_text(name, "utf-8")


def destroy(base: Base, index: Index | None) -> None:
    """Erase the index, and any left by a killed process, an outage or a restored backup."""
    if index is not None and index.name != NONE:
        with sync.holding(base, index):
            _sweep(base)
        (base.directory / "locks" / f"index-{index.id}").unlink(missing_ok=True)
    else:
        _sweep(base)


def _leftovers(base: Base) -> list[Path]:
    used = {row.location for row in base.db.read(indexes.everyone)}
    found = (base.directory / "index").glob("[0-9a-f]" * 12 + "*")
    return [path for path in found if path.stem not in used]


def _sweep(base: Base) -> None:
    for path in _leftovers(base):
        if path.suffix == ".remote":
            with contextlib.suppress(WebbaseError):
                with contextlib.suppress(IndexUnreadable):
                    registry.open_engine(path.read_text("utf-8"), path.with_suffix("")).destroy()
                path.unlink()
        elif len(path.name) == 12:
            shutil.rmtree(path, ignore_errors=True)
