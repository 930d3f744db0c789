"""What one visit means for a page, and what the home pages' rules make of the page."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from crawler.fetch.messages import Failed, Refused
from crawler.policy.doubt import DoubtKind
from crawler.policy.options.stored_options import Rules
from crawler.policy.timing import due_dates, revisit, validators
from crawler.policy.visit_results import (
    Banned,
    Body,
    Doubted,
    Gone,
    Reading,
    Redirect,
    Trouble,
    Unchanged,
    Undecided,
    Visit,
)
from webbase.records import (
    HEADER_MARKS,
    IN_DOUBT,
    MISNAMING,
    NOFOLLOW,
    NOTICE,
    UNCONFIRMED,
    UNLOADED,
    UNWANTED,
    Page,
    Reason,
    Status,
)

_NOT_FROM_THE_BODY = HEADER_MARKS | IN_DOUBT | MISNAMING
_ANSWERS_KEPT = 5
_BANNED_TEXT = "it is a copy of a page that was taken down; -restore of that page lets it back in"


def decide(
    page: Page, visit: Visit, rules: Rules, run_start: datetime, ids: Mapping[str, int]
) -> Page:
    """The page after a visit. `ids` holds those of the URLs that the result names."""
    result, at = visit.result, visit.at
    if isinstance(result, Banned):
        return page._replace(checked_at=at, visited_at=run_start, scheduled=True)
    if isinstance(result, Undecided):
        # Its due date must not be worked out anew, since a killed run leaves the page to the next.
        return page._replace(checked_at=at, scheduled=False)
    code = None if isinstance(result, Failed) else result.code
    word = result.cause if isinstance(result, Failed) else code
    answers = [*page.answers.split(), f"{at.replace(tzinfo=UTC).timestamp():.0f}:{word}"]
    failing_since = page.failing_since or at
    # A page that was removed has no copy left for a longer delay to protect.
    give_up = (page.reason == Reason.GIVEN_UP and page.indexed_version is None) or (
        at - failing_since >= timedelta(days=rules.give_up_delay)
    )
    page = page._replace(
        checked_at=at,
        visited_at=run_start,
        scheduled=True,
        http_code=code,
        answers=" ".join(answers[-_ANSWERS_KEPT:]),
        reason=None,
        detail=None,
        failing_since=None,
    )
    match result:
        case Unchanged():
            page = _confirmed(page._replace(status=Status.NOT_MODIFIED), at, changed=False)
            if result.header_marks is not None:
                page = page._replace(marks=page.marks & ~HEADER_MARKS | result.header_marks)
            if result.copy_lost:
                return without_copy(page, at)
            return read(page, result.reading, at, ids) if result.reading else page
        case Body():
            return _loaded(page, result, at, ids)
        case Doubted():
            return _doubted(page, result, failing_since, give_up)
        case Redirect():
            return redirected(page, ids[result.target])
        case Gone():
            return _missing(page, result, at)
        case Refused(reason=Reason.TAKEDOWN):
            return with_banned_text(page)
        case Refused():
            size = rules.size_limit + 1 if result.reason == Reason.SIZE else None
            page = page._replace(content_type=result.content_type, size=size)
            return gone(page, Status.EXCLUDED, result.reason)
        case Trouble():
            return _failing(page, failing_since, result.reason, None, give_up)
        case Failed(cause=Reason.READER | Reason.CRASH):
            # The fault is ours, so it never counts toward giving the page up.
            detail = result.detail[:255]
            return page._replace(status=Status.TIMEOUT, reason=result.cause, detail=detail)
        case Failed():
            return _failing(page, failing_since, result.cause, result.detail[:255], give_up)


def _missing(page: Page, answer: Gone, at: datetime) -> Page:
    """The answer counts at once, but the links stand for a day, in case the page comes back."""
    since = at if page.is_document or page.redirect_id else page.gone_since
    status = Status.DENIED if answer.code in (401, 403) else Status.NOT_FOUND
    missing = gone(page, status, answer.reason)._replace(gone_since=since)
    if since and at - since < due_dates.LINKS_STAND:
        return missing._replace(links_hash=page.links_hash, marks=page.marks & NOFOLLOW)
    return missing


def _failing(
    page: Page, since: datetime, reason: str | None, detail: str | None, give_up: bool
) -> Page:
    # An outage says nothing about the page, so its copy and links stand.
    page = page._replace(status=Status.TIMEOUT, reason=reason, detail=detail, failing_since=since)
    return gone(page, Status.TIMEOUT, Reason.GIVEN_UP) if give_up else page


def _doubted(page: Page, result: Doubted, failing_since: datetime, give_up: bool) -> Page:
    # With no validators, only a whole answer can bring the page back.
    page = undoubted(page)._replace(etag=None, last_modified=None, doubted_at=result.since)
    shows = result.kept.shows[:255]
    if result.kept.kind == DoubtKind.NOTICE:
        page = page._replace(marks=page.marks | NOTICE, detail=shows)
        return page._replace(status=Status.TIMEOUT, reason=Reason.NOTICE)
    page = page._replace(marks=page.marks | UNCONFIRMED)
    return _failing(page, failing_since, Reason.UNCONFIRMED, shows, give_up)


def undoubted(page: Page) -> Page:
    return page._replace(marks=page.marks & ~IN_DOUBT, doubted_at=None)


def _loaded(page: Page, body: Body, at: datetime, ids: Mapping[str, int]) -> Page:
    reading = body.reading
    same_bytes = reading is None or reading.is_of(page)
    changed = not same_bytes and reading is not None and reading.is_new_version(page)
    page = _confirmed(page, at, changed)
    page = page._replace(
        status=Status.NOT_MODIFIED if same_bytes and page.is_document else Status.LOADED,
        content_type=body.content_type,
        charset=body.charset and body.charset[:64],
        etag=body.etag,
        last_modified=body.last_modified,
        modified_at=validators.http_date(body.last_modified),
        loaded_at=at,
        headers=body.headers,
        marks=page.marks & ~HEADER_MARKS | body.header_marks,
    )
    return read(page, reading, at, ids) if reading else page


def _confirmed(page: Page, at: datetime, changed: bool) -> Page:
    history = page.history
    if page.confirmed_at is not None:
        history = revisit.observe(history, (at - page.confirmed_at) / timedelta(days=1), changed)
    claims = 0 if changed else page.lastmod_claims
    return undoubted(page)._replace(confirmed_at=at, history=history, lastmod_claims=claims)


def read(page: Page, reading: Reading, at: datetime, ids: Mapping[str, int]) -> Page:
    """The page with what was read from a body. The same bytes read anew are no change."""
    if reading.refresh_to is not None:
        return redirected(page, ids[reading.refresh_to])
    differs = reading.is_new_version(page)
    canonical = ids[reading.canonical] if reading.canonical else None
    return page._replace(
        is_document=True,
        gone_since=None,
        redirect_id=None,
        canonical_id=None if canonical == page.url_id else canonical,
        size=reading.size,
        cache_file=reading.cache_file,
        built_file=reading.built_file,
        recipe=reading.recipe,
        links_hash=reading.links_hash,
        text_hash=reading.text_hash,
        details_hash=reading.details_hash,
        problem=reading.problem,
        furniture=reading.furniture,
        marks=page.marks & _NOT_FROM_THE_BODY | reading.marks,
        version=page.version + 1 if differs else page.version,
        changed_at=at if differs and not reading.is_of(page) else page.changed_at,
    )


def redirected(page: Page, target_id: int) -> Page:
    page = gone(page, Status.REDIRECTED, None)
    return page._replace(redirect_id=target_id, links_hash=target_id.to_bytes(16))


def gone(page: Page, status: str, reason: str | None) -> Page:
    """The page once its URL holds no document. Its copy stays until the removal is applied."""
    return page._replace(
        status=status,
        reason=reason,
        is_document=False,
        gone_since=None,
        redirect_id=None,
        canonical_id=None,
        links_hash=None,
        etag=None,
        last_modified=None,
        marks=0,
        doubted_at=None,
    )


def with_banned_text(page: Page) -> Page:
    """The page once it has answered with a text that was taken down. It is asked again later."""
    return gone(page, Status.EXCLUDED, Reason.TAKEDOWN)._replace(detail=_BANNED_TEXT)


def removed(page: Page) -> Page:
    """The page once its removal is applied. A duplicate only leaves the index."""
    page = page._replace(indexed_version=None, indexed_at=None, removal=None)
    if page.status == Status.EXCLUDED or page.is_orphan:
        target_id = page.redirect_id if page.status == Status.REDIRECTED else None
        page = gone(page, page.status, page.reason)._replace(redirect_id=target_id)
    if page.is_document:
        return page
    return page._replace(
        cache_file=None, built_file=None, text_hash=None, confirmed_at=None, problem=None
    )


def without_copy(page: Page, now: datetime) -> Page:
    """The page whose cache file is lost: it stays indexed, and is fetched again in full."""
    page = page._replace(cache_file=None, built_file=None, etag=None, last_modified=None)
    return due_now(page, now) if page.due_at else page


def due_now(page: Page, now: datetime) -> Page:
    return page._replace(due_at=now, scheduled=False)


def admitted(page: Page, rules: Rules, now: datetime) -> Page:
    """The page under the rules of the home pages that keep it."""
    misfit = None
    if page.is_document or page.reason in UNWANTED:
        if page.content_type is not None and not rules.accepts(page.content_type):
            misfit = Reason.TYPE
        elif page.size is not None and page.size > rules.size_limit:
            misfit = Reason.SIZE
        elif page.reason == Reason.TYPE and page.content_type is None:
            misfit = Reason.TYPE
    if misfit:
        return gone(page, Status.EXCLUDED, misfit)
    # Only a page that was refused for its text has a detail beside this reason.
    has_banned_text = page.reason == Reason.TAKEDOWN and page.detail is not None
    if not page.is_orphan and (page.status != Status.EXCLUDED or has_banned_text):
        return page
    if page.is_document and page.confirmed_at == page.checked_at:
        # It came back before its removal, and so still has the copy that its last answer gave.
        return page._replace(status=Status.LOADED, reason=None, detail=None)
    return due_now(page._replace(status=Status.NEW, reason=None, detail=None), now)


def excluded(page: Page, reason: str) -> Page:
    """The page that no home page keeps. Its copy and links stay until the removal is applied."""
    if reason == Reason.ORPHAN and page.status in UNLOADED:
        # A page that is deleted or renamed also loses its links, but that is the lesser cause.
        return page._replace(due_at=None, failing_since=None)
    return page._replace(status=Status.EXCLUDED, reason=reason, detail=None, failing_since=None)
