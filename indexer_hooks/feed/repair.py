"""Comparing an index with the base in both directions, and mending it."""

from collections import Counter

from indexer_hooks.engines.base import Engine, IndexOutdated, IndexUnreadable
from indexer_hooks.feed import rebuild, sync
from indexer_hooks.feed.catalog import VECTORS, Catalog
from indexer_hooks.hook import Hook
from indexer_hooks.meaning import setup
from webbase import WebbaseError
from webbase.base import Base
from webbase.db.transaction import chunks
from webbase.idset import IdSet
from webbase.records import Index
from webbase.registry import indexes


def compare_all(catalog: Catalog, mend: bool) -> Counter[str]:
    """Count the documents that are `missing`, `stale` and `extra`, in the engine and the hooks."""
    base, counts, failures = catalog.base, Counter[str](), []
    wrong = IdSet()
    for index in catalog.present():
        try:
            with catalog.opened(index) as hook:
                if isinstance(hook, Engine):
                    hook.verify()
                counts += _compare(base, index, hook, mend, wrong)
        except (IndexOutdated, IndexUnreadable):
            counts["missing"] += base.db.read(indexes.count_indexed)
            if mend:
                with rebuild.exclusively(base):
                    if index.kind == VECTORS:
                        setup.begin(base, index.name)
                    else:
                        rebuild.begin(catalog, index.name)
                        rebuild.finish(catalog)
        except WebbaseError as error:
            failures.append(error)
    if mend:
        # A new revision is later than any that an index can hold, even after a restore. It comes
        # last, since it makes the page stale in the indexes that had it right.
        for ids in chunks(wrong, 1000):
            base.db.write(indexes.revise, ids)
        catalog.catch_up(catalog.present())
    if failures:
        raise failures[0]
    return counts


def _compare(base: Base, index: Index, hook: Hook, mend: bool, wrong: IdSet) -> Counter[str]:
    """Deletes what is extra, and adds to `wrong` what must be delivered again."""
    counts, right, stale, extra = Counter[str](), IdSet(), IdSet(), list[str]()
    with sync.holding(base, index) as current:
        if current is None or not hasattr(hook, "revisions"):
            return counts
        try:
            held = hook.revisions()
        except NotImplementedError:
            return counts
        for chunk in chunks(held, 1000):
            ours = base.db.read(indexes.revisions_of, [url for url, _ in chunk])
            for url, revision in chunk:
                if url not in ours:
                    counts["extra"] += 1
                    if mend:
                        extra.append(url)
                elif revision != ours[url][1] or not right.add(ours[url][0]):
                    counts["stale"] += 1
                    stale.add(ours[url][0])
        for url in extra:
            hook.delete(url)
        if extra:
            hook.commit()
    after = 0
    while ids := base.db.read(indexes.indexed_ids, after):
        after = ids[-1]
        for key in ids:
            if key in stale:
                wrong.add(key)
            elif key not in right:
                counts["missing"] += 1
                wrong.add(key)
    return counts
