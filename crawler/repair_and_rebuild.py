"""Mending the index, and building it anew."""

from collections.abc import Callable
from typing import TypeVar

from crawler.state.reapply import check_cache, reread_all
from crawler.workspace import Workspace
from indexer_hooks.engines import registry
from indexer_hooks.feed import catalog, rebuild
from indexer_hooks.feed.repair import compare_all

T = TypeVar("T")


def rehook(workspace: Workspace, dry_run: bool) -> dict[str, int]:
    """Compare database, cache and index, and mend them. Returns what was wrong."""
    workspace.progress.stage = "checking the cache"
    damaged = check_cache(workspace.session(), mend=not dry_run)
    workspace.progress.stage = "comparing the index with the base"
    counts = compare_all(workspace.catalog, mend=not dry_run)
    if not dry_run:
        workspace.embed()
    wrong = {name: counts[name] for name in ("missing", "stale", "extra")}
    return wrong | {"damaged_cache": damaged}


def build_anew(workspace: Workspace, index: str | None, refresh: Callable[[], T]) -> T:
    """Begin a new index, call `refresh`, and finish the index. Returns what `refresh` did."""
    name = index or rebuild.current_name(workspace.base) or catalog.DEFAULT
    if name != catalog.NONE:
        registry.check(name)
        for notice in registry.notices(name, workspace.catalog.tuning):
            workspace.say(notice)
    with rebuild.exclusively(workspace.base):
        rebuild.begin(workspace.catalog, name)
        result = refresh()
        reread_all(workspace.session())
        finish_building(workspace)
    return result


def finish_building(workspace: Workspace) -> bool:
    """Fill the index that was begun, and make it live. Returns whether there was one."""
    workspace.progress.stage = "building the new index"
    if finished := rebuild.finish(workspace.catalog, workspace.count_indexed):
        workspace.sync()
        workspace.embed()
    return finished
