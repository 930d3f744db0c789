"""What is wrong with a page that is held or failing, in an operator's words."""

from typing import NamedTuple

from crawler.policy.reasons import describe
from webbase.records import Page, Reason, Status


class Trouble(NamedTuple):
    """A row in the dashboard's lists of held and failing pages."""

    page: Page
    status: str
    why: str


def trouble(page: Page) -> Trouble:
    code = page.http_code or 0
    if page.status == Status.EXCLUDED and page.reason == Reason.ORPHAN and code >= 400:
        # It lost its links because the pages that held them were refused as it was.
        status = {401: Status.DENIED, 403: Status.DENIED}.get(code, Status.NOT_FOUND)
        return Trouble(page, Status.TIMEOUT if code >= 500 else status, f"it answered {code}")
    badge = "same_notice" if page.reason == Reason.NOTICE else page.status
    return Trouble(page, badge, describe(page))
