"""Taking pages down, and letting them back in.

One transaction bans a page's URL and text, and erases its rows. It also lists the cache files to
delete, and marks the index to be built anew. `finish` then erases the other copies and those files.
The list is emptied last, so the next takedown or run completes one that was killed.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from crawler.policy import decide
from crawler.policy.notice_pages import Gist
from crawler.state import url_lookup
from crawler.state.links.reachability import walk_dirty
from crawler.state.page_ledger import Ledger
from crawler.state.removal import removals
from crawler.state.session import Session
from webbase import UsageError, urls
from webbase.cache import files_of
from webbase.db import file_locks
from webbase.db.transaction import Tx
from webbase.pages import (
    doubted_answers,
    links,
    members,
    pages,
    render_inputs,
    sitemaps,
    takedowns,
    texts,
)
from webbase.records import LinkKind, Page, Reason, Text
from webbase.registry import indexes


class TakedownResult(NamedTuple):
    """The URLs that a takedown erased, and those that it could not or did not."""

    erased: set[str]
    unknown: list[str]
    """URLs of which nothing was stored. They are kept out all the same."""
    spared: dict[str, str]
    """For a URL whose redirect was not followed, where it leads."""


def take_down(session: Session, addresses: Collection[str]) -> TakedownResult:
    """Erase the pages that these typed URLs mean, with every copy of their text."""

    def work(ledger: Ledger) -> tuple[TakedownResult, set[str]]:
        tx, outcome = ledger.tx, TakedownResult(set(), [], {})
        # Erasing a page also erases its redirect, so all are looked up first.
        meant = {url: _meant(ledger, url, outcome.spared) for url in addresses}
        asked = set()
        for url, found in meant.items():
            if not found:
                outcome.unknown.append(url)
            own = found or [url_lookup.without_tracking(url)]
            asked_for = takedowns.asked_for(tx, own[0]) or own[0]
            indexed = {p.url_id for p in _with_variants(ledger, own) if p.indexed_version}
            for url_id in _ids_with_twins(tx, own) | indexed:
                for text in texts.current(tx, [url_id]) or texts.latest(tx, url_id):
                    _ban_text(ledger, text, asked_for)
            _erase_pages(ledger, own, asked_for)
            if found:
                asked.add(asked_for)
        return outcome, asked

    with _lock(session):
        outcome, asked = session.change(work)
        outcome.erased.update(_finish(session))
        listed = session.db.read(takedowns.everything)
    outcome.erased.update(url for url, asked_for in listed.items() if asked_for in asked)
    return outcome


def finish(session: Session) -> None:
    """Complete any takedown that was cut short, apart from the index."""
    if session.db.read(takedowns.files_to_erase):
        with _lock(session):
            _finish(session)


def restore(session: Session, addresses: Collection[str]) -> list[str]:
    """End takedowns, with all that each one took along. Returns those URLs."""

    def work(ledger: Ledger) -> tuple[list[str], set[int]]:
        tx, asked = ledger.tx, set()
        for url in addresses:
            found = (takedowns.asked_for(tx, each) for each in _spellings(ledger, url))
            if (asked_for := next(filter(None, found), None)) is None:
                raise UsageError(f"-restore: {url} is not taken down")
            asked.add(asked_for)
        lifted = takedowns.lift(tx, asked)
        # Each page that answered with a banned text is asked again, whichever text that was.
        for page in ledger.existing(takedowns.refused_for_text(tx)):
            ledger.put(page._replace(detail=None))
        ids = _ids_with_twins(tx, lifted)
        sources = [source for key in ids for source, _, _ in links.arriving(tx, key)]
        homes = {key for own in members.of_urls(tx, [*ids, *sources]).values() for key in own}
        homes.update(key for own in sitemaps.readers(tx, sources).values() for key in own)
        ledger.dirty.update(homes)
        return sorted(lifted), homes

    # Otherwise it would later erase the files of the pages that have come back.
    finish(session)
    lifted, homes = session.change(work)
    walk_dirty(session, homes)
    return lifted


def _lock(session: Session) -> file_locks.Lock:
    return file_locks.Lock(session.base.directory / "locks" / "takedown")


def _spellings(ledger: Ledger, url: str) -> list[str]:
    return url_lookup.spellings(ledger.tx, ledger.homes, url)


def _ids_with_twins(tx: Tx, addresses: Iterable[str]) -> set[int]:
    return set(links.find(tx, [twin for url in addresses for twin in urls.twins(url)]).values())


def _meant(ledger: Ledger, url: str, spared: dict[str, str]) -> list[str]:
    """The stored URLs that a typed one means, with those that its redirects lead through."""
    tx, meant = ledger.tx, list[str]()
    known = url_lookup.known_spellings(tx, ledger.homes, url)
    for each in _spellings(ledger, url):
        # Repeating a takedown must not go on to another page with a similar URL.
        if (earlier := takedowns.asked_for(tx, each)) and takedowns.bans_text(tx, earlier):
            return [*meant, each]
        if each not in known:
            continue
        meant.append(each)
        url_id = links.find(tx, [each])[each]
        chain = pages.redirect_chain(tx, url_id)
        for target in chain[1:]:
            if not _may_follow(ledger, meant, target):
                spared[url] = target.url
                break
            meant.append(target.url)
        # A spelling that never had a text cannot be all that the user wants erased.
        if len(chain) > 1 or texts.latest(tx, url_id):
            break
    return meant


def _may_follow(ledger: Ledger, sources: list[str], target: Page) -> bool:
    """Whether a takedown extends to a redirect's target.

    A site also redirects what it has deleted, to its home page or to one page for them all.
    """
    own = {each for url in sources for each in _spellings(ledger, url)}
    if target.url in own:
        return True
    ledger.load([target.url_id])
    if any(member.is_home for member in ledger.members[target.url_id].values()):
        return False
    own.update(_spellings(ledger, target.url))
    arriving = links.arriving(ledger.tx, target.url_id)
    return all(url in own for _, url, kind in arriving if kind == LinkKind.REDIRECT)


def _ban_text(ledger: Ledger, text: Text, asked_for: str) -> None:
    """Keep a text out, and forget the answers in doubt that say it."""
    tx, said = ledger.tx, texts.content(text)
    if (fingerprint := takedowns.fingerprint(text.title, said)) is None:
        return
    takedowns.ban_text(tx, fingerprint, asked_for)
    gist = Gist.of(asked_for, text.title, said)
    alike = [each for each in doubted_answers.gists(tx) if each and gist.is_like(Gist.parse(each))]
    for held in doubted_answers.forget(tx, alike):
        takedowns.erase_later(tx, held.files)
        (page,) = ledger.existing([held.url_id])
        ledger.put(decide.due_now(decide.undoubted(page), tx.now))


def _erase_pages(ledger: Ledger, addresses: Collection[str], asked_for: str) -> None:
    """Erase these pages with all their versions, and keep their URLs out."""
    tx, doomed = ledger.tx, _with_variants(ledger, addresses)
    named = {*addresses, *(page.url for page in doomed)}
    takedowns.add(tx, sorted(named), asked_for)
    # Texts may be kept for a page that is forgotten, and so has an id but no row.
    if ids := _ids_with_twins(tx, named):
        indexes.mark_residue(tx)
    twins = {twin for url in named for twin in urls.twins(url)}
    # Rendered pages may have read these URLs as their data.
    files = {files_of(owner) for url in twins for owner in (url, render_inputs.owner(url))}
    files |= texts.kept_files(tx, ids) | render_inputs.replace(tx, dict.fromkeys(ids, ()))
    takedowns.erase_later(tx, files)
    texts.erase(tx, ids)
    for page in doomed:
        own = ledger.members[page.url_id].values()
        ledger.dirty.update(member.start_id for member in own)
        ledger.place([m._replace(reason=Reason.TAKEDOWN, deferred=None) for m in own], {})
        removals.remove(ledger, decide.excluded(page, Reason.TAKEDOWN)._replace(size=None))


def _with_variants(ledger: Ledger, addresses: Collection[str]) -> list[Page]:
    """The pages of these URLs, their twins, and the pages that canonical links join to them."""
    tx, found = ledger.tx, set[int]()
    while fresh := _page_ids(tx, addresses) - found:
        found |= fresh
        ledger.load(fresh)
        more = {key for url_id in fresh if (key := ledger.pages[url_id].duplicate_of)}
        # A page with no text key, such as a print copy that says noindex, is nobody's duplicate.
        more |= {
            page.url_id
            for page in pages.load(tx, pages.with_canonicals(tx, fresh)).values()
            if page.duplicate_of in fresh or (page.text_key is None and page.named_id)
        }
        addresses = list(links.names(tx, more).values())
    return [ledger.pages[key] for key in sorted(found)]


def _page_ids(tx: Tx, addresses: Iterable[str]) -> set[int]:
    twins = [twin for url in addresses for twin in urls.twins(url)]
    return {page.url_id for page in pages.find(tx, twins).values()}


def _finish(session: Session) -> set[str]:
    """Erase all copies of the banned texts, and the listed files. Returns the copies' URLs."""
    db, cache, erased = session.db, session.base.cache, set[str]()
    banned, copies = db.read(takedowns.banned_texts), []
    after = (0, 0)
    while banned and (batch := db.read(texts.scan, after)):
        after = batch[-1].url_id, batch[-1].version
        for text in batch:
            if asked_for := banned.get(takedowns.fingerprint(text.title, texts.content(text))):
                copies.append((text.url_id, text.version, asked_for))
    if copies:
        erased = session.change(_erase_copies, copies)
    prefixes = db.read(takedowns.files_to_erase)
    for name in [name for prefix in prefixes for name, _ in cache.files(prefix)]:
        cache.delete(name)
    cache.make_durable(prefixes)
    db.scrub()
    db.write(takedowns.forget_erased_files)
    return erased


def _erase_copies(ledger: Ledger, copies: list[tuple[int, int, str]]) -> set[str]:
    """A page that says a banned text is taken down. One that only used to loses that version."""
    tx = ledger.tx
    names = links.names(tx, {url_id for url_id, _, _ in copies})
    ledger.load(names)
    indexes.mark_residue(tx)
    for url_id, version, asked_for in copies:
        page = ledger.pages.get(url_id)
        if page and page.text_hash and version in (page.version, page.indexed_version):
            _erase_pages(ledger, [page.url], asked_for)
        elif text := texts.version(tx, url_id, version):
            takedowns.erase_later(tx, filter(None, [text.cache_file]))
            texts.erase_version(tx, url_id, version)
    return set(names.values())
