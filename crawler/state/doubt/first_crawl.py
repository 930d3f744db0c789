"""A notice on a first crawl, where no stored text shows that something was taken away."""

from collections import Counter

from crawler.policy import brake, decide, doubt, notice_pages, soft404
from crawler.policy.doubt import DoubtKind
from crawler.policy.notice_pages import Gist
from crawler.policy.visit_results import Body, Gone
from crawler.state.doubt import suspect_visits
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from crawler.state.removal import soft404s
from crawler.state.session import Session
from webbase import page_content
from webbase.db.transaction import Tx, chunks
from webbase.pages import doubted_answers, members, page_events, texts
from webbase.records import HEADER_MARKS, NOTICE, Doubt, Page, Reason, Status

_SAMPLE = 2000


def review(session: Session, start_id: int) -> None:
    """Take a site's pages out again if most say the same, without the home page's furniture."""
    if found := session.db.read(_find, session, start_id):
        for batch in session.member_batches([start_id]):
            session.change(_withdraw, start_id, found, batch)
        session.change(soft404s.doubt_if_notice, start_id, found)


def _find(tx: Tx, session: Session, start_id: int) -> Gist | None:
    ledger = session.ledger(tx)
    home = ledger.homes.get(tx, start_id)
    if home is None or home.rules.depth == 0 or not doubt.applies(home.rules):
        return None
    front = suspect_visits.front_page(ledger, home)
    if front is None or front.furniture is None:
        return None
    sample = list(filter(_sent_a_body, members.kept_pages(tx, start_id, _SAMPLE)))
    bare = [page for page in sample if not doubt.shares_furniture(front.furniture, page.furniture)]
    least = max(brake.FEW, len(sample) // 2) + 1
    if len(bare) < least:
        return None
    said = Counter(
        gist for batch in chunks(bare, 100) for gist, _ in _gists(tx, home, batch).values()
    )
    return next((gist for gist, count in said.most_common(1) if count >= least), None)


def _sent_a_body(page: Page) -> bool:
    """Soft 404s count, since a notice that a made-up URL got too was taken for one."""
    return page.is_document or page.reason == Reason.SOFT_404


def _gists(tx: Tx, home: Home, pages: list[Page]) -> dict[int, tuple[Gist, str]]:
    """What each of the short pages says, and its name as a notice."""
    urls = {page.url_id: page.url for page in pages}
    contents = {text.url_id: page_content.unpack(text) for text in texts.current(tx, urls)}
    if template := home.start.soft_404:
        missing = (page.url_id for page in pages if page.reason == Reason.SOFT_404)
        contents |= dict.fromkeys(missing, soft404.content_of(template))
    return {
        url_id: (Gist.of(urls[url_id], said.title, said.text), doubt.name_of(said))
        for url_id, said in contents.items()
        if 0 < len(said.text) <= notice_pages.MOST_CHARACTERS
    }


def _withdraw(ledger: Ledger, start_id: int, notice: Gist, batch: list[int]) -> None:
    tx, home = ledger.tx, ledger.homes.get(ledger.tx, start_id)
    if home is None:
        return
    new = [page for page in ledger.existing(batch) if _sent_a_body(page) and page.version <= 1]
    for url_id, (gist, shows) in _gists(tx, home, new).items():
        if gist == notice:
            page = ledger.pages[url_id]
            answer = doubt.as_json(_body(page) if page.cache_file else Gone(200, Reason.SOFT_404))
            site, files = home.start.server_id, (page.cache_file, page.built_file)
            doubted_answers.save(
                tx, Doubt(url_id, site, DoubtKind.NOTICE, str(gist), shows, *files, answer)
            )
            page_events.retract(tx, "added", [url_id], page.first_seen_at)
            texts.erase(tx, [url_id])
            page = decide.removed(decide.gone(page, Status.TIMEOUT, Reason.NOTICE))
            ledger.put(page._replace(marks=NOTICE, version=0, doubted_at=page.checked_at))


def _body(page: Page) -> Body:
    return Body(
        code=page.http_code or 200,
        content_type=page.content_type or "text/plain",
        charset=page.charset,
        etag=page.etag,
        last_modified=page.last_modified,
        header_marks=page.marks & HEADER_MARKS,
        headers=page.headers,
        reading=None,
    )
