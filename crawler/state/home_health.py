"""Whether a home page can be loaded."""

from typing import NamedTuple

from crawler.state.homes import Home, Homes
from webbase.db.transaction import Tx
from webbase.pages import links, members, pages
from webbase.records import HEALTHY, Page, Status


class Health(NamedTuple):
    end: Page
    """The last page of its redirects that it admits."""
    failure: str | None

    @property
    def is_untried(self) -> bool:
        return self.end.status == Status.NEW


def check(tx: Tx, homes: Homes, home: Home) -> Health:
    chain = pages.redirect_chain(tx, home.start.url_id)
    known = members.of_start(tx, home.id, [page.url_id for page in chain])
    end, hops = chain[0], 1
    for page in chain[1:]:
        if page.url_id not in known or known[page.url_id].reason:
            break
        end, hops = page, hops + 1
    if (member := known.get(end.url_id)) and member.reason:
        refusal = homes.refusal(tx, home, end.url, 1)
        return Health(end, refusal.rule if refusal else f"it is excluded ({member.reason})")
    if end.status in (*HEALTHY, Status.NEW):
        return Health(end, None)
    if end.status != Status.REDIRECTED or end.redirect_id is None:
        where = "" if end is chain[0] else f"it redirects to {end.url}, and "
        return Health(end, where + describe(end))
    target = links.names(tx, [end.redirect_id])[end.redirect_id]
    refusal = homes.refusal(tx, home, target, 1, hops)
    if refusal is None:
        return Health(end, f"its redirects go round in a circle at {target}")
    if refusal.reason == "scope" and target.startswith("http"):
        advice = f"follow it with -move {home.start.url} {target}, or add it with -include"
        return Health(end, f"it redirects to {target}, on another host; {advice}")
    return Health(end, f"it redirects to {target}, but {refusal.rule}")


def describe(page: Page) -> str:
    """A page's last answer, in words."""
    match page.reason:
        case "type":
            return f"its type, {page.content_type}, is not among those of -accept"
        case "size":
            return "it is larger than -size_limit"
        case "soft_404":
            return "it answers with the site's not-found page"
        case "notice":
            return "it shows the same notice as other pages, and keeps its text"
        case "challenge":
            return (
                "a bot check answers with a challenge; ask the site's owner to let the crawler in"
            )
        case "given_up":
            return "it has failed on every try for longer than -give_up_delay"
        case "robots_unreachable":
            return f"its robots.txt could not be read: {page.detail}"
    if page.http_code is None:
        return f"no answer came ({page.reason}): {page.detail}"
    return f"it answered {page.http_code}" + (f" ({page.reason})" if page.reason else "")
