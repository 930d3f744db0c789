"""When a page is due."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from crawler.policy.doubt import FIRST_RETRY, STANDS_FOR
from crawler.policy.options.stored_options import Rules
from crawler.policy.timing import revisit
from webbase.records import HEALTHY, Page, Reason, Status

GRACE = timedelta(minutes=10)
"""A run also takes what falls due this soon, so that a daily run means every day."""
RECENT = timedelta(hours=1)
"""A page that was checked this recently is not taken ahead of its time."""
LINKS_STAND = timedelta(days=1)
"""For how long the links of a page that is gone are still followed."""
_RETRIES = (LINKS_STAND, timedelta(weeks=1))


def delay(page: Page, rules: Rules, watched: bool) -> float:
    """Days from one visit to the next. Held pages and their home page are `watched`."""
    if watched or page.status in (Status.TIMEOUT, Status.DENIED) or page.reason == Reason.ROBOTS:
        return rules.timeout_delay
    if page.status in (Status.NOT_FOUND, Status.EXCLUDED):
        return rules.not_found_delay
    if rules.adaptive and page.status in HEALTHY:
        return revisit.adaptive_delay(page.history, rules.min_delay, rules.max_delay)
    return rules.modified_delay if page.status == Status.NOT_MODIFIED else rules.loaded_delay


def due_at(page: Page, several: Iterable[Rules], watched: bool) -> datetime:
    days = min(delay(page, rules, watched) for rules in several)
    due = (page.visited_at or page.first_seen_at) + timedelta(days=days)
    extra = [page.recheck_at]
    # A page may be missing only for the length of a deployment.
    if page.gone_since and not watched and (page.status == Status.NOT_FOUND or page.links_hash):
        extra += (page.gone_since + wait for wait in _RETRIES)
    if page.doubted_at and page.checked_at:
        # Each wait is as long as the doubt has lasted, and one ends when the answer has stood.
        wait = max(FIRST_RETRY, page.checked_at - page.doubted_at)
        extra += (page.checked_at + wait, page.doubted_at + STANDS_FOR)
    return min([due, *(at for at in extra if at and page.checked_at and page.checked_at < at)])


def is_due(due: datetime, checked_at: datetime | None, run_start: datetime) -> bool:
    if due <= run_start or checked_at is None:
        return True
    return due <= run_start + GRACE and checked_at < run_start - RECENT
