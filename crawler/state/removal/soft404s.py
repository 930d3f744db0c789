"""Keeping a site's not-found page, and finding the pages that answer with it."""

from collections.abc import Callable

from crawler.policy import decide, soft404
from crawler.policy.visit_results import Body, ProbeVisit
from crawler.state.ledger import Ledger
from webbase import content, urls
from webbase.content import Content
from webbase.pages import members, texts
from webbase.records import Page, Reason, Start, Status
from webbase.registry import starts


def record_probe(ledger: Ledger, visit: ProbeVisit) -> bool:
    """Store a site's not-found page. Returns whether it is one that pages must be checked for."""
    home = ledger.homes.get(ledger.tx, visit.start_id)
    if visit.is_route:
        starts.update(ledger.tx, [visit.start_id], route_404=visit.template)
    else:
        starts.update(ledger.tx, [visit.start_id], soft_404=visit.template, probed_at=ledger.tx.now)
    if home is None or soft404.is_same(_template(home.start, visit.is_route), visit.template):
        return False
    ledger.tx.invalidate()
    return visit.template is not None


def is_answer(ledger: Ledger, url_id: int, body: Body) -> bool:
    """Whether a page has just answered with its site's not-found page."""
    page, reading = ledger.pages.get(url_id), body.reading
    if page is None:
        return False
    if reading is None:
        return _is_stored(ledger, page)
    return _matches(ledger, page, reading.text_hash, lambda: content.unpack(reading.content))


def check_loaded(ledger: Ledger, start_id: int, after: int) -> int | None:
    """Check the next pages that were loaded before the site's not-found page was known."""
    batch = [member.url_id for member in members.scan(ledger.tx, start_id, after)]
    ledger.load(batch)
    for page in (ledger.pages[url_id] for url_id in batch):
        if page.is_document and _is_stored(ledger, page):
            ledger.put(decide.gone(page, Status.NOT_FOUND, Reason.SOFT_404))
    return batch[-1] if batch else None


def _template(start: Start, is_route: bool) -> str | None:
    """A site has two not-found pages: its server's, and the one that its scripts show a route."""
    return start.route_404 if is_route else start.soft_404


def _is_stored(ledger: Ledger, page: Page) -> bool:
    def said() -> Content:
        text = texts.version(ledger.tx, page.url_id, page.version)
        return content.unpack(text) if text else Content()

    return _matches(ledger, page, page.text_hash, said)


def _matches(
    ledger: Ledger, page: Page, text_hash: bytes | None, said: Callable[[], Content]
) -> bool:
    keepers = ledger.keepers(page.url_id)
    # Many sites answer every made-up URL with their home page.
    if any(member.level == 1 for member, _ in keepers):
        return False
    templates = {_template(home.start, urls.is_route(page.url)) for _, home in keepers}
    return any(soft404.matches(each, page.url, text_hash, said) for each in templates if each)
