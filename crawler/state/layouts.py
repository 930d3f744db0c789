"""Learning each site's layout from its cached pages, and reading them again by it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from zlib import crc32

from crawler.extract import site_layout
from crawler.extract.detect.mime_types import HTML
from crawler.extract.site_layout import Layout, Sample
from crawler.state import reapply
from crawler.state.home_scopes import Home
from crawler.state.session import Session
from webbase.cache import Cache
from webbase.db.transaction import Tx, chunks
from webbase.pages import layout_samples, page_events, texts
from webbase.records import BUILT_AS, Page
from webbase.registry import starts
from webbase.registry.starts import Selection

SAMPLE_SIZE = 50
_PAGES_PER_VISIT = 100
"""Learning reads a row for each page of a site, so it waits for one visit for each 100 pages."""


def after_crawl(
    session: Session,
    selection: Selection,
    server_ids: Collection[int],
    visits: Counter[int],
    began: datetime,
) -> None:
    """Learn from the sites that the run asked, and those whose pass an earlier run left open."""

    def concerned(tx: Tx) -> list[int]:
        due = set(starts.open_before(tx, began))
        for start in starts.load(
            tx, layout_samples.sites_on(tx, server_ids).union(visits)
        ).values():
            if (wait := (start.learning_wait or 0) - visits[start.id]) > 0:
                starts.update(tx, [start.id], learning_wait=wait)
            elif start.depth:
                due.add(start.id)
        return sorted(key for key in due if selection is None or key in selection)

    # A run that asked nobody has nothing to count, and so need not wait for the write lock.
    transaction = session.db.write if server_ids else session.db.read
    learn(session, transaction(concerned))


def during_crawl(session: Session, server_id: int) -> None:
    """Learn early in a site's first pass, so that few of its pages have to be read twice."""
    for start_id in session.db.read(layout_samples.new_sites_on, server_id):
        home = session.db.read(session.homes.get, start_id)
        if home and home.learns_layout:
            _update_layout(session, home)


def learn(session: Session, start_ids: Collection[int]) -> None:
    """Bring these sites' layouts up to date, and their pages with them. Raises `ReaderFailure`."""
    # Several sites at a time, since each rereading starts its own workers.
    for batch in chunks(start_ids, 50):
        loaded = session.db.read(session.homes.load, batch).values()
        homes = [home for home in loaded if home.start.depth]
        _learn(session, [home for home in homes if home.learns_layout])
        # A site with no layout waits too, since the review of its traps goes by the same count.
        for home in homes:
            if wait := session.db.read(layout_samples.count_pages, home.id) // _PAGES_PER_VISIT:
                session.db.write(starts.update, [home.id], learning_wait=wait)


def _learn(session: Session, homes: list[Home]) -> None:
    learnt = {home: _update_layout(session, home) for home in homes}
    reapply.reapply(session, [home.id for home in homes])
    # New words in the same places alter no page's text, so only the pages that were just checked
    # are read again. The others can wait for their next visit.
    checked: set[int] = set()
    for home, new in learnt.items():
        number = replace(home.recipe, layout=new).number("text/html")
        since = home.start.pass_started_at or datetime.max
        checked.update(session.db.read(layout_samples.read_otherwise, home.id, number, since))
    reapply.reread(session, chunks(sorted(checked), 1000))
    for home, new in learnt.items():
        if new != home.layout and session.run_id:
            has_new_place = not set(new.places) <= set(home.layout.places)
            session.db.write(_retract_changes, home, session.run_id, has_new_place)


def _update_layout(session: Session, home: Home) -> Layout:
    front, pages = session.db.read(_sample, home)
    bodies = [(page.cache_file, page.built_file, page.charset) for page in pages]
    number = crc32(repr((front, bodies, home.stored.recipe.number("text/html"))).encode())
    if number == home.start.layout_sample or not (pages or home.start.layout):
        return home.layout
    read = {page: each for page in pages if (each := _read(session.base.cache, home, page))}
    since = home.start.pass_started_at or datetime.max
    current = [each for page, each in read.items() if (page.confirmed_at or datetime.min) >= since]
    learnt = site_layout.learn(list(read.values()), current, home.layout, front)
    # What rests on older copies is looked at again, even if no body has changed by then.
    values = {
        "layout": learnt.dump(),
        "layout_sample": number if len(current) == len(pages) else None,
    }
    if home.start.crawled_at and not learnt.gives_same_text(home.layout):
        # As after a new option, any run now reads all its pages again, should this one be killed.
        values["context"] = None

    def store(tx: Tx) -> None:
        starts.update(tx, [home.id], **values)
        tx.invalidate()

    session.db.write(store)
    return learnt


def _sample(tx: Tx, home: Home) -> tuple[str | None, list[Page]]:
    """The front page's URL, and the pages to learn from."""
    front = layout_samples.front_page(tx, home.id, HTML)
    if front is None:
        return None, []
    # The front page is found by the others' words, so a public one must not get private ones.
    pages = layout_samples.sample(tx, home.id, HTML, SAMPLE_SIZE, front.private)
    return front.url, pages if len(pages) >= site_layout.FEWEST_PAGES else []


def _read(cache: Cache, home: Home, page: Page) -> Sample | None:
    """No worker is needed, since the body is small and one has already read it without harm."""
    from crawler.extract.html.page import read_sample

    body = cache.load(page.built_file or page.cache_file or "")
    if body is None:
        return None
    content_type, charset = BUILT_AS if page.built_file else (page.content_type, page.charset)
    xhtml = content_type != "text/html"
    return read_sample(body, charset, xhtml=xhtml, ignore_css=home.stored.ignore_css)


def _retract_changes(tx: Tx, home: Home, run_id: int, has_new_place: bool) -> None:
    """Take back the changes that lay in the layout alone. A new place remains one change."""
    undone = []
    for url_id in layout_samples.changed_in(tx, home.id, run_id):
        said = [(each.title, texts.content(each)) for each in texts.latest(tx, url_id, 3)]
        if said[2:] == said[:1]:
            undone.append(url_id)
    page_events.retract_from_run(tx, "changed", undone[1:] if has_new_place else undone, run_id)
