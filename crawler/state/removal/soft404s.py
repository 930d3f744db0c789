"""Keeping a site's not-found page, and finding the pages that answer with it."""

import json
from collections.abc import Callable
from datetime import datetime

from crawler.policy import decide, doubt, soft404
from crawler.policy.doubt import DoubtKind
from crawler.policy.notice_pages import Gist
from crawler.policy.visit_results import Body, ProbeVisit
from crawler.state.page_ledger import Ledger
from crawler.state.session import Session
from webbase import page_content, urls
from webbase.page_content import Content
from webbase.pages import doubted_answers, texts
from webbase.records import Page, Reason, Start, Status
from webbase.registry import starts
from webbase.registry.starts import Selection


def record_probe(ledger: Ledger, visit: ProbeVisit) -> bool:
    """Store a site's not-found page. Returns whether it is one that pages must be checked for.

    One that differs from the known one may be a maintenance page, and so is in doubt at first.
    """
    tx, column = ledger.tx, _column(visit.is_route)
    home = ledger.homes.get(tx, visit.start_id)
    if home is None:
        return False
    start = starts.load(tx, [home.id])[home.id]
    known, doubted = _template(start, visit.is_route), _doubted(start)
    earlier, since = doubted.pop(column, (None, None))
    if since is None or not soft404.is_same(earlier, visit.template):
        since = tx.now.isoformat()
    is_first = known is None and (visit.is_route or start.probed_at is None)
    is_news = not soft404.is_same(known, visit.template)
    may_doubt = doubt.applies(home.rules) and not soft404.is_read_anew(known, visit.template)
    # While the site shows a notice, it may well show that for a made-up URL too.
    is_taken = not (is_news and may_doubt and not is_first) or (
        doubt.has_stood(datetime.fromisoformat(since), tx.now)
        and not doubted_answers.gists_on(tx, start.server_id, DoubtKind.NOTICE)
    )
    values: dict[str, object] = {} if visit.is_route else {"probed_at": tx.now}
    if is_taken:
        values[column] = visit.template
    else:
        doubted[column] = visit.template, since
    starts.update(tx, [home.id], doubted_404s=json.dumps(doubted) if doubted else None, **values)
    if is_news or start.doubted_404s:
        tx.invalidate()
    return is_news and is_taken and visit.template is not None


def doubt_if_notice(ledger: Ledger, start_id: int, notice: Gist) -> None:
    """Put a site's first not-found page in doubt, if it has turned out to be this notice."""
    start = starts.load(ledger.tx, [start_id]).get(start_id)
    if start is None or not start.soft_404:
        return
    said = soft404.content_of(start.soft_404)
    if notice.is_like(Gist.of(start.url, said.title, said.text)):
        doubted = json.dumps({_column(False): (start.soft_404, ledger.tx.now.isoformat())})
        starts.update(ledger.tx, [start.id], soft_404=None, doubted_404s=doubted)
        ledger.tx.invalidate()


def approve(ledger: Ledger, selection: Selection) -> list[int]:
    """Take in the not-found pages that are in doubt, and return their home pages."""
    found = starts.load(ledger.tx, doubted_answers.homes_with_404(ledger.tx, selection))
    for start in found.values():
        templates = {column: template for column, (template, _) in _doubted(start).items()}
        starts.update(ledger.tx, [start.id], doubted_404s=None, **templates)
        ledger.tx.invalidate()
    return list(found)


def _doubted(start: Start) -> dict[str, tuple[str | None, str | None]]:
    doubted: dict[str, tuple[str | None, str | None]] = json.loads(start.doubted_404s or "{}")
    return doubted


def _column(is_route: bool) -> str:
    """The column of `start` for the server's not-found page, or for that of hash routes."""
    return "route_404" if is_route else "soft_404"


def _template(start: Start, is_route: bool) -> str | None:
    return start.route_404 if is_route else start.soft_404


def _doubted_template(start: Start, is_route: bool) -> str | None:
    return _doubted(start).get(_column(is_route), (None, None))[0]


def is_doubted(ledger: Ledger, url_id: int, body: Body) -> bool:
    """Whether a page has just answered with the not-found page that is in doubt."""
    page, reading = ledger.pages[url_id], body.reading
    return reading is not None and _matches(
        ledger,
        page,
        reading.text_hash,
        lambda: page_content.unpack(reading.content),
        _doubted_template,
    )


def is_answer(ledger: Ledger, url_id: int, body: Body) -> bool:
    """Whether a page has just answered with its site's not-found page."""
    page, reading = ledger.pages.get(url_id), body.reading
    if page is None:
        return False
    if reading is None:
        return _is_stored(ledger, page)
    return _matches(ledger, page, reading.text_hash, lambda: page_content.unpack(reading.content))


def check_loaded(session: Session, start_id: int) -> None:
    """Check the pages that were loaded before the site's not-found page was known."""
    for batch in session.member_batches([start_id]):
        session.change(_check, batch)


def _check(ledger: Ledger, url_ids: list[int]) -> None:
    for page in ledger.existing(url_ids):
        if page.is_document and _is_stored(ledger, page):
            ledger.put(decide.gone(page, Status.NOT_FOUND, Reason.SOFT_404))


def _is_stored(ledger: Ledger, page: Page) -> bool:
    def said() -> Content:
        text = texts.version(ledger.tx, page.url_id, page.version)
        return page_content.unpack(text) if text else Content()

    return _matches(ledger, page, page.text_hash, said)


def _matches(
    ledger: Ledger,
    page: Page,
    text_hash: bytes | None,
    said: Callable[[], Content],
    template_of: Callable[[Start, bool], str | None] = _template,
) -> bool:
    # Many sites answer every made-up URL with their home page.
    if ledger.is_home(page.url_id):
        return False
    templates = {
        each
        for _, home in ledger.keepers(page.url_id)
        if (stored := template_of(home.start, urls.is_route(page.url)))
        for each in (stored, soft404.under_layout(stored, home.layout))
    }
    return any(soft404.matches(each, page.url, text_hash, said) for each in templates)
