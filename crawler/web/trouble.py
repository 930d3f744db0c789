"""What is wrong with a page that is held or failing, in an operator's words."""

from typing import NamedTuple

from crawler.state import home_health
from webbase.records import HEALTHY, Page, Status

_WITHOUT_A_FAILURE = {
    "orphan": "no page that the home page reaches links to it any more",
    "notice": "it turned into the same notice as other pages of its site",
    "noindex": "it says noindex",
    "duplicate": "it has become a duplicate of another page",
    "robots": "robots.txt forbids it",
}


class Trouble(NamedTuple):
    page: Page
    status: str
    why: str


def trouble(page: Page) -> Trouble:
    code = page.http_code or 0
    if page.status == Status.EXCLUDED and page.reason == "orphan" and code >= 400:
        # It lost its links because the pages that held them were refused as it was.
        status = {401: Status.DENIED, 403: Status.DENIED}.get(code, Status.NOT_FOUND)
        return Trouble(page, Status.TIMEOUT if code >= 500 else status, f"it answered {code}")
    if why := _WITHOUT_A_FAILURE.get(page.reason or ""):
        return Trouble(page, "same_notice" if page.reason == "notice" else page.status, why)
    if page.status == Status.EXCLUDED and page.reason not in ("type", "size"):
        return Trouble(page, page.status, f"the rules exclude it ({page.reason})")
    if page.status in HEALTHY:
        return Trouble(page, page.status, f"no text could be read from it ({page.reason})")
    return Trouble(page, page.status, home_health.describe(page))
