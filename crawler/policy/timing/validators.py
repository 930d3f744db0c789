"""When an ETag or a date can be trusted to say that a page has not changed."""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from webbase.records import HEADER_NOFOLLOW, HEADER_NOINDEX, Page, Sitemap, utcnow

DATE_TRUSTED_FOR = timedelta(days=90)
"""Some servers send a date that never moves, so a date alone is not believed for ever."""
_CLOCK_SLACK = timedelta(minutes=5)


class Validators(NamedTuple):
    """What a conditional request sends, so that an unchanged page can answer 304."""

    etag: str | None = None
    last_modified: str | None = None


def of_page(page: Page, now: datetime) -> Validators:
    """What to send for a page whose copy we have."""
    if page.marks & (HEADER_NOINDEX | HEADER_NOFOLLOW):
        # A 304 may leave `X-Robots-Tag` out, so only a whole answer shows that it was lifted.
        return Validators()
    loaded_at = page.loaded_at or page.changed_at or page.first_seen_at
    if not page.etag and now - loaded_at >= DATE_TRUSTED_FOR:
        return Validators()
    return Validators(page.etag, _unless_future(page.last_modified, loaded_at))


def of_sitemap(row: Sitemap, now: datetime) -> Validators:
    return Validators(row.etag, _unless_future(row.last_modified, row.checked_at or now))


def believable(last_modified: str | None) -> str | None:
    """The date of an answer that has just come, if it may be sent back."""
    return _unless_future(last_modified, utcnow())


def _unless_future(last_modified: str | None, sent_at: datetime) -> str | None:
    """The date, or None if it is in the future, where it would hide every edit until then."""
    moment = http_date(last_modified)
    return None if moment and moment > sent_at + _CLOCK_SLACK else last_modified


def http_date(header: str | None) -> datetime | None:
    """A header's date as naive UTC, or None if it is no date."""
    try:
        moment = parsedate_to_datetime(header or "")
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
