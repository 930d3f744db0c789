"""A notice on a first crawl, where no stored text shows that something was taken away."""

from collections import Counter

from crawler.policy import brake, decide, doubt, notices
from crawler.policy.doubt import Kind
from crawler.policy.notices import Gist
from crawler.policy.visit_results import Body
from crawler.state.doubt import sifting
from crawler.state.ledger import Ledger
from crawler.state.session import Session
from webbase import content
from webbase.db.transaction import Tx, chunks
from webbase.pages import doubts, history, members, texts
from webbase.pages.doubts import Doubt
from webbase.records import HEADER_MARKS, NOTICE, Page, Reason, Status

_SAMPLE = 2000


def review(session: Session, start_id: int) -> None:
    """Take a site's pages out again if most say the same, without the home page's furniture."""
    if found := session.db.read(_find, session, start_id):
        after: int | None = 0
        while after is not None:
            after = session.change(_withdraw, start_id, found, after)


def _find(tx: Tx, session: Session, start_id: int) -> Gist | None:
    ledger = session.ledger(tx)
    home = ledger.homes.get(tx, start_id)
    if home is None or home.rules.depth == 0 or not doubt.applies(home.rules):
        return None
    front = sifting.front_page(ledger, home)
    if front is None or front.furniture is None:
        return None
    sample = [page for page in members.kept_pages(tx, start_id, _SAMPLE) if page.is_document]
    bare = [page for page in sample if not doubt.shares_furniture(front.furniture, page.furniture)]
    least = max(brake.FEW, len(sample) // 2) + 1
    if len(bare) < least:
        return None
    said = Counter(gist for batch in chunks(bare, 100) for gist, _ in _gists(tx, batch).values())
    return next((gist for gist, count in said.most_common(1) if count >= least), None)


def _gists(tx: Tx, pages: list[Page]) -> dict[int, tuple[Gist, str]]:
    """What each of the short pages says, and its name as a notice."""
    urls, found = {page.url_id: page.url for page in pages}, {}
    for text in texts.current(tx, urls):
        said = content.unpack(text)
        if 0 < len(said.text) <= notices.MOST_CHARACTERS:
            gist = Gist.of(urls[text.url_id], said.title, said.text)
            found[text.url_id] = gist, doubt.name_of(said)
    return found


def _withdraw(ledger: Ledger, start_id: int, notice: Gist, after: int) -> int | None:
    tx, home = ledger.tx, ledger.homes.get(ledger.tx, start_id)
    batch = [member.url_id for member in members.scan(tx, start_id, after)]
    if home is None or not batch:
        return None
    new = [page for page in ledger.existing(batch) if page.is_document and page.version == 1]
    for url_id, (gist, shows) in _gists(tx, new).items():
        if gist == notice:
            page = ledger.pages[url_id]
            answer, files = doubt.as_json(_body(page)), (page.cache_file, page.built_file)
            site = home.start.server_id
            doubts.save(tx, Doubt(url_id, site, Kind.NOTICE, str(gist), shows, *files, answer))
            history.retract(tx, "added", [url_id], page.first_seen_at)
            texts.erase(tx, [url_id])
            page = decide.removed(decide.gone(page, Status.TIMEOUT, Reason.NOTICE))
            ledger.put(page._replace(marks=NOTICE, version=0, doubted_at=page.checked_at))
    return batch[-1]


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
