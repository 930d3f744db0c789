"""What the date that a sitemap gives for a page means for the page's next visit."""

from datetime import datetime, timedelta

from crawler.policy import decide
from webbase.records import Lastmod, Page

MOST_CLAIMS = 3
"""After so many visits that found no change, the date is taken for the time of the last build."""


def told(
    page: Page, lastmod: Lastmod, before: Lastmod | None, run_start: datetime, now: datetime
) -> Page:
    """The page once a sitemap gives it this date, where it gave `before`."""
    if page.due_at is None or page.lastmod_claims >= MOST_CLAIMS:
        return page
    if page.checked_at and page.checked_at < run_start and _is_news(page, lastmod, before):
        # The visit is put down to the date only if nothing else asks for it.
        is_cause = page.scheduled and page.due_at > now
        claims = page.lastmod_claims + 1 if is_cause else page.lastmod_claims
        page = decide.due_now(page, now)._replace(lastmod_claims=claims)
    return with_recheck(page, lastmod, now)


def with_recheck(page: Page, lastmod: Lastmod, now: datetime) -> Page:
    """A second edit on the same day does not move a date, so the page is due when the day ends."""
    if lastmod.is_day and abs(lastmod.at - now) < timedelta(days=1):
        return page._replace(recheck_at=lastmod.at + timedelta(days=1))
    return page


def _is_news(page: Page, lastmod: Lastmod, before: Lastmod | None) -> bool:
    if lastmod.is_day and before is not None and before.at != lastmod.at:
        return True
    # A subtraction, since the end of 9999-12-31 is no date.
    span = timedelta(days=1 if lastmod.is_day else 0)
    return page.checked_at is not None and page.checked_at - span < lastmod.at
