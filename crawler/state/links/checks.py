"""Which links `-check_links` asks about and when, and which answers make a link dead."""

from datetime import datetime, timedelta
from typing import NamedTuple

from crawler.policy import scope
from crawler.state.home_scopes import Home, Homes
from crawler.state.session import Session
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import link_checks
from webbase.pages.link_checks import Check
from webbase.records import Reason
from webbase.registry import starts
from webbase.registry.starts import Selection

_GONE = (404, 410)
_NO_SERVER = ("dns", "connect")
_SERVER_ERRORS = (500, 502, 504)
"""Not 503, which is also how servers turn robots away."""


class Link(NamedTuple):
    """A URL to check, with the home page whose rules apply to it."""

    url_id: int
    url: str
    home: Home
    is_embedded: bool
    last: Check | None


class LinkAnswer(NamedTuple):
    """What came of asking for a link."""

    http_code: int | None
    reason: str | None = None
    location: str | None = None

    @property
    def found_no_server(self) -> bool:
        return self.reason in _NO_SERVER


def due(session: Session, selection: Selection, began: datetime) -> list[Link]:
    """The links to check now, the longest unchecked first. It forgets those that are gone."""
    stored = session.db.read(link_checks.load)
    wanted = session.db.read(_wanted, session.homes, stored)
    if unwanted := stored.keys() - {link.url_id for link in wanted}:
        session.db.write(link_checks.delete, unwanted)
    chosen = {
        link.url_id: link
        for link in wanted
        if (selection is None or link.home.id in selection)
        and _is_due(link, began, is_forced=session.forced_since is not None)
    }
    return sorted(
        chosen.values(), key=lambda link: link.last.checked_at if link.last else datetime.min
    )


def record(tx: Tx, homes: Homes, link: Link, answer: LinkAnswer) -> None:
    code, reason, target = answer
    target_id = homes.url_ids.assign(tx, [target])[target] if target else None
    check = Check(link.url_id, tx.now, code, reason, target_id, is_dead=False)
    link_checks.save(tx, check._replace(is_dead=is_dead(check, link.last)))


def is_dead(check: Check, last: Check | None) -> bool:
    """A failure may be a short outage, so it counts only if the check before it failed too.

    A server that is not there at the first check needs no second.
    """
    if check.http_code in _GONE:
        return True
    if last is None:
        return check.reason in _NO_SERVER
    return _has_failed(check) and _has_failed(last)


def _has_failed(check: Check) -> bool:
    return check.reason in _NO_SERVER or check.http_code in (*_GONE, *_SERVER_ERRORS)


def _is_due(link: Link, began: datetime, is_forced: bool) -> bool:
    if link.last is None:
        return True
    rules = link.home.rules
    days = rules.loaded_delay
    if _has_failed(link.last):
        days = min(days, rules.timeout_delay)
    return link.last.checked_at + timedelta(days=0 if is_forced else days) < began


def _wanted(tx: Tx, homes: Homes, stored: dict[int, Check]) -> list[Link]:
    """The links of each home page that checks them, and the URLs to which they redirect."""
    is_default = homes.context.config.defaults.get("check_links")
    ids = starts.ids(tx) if is_default else link_checks.starts_with_option(tx)
    wanted: list[Link] = []
    for home in homes.load(tx, ids).values():
        named = link_checks.named_by(tx, home.id) if home.rules.check_links else {}
        for hops in range(scope.MAX_REDIRECTS + 1):
            found = [
                Link(url_id, url, home, named[url_id], stored.get(url_id))
                for url_id, url in link_checks.unvisited(tx, named).items()
                if _may_ask(home, url, hops, named[url_id]) and not homes.is_taken_down(tx, url)
            ]
            wanted += found
            named = {
                link.last.redirect_id: link.is_embedded
                for link in found
                if link.last and link.last.redirect_id
            }
    return wanted


def _may_ask(home: Home, url: str, hops: int, is_embedded: bool) -> bool:
    """Whether only its being outside the base URL, or embedded, keeps the crawl from a URL."""
    if not url.startswith(("http://", "https://")) or urls.is_route(url):
        return False
    # Level 1 is the home page's own, and is exempt from most rules.
    if scope.trap(url, hops) or home.scope.action(url, 2, hops):
        return False
    refusal = home.scope.refusal(url, 2, hops)
    return refusal.reason == Reason.SCOPE if refusal else is_embedded or hops > 0
