"""The words for a `Reason`. Reports, messages and the dashboard all take them from here."""

from collections.abc import Mapping

from webbase.records import HEALTHY, NOINDEX, Page, Reason, Status

MOVED_AWAY = "moved_away"
"""The key of the advice for a home page that redirects to another host."""

WORDINGS: Mapping[str, str] = {
    Reason.SCOPE: "no home page covers it",
    Reason.DISALLOW: "it is under -disallow or -exclude",
    Reason.FILTER: "a filter turns it away",
    Reason.TRAP: "its URL or its redirects look like a crawler trap",
    Reason.ACTION: "it is a link that acts",
    Reason.ROBOTS: "robots.txt forbids it",
    Reason.TAKEDOWN: "it was taken down; -restore lets it back in",
    Reason.LEVEL: "it lies deeper than -level",
    Reason.DEPTH: "-depth leaves no place for it",
    Reason.ORPHAN: "nothing links to it any more",
    Reason.TYPE: "its type is not among those of -accept",
    Reason.SIZE: "it is larger than -size_limit",
    Reason.NOINDEX: "it is marked noindex",
    Reason.DUPLICATE: "it is a duplicate of another page",
    Reason.SOFT_404: "it answers with the site's not-found page",
    Reason.UNCONFIRMED: "its answer is in doubt, so what was stored stands",
    Reason.NOTICE: "it shows the same notice as other pages, and keeps its text",
    Reason.CHALLENGE: (
        "a bot check answers with a challenge; ask the site's owner to let the crawler in"
    ),
    Reason.GIVEN_UP: "it has failed on every try for longer than -give_up_delay",
    Reason.ROBOTS_UNREACHABLE: "its robots.txt could not be read",
    # The removal of a page that has no reason is recorded with its status.
    Status.NOT_FOUND: "it is not found",
    Status.DENIED: "access to it is denied",
    Status.TIMEOUT: "it is failing",
    Status.REDIRECTED: "it redirects elsewhere",
    MOVED_AWAY: "follow it with -move {home} {target}, or add it with -include",
}


def in_words(reason: str) -> str:
    """A stored reason as a clause. One that the table lacks is shown as it is stored."""
    return WORDINGS.get(reason, reason)


def describe(page: Page, wordings: Mapping[str, str] = WORDINGS) -> str:
    """What keeps a page out of the index, or what went wrong at its last visit."""
    if page.reason == Reason.NOINDEX and page.marks & NOINDEX:
        return "it says noindex, in a robots meta tag or an X-Robots-Tag header"
    if page.reason == Reason.NOINDEX:
        return "it matches -noindex, so its links are followed and no more"
    if page.reason == Reason.UNCONFIRMED:
        return f"{wordings[page.reason]}; it now gives {page.detail}"
    if words := wordings.get(page.reason or ""):
        if page.reason == Reason.TYPE:
            return f"{words} ({page.content_type or 'none is given'})"
        return f"{words}: {page.detail}" if page.reason == Reason.ROBOTS_UNREACHABLE else words
    if page.status in HEALTHY:
        return f"no text could be read from it ({page.reason})"
    if page.http_code is None:
        return f"no answer came ({page.reason}): {page.detail}"
    return f"it answered {page.http_code}" + (f" ({page.reason})" if page.reason else "")
