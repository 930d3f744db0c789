"""Whether a home page can be loaded."""

from typing import NamedTuple

from crawler.policy.reasons import MOVED_AWAY, WORDINGS, describe, in_words
from crawler.policy.scope import is_sitemap
from crawler.state.home_scopes import Home, Homes
from webbase.db.transaction import Tx
from webbase.pages import links, members, pages, sitemaps
from webbase.records import HEALTHY, Page, Reason, Status


class Health(NamedTuple):
    """How far a home page gets when it is loaded, and what stops it."""

    end: Page
    """The last page of its redirects that it admits."""
    failure: str | None

    @property
    def is_untried(self) -> bool:
        return self.end.status == Status.NEW


def check(tx: Tx, homes: Homes, home: Home) -> Health:
    """Follow a home page's stored redirects, and say what keeps it from loading, if anything."""
    wordings = {**WORDINGS, **homes.context.wordings}
    chain = pages.redirect_chain(tx, home.start.url_id)
    known = members.of_start(tx, home.id, [page.url_id for page in chain])
    end, hops = chain[0], 1
    for page in chain[1:]:
        if page.url_id not in known or known[page.url_id].reason:
            break
        end, hops = page, hops + 1
    if (member := known.get(end.url_id)) and member.reason:
        refusal = homes.refusal(tx, home, end.url, 1)
        return Health(end, refusal.rule if refusal else in_words(member.reason))
    if end.status in (*HEALTHY, Status.NEW):
        return Health(end, None)
    if home.rules.expects_text and is_sitemap(end):
        return Health(end, _sitemap_failure(tx, home, end))
    if end.status != Status.REDIRECTED or end.redirect_id is None:
        where = "" if end is chain[0] else f"it redirects to {end.url}, and "
        return Health(end, where + describe(end, wordings))
    target = links.names(tx, [end.redirect_id])[end.redirect_id]
    refusal = homes.refusal(tx, home, target, 1, hops)
    if refusal is None:
        return Health(end, f"its redirects go round in a circle at {target}")
    if refusal.reason == Reason.SCOPE and target.startswith("http"):
        advice = wordings[MOVED_AWAY].format(home=home.start.url, target=target)
        return Health(end, f"it redirects to {target}, on another host; {advice}")
    return Health(end, f"it redirects to {target}, but {refusal.rule}")


def _sitemap_failure(tx: Tx, home: Home, page: Page) -> str | None:
    if home.rules.depth == 0 or home.rules.nositemaps:
        return "it is XML, which is read as a sitemap or feed under -depth -1, without -nositemaps"
    row = sitemaps.load(tx, [page.url_id]).get(page.url_id)
    if row is None or row.status in (Status.NEW, "200", "304", "damaged", "too_many_urls"):
        return None
    return f"it could not be read as a sitemap or feed ({row.status})"
