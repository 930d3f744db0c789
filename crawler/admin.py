"""The commands that change what a base keeps, and request nothing."""

import json
import pickle
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import timedelta
from typing import Any

from crawler.policy import decide, scope
from crawler.state import end_of_run, layouts
from crawler.state.doubt import report_and_approve
from crawler.state.home_scopes import Context
from crawler.state.links.reachability import walk_dirty
from crawler.state.page_ledger import Ledger
from crawler.state.reapply import Rereading, outdated, read_cached, reapply
from crawler.state.register_homes import Registered, check, check_unset, enter, register
from crawler.state.removal import removals
from crawler.state.session import Session
from crawler.workspace import Workspace
from webbase import UsageError, urls
from webbase.db.transaction import Tx, chunks
from webbase.maintenance import pruning
from webbase.pages import doubted_answers, members, pages, sitemaps, takedowns, texts
from webbase.records import Reason, Removal, Start, utcnow
from webbase.registry import recipients, searches, servers, starts


def find_starts(session: Session, addresses: Collection[str]) -> list[Start]:
    found = session.db.read(starts.find, addresses)
    for url in addresses:
        if url not in found:
            raise UsageError(f"{url} is no home page; -status lists them")
    return list(found.values())


def create_for(workspace: Workspace, given: Mapping[str, Any], unset: Collection[str]) -> None:
    """Make a SQLite base if there is none, unless these options would then be refused."""
    check_unset(given, unset)
    if not workspace.address.is_mysql and not workspace.exists():
        check(Context(workspace.config), json.dumps(given))
    workspace.create_if_embedded()


def add_homes(
    workspace: Workspace, addresses: list[str], given: Mapping[str, Any], unset: Collection[str]
) -> list[Registered]:
    """Register home pages, or change their options."""
    create_for(workspace, given, unset)
    return register(workspace.session(), addresses, given, unset)


def set_options(
    session: Session, addresses: Collection[str], given: Mapping[str, Any], unset: Collection[str]
) -> tuple[list[Registered], list[str]]:
    """Store options and apply them. Also returns why any removals were held."""
    began = utcnow()
    registered = register(session, addresses, given, unset)
    ids = {each.id for each in registered}
    reapply(session, ids)
    layouts.learn(session, ids)
    if not walk_dirty(session, session.db.read(starts.dirty, ids)):
        end_of_run.apply_deferred(session, ids)
    held = (
        report_and_approve.settle(session, ids, began)
        + removals.Removals(session, ids, began).run()
    )
    return registered, [cause.message for cause in held]


def would_leave(
    session: Session, addresses: Collection[str], given: Mapping[str, Any], unset: Collection[str]
) -> list[str]:
    """The indexed pages that these options would take out."""

    def store() -> set[int]:
        return {each.id for each in register(session, addresses, given, unset)}

    def replay() -> Iterator[Rereading]:
        spool.seek(0)
        for _ in tasks:
            yield pickle.load(spool)

    def rehearse(tx: Tx) -> list[str]:
        ids = store()
        reapply(session, ids, replay)
        walk_dirty(session, ids)
        starts.update(tx, ids, status="explored")
        end_of_run.apply_deferred(session, ids)
        found = (pages.load(tx, batch).values() for batch in session.member_batches(ids))
        return sorted({p.url for batch in found for p in batch if p.removal and p.indexed_version})

    # A rehearsal holds the write lock, so the cache is read between two of them.
    tasks = session.db.rehearse(lambda _: list(outdated(session, session.member_batches(store()))))
    with tempfile.TemporaryFile() as spool:
        for batch in read_cached(session, tasks):
            pickle.dump(batch, spool)
        return session.db.rehearse(rehearse)


def remove(session: Session, addresses: Collection[str], dry_run: bool) -> list[str]:
    """Forget home pages. Returns the pages that only they kept."""
    ids = [start.id for start in find_starts(session, addresses)]

    heirs: set[int] = set()

    def leave(ledger: Ledger, start_id: int) -> list[str] | None:
        batch = [member.url_id for member in members.scan(ledger.tx, start_id, 0)]
        ledger.touch(batch)
        gone = []
        for url_id in batch:
            page, kept = ledger.pages[url_id], ledger.keepers(url_id)
            if any(home.rules.keep_versions for _, home in kept) and page.cache_file:
                texts.keep_bytes(ledger.tx, url_id, page.version, page.cache_file)
            if len(kept) > 1 and kept[0][1].id == start_id:
                # It was read with this home page's options, and the next run applies the heir's.
                heirs.add(kept[1][1].id)
            del ledger.members[url_id][start_id]
            if [home.id for _, home in kept] == [start_id] or not ledger.members[url_id]:
                if kept or page.indexed_version:
                    gone.append(page.url)
                removals.remove(ledger, decide.excluded(page, Reason.SCOPE))
            if not ledger.members[url_id]:
                ledger.put(ledger.pages[url_id]._replace(removal=Removal.FORGOTTEN))
        members.delete(ledger.tx, start_id, batch)
        return gone if batch else None

    def work(tx: Tx) -> list[str]:
        gone = []
        for start_id in ids:
            while (more := session.change(leave, start_id)) is not None:
                gone += more
            sitemaps.subscribe(tx, start_id, {})
            starts.delete(tx, start_id)
        starts.update(tx, heirs, context=None)
        return sorted(gone)

    # One transaction: half a home page would be worse than making other runs wait.
    return session.db.rehearse(work) if dry_run else session.db.write(work)


def move(session: Session, old: str, new: str) -> None:
    (start,) = find_starts(session, [old])

    def work(ledger: Ledger) -> None:
        tx, base_url = ledger.tx, scope.base_url_of(new)
        if starts.find(tx, [new]):
            raise UsageError(f"-move: {new} is a home page already")
        # A second move before the first has loaded anything still starts from where the pages are.
        origin = start.moved_from if start.moved_from and start.status != "explored" else start.base
        for url, asked_for in takedowns.everything(tx).items():
            if carried := scope.carry(url, start.base, base_url):
                takedowns.add(tx, [carried], asked_for)
        starts.update(
            tx,
            [start.id],
            url=new,
            base=base_url,
            url_id=ledger.homes.url_ids.assign(tx, [new])[new],
            server_id=servers.assign(tx, [urls.server(new)])[urls.server(new)],
            moved_from=origin,
            moved_by_user=True,
            status="exploring",
            pass_started_at=tx.now,
            soft_404=None,
            route_404=None,
            doubted_404s=None,
            probed_at=None,
            failing=False,
        )
        tx.invalidate()
        enter(ledger, [start.id])
        ledger.dirty.add(start.id)

    session.change(work)
    walk_dirty(session, [start.id])


def known_pages(session: Session, addresses: Collection[str]) -> tuple[tuple[int, ...], set[int]]:
    """The ids of the pages that `-refresh` names, and the ids of their home pages."""
    found = session.db.read(pages.find, addresses)
    for url in addresses:
        page = found.get(url)
        if page is None:
            raise UsageError(f"-refresh: {url} is no known page; -explain says why")
        if page.due_at is None:
            why = page.reason or page.status
            raise UsageError(f"-refresh: {url} is no longer requested ({why}); -explain says why")
    ids = tuple(page.url_id for page in found.values())
    return ids, {key for own in session.db.read(members.of_urls, ids).values() for key in own}


def prune(session: Session, days: float) -> dict[str, int]:
    db, cache = session.db, session.base.cache
    limit = utcnow() - timedelta(days=days)
    before = min(limit, db.read(recipients.untold_since))
    counts = db.write(pruning.old_history, before)
    counts["searches"] = db.write(searches.prune, limit.date())

    def in_steps(step: Callable[..., tuple[int, int | None]], *arguments: object) -> int:
        total = 0
        after: int | None = 0
        while after is not None:
            deleted, after = db.write(step, *arguments, after)
            total += deleted
        return total

    counts["versions"] = in_steps(pruning.old_versions, before)
    counts["pages"] = in_steps(pruning.departed_pages, before)
    while db.read(pages.purgeable):
        db.write(pages.purge)
    in_steps(pruning.unused_urls)
    # A younger file may belong to a transaction that is yet to commit.
    old = (name for name, written in cache.files() if written < time.time() - 86400)
    kept, counts["cache_files"] = db.read(texts.kept_files) | db.read(doubted_answers.files), 0
    for batch in chunks(old):
        for name in set(batch) - kept - db.read(pruning.used_files, batch):
            cache.delete(name)
            counts["cache_files"] += 1
    cache.delete_empty_folders()
    return counts
