"""Adding home pages, and changing their stored options."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crawler.policy import scope
from crawler.policy.options.stored_options import Rules
from crawler.settings import options
from crawler.state.home_scopes import Context
from crawler.state.page_ledger import Ledger
from crawler.state.session import Session
from webbase import UsageError, urls
from webbase.db.transaction import chunks
from webbase.records import Member
from webbase.registry import servers, starts


@dataclass(frozen=True)
class Registered:
    """A home page as it stands after it was added, or its options were changed."""

    id: int
    url: str
    base_url: str
    rules: Rules
    is_new: bool
    changes: Mapping[str, tuple[Any, Any]]
    """The old and the new stored value of each option that changed. None is not stored."""
    sites_file: str | None


def check(context: Context, stored: str) -> Rules:
    rules = context.rules(stored, for_this_run=True)
    if rules.min_delay > rules.max_delay:
        raise UsageError(f"-min_delay {rules.min_delay} is above -max_delay {rules.max_delay}")
    return rules


def check_unset(given: Mapping[str, Any], unset: Collection[str]) -> None:
    if both := options.spell_out(dict.fromkeys(unset)).keys() & given.keys():
        raise UsageError(f"-{min(both)} is both given and named by -unset")


def register(
    session: Session,
    addresses: Iterable[str],
    given: Mapping[str, Any],
    unset: Collection[str] = (),
) -> list[Registered]:
    check_unset(given, unset)
    dropped = options.spell_out(dict.fromkeys(unset))

    def work(_: object) -> list[Registered]:
        found = chunks(dict.fromkeys(addresses))
        return [each for ids in found for each in session.change(_register, ids, given, dropped)]

    return session.db.write(work)


def _register(
    ledger: Ledger, addresses: list[str], given: Mapping[str, Any], dropped: Collection[str]
) -> list[Registered]:
    tx, context = ledger.tx, ledger.homes.context
    known, found = starts.find(tx, addresses), []
    new = [url for url in addresses if url not in known]
    url_ids = ledger.homes.url_ids.assign(tx, new)
    server_ids = servers.assign(tx, {urls.server(url) for url in new})
    for url in addresses:
        start = known.get(url)
        old = json.loads(start.options) if start else {}
        values = {name: value for name, value in old.items() if name not in dropped} | dict(given)
        stored = json.dumps(values, sort_keys=True, ensure_ascii=False)
        rules = check(context, stored)
        columns = {"options": stored, **rules.columns}
        changes = {
            n: (old.get(n), values.get(n)) for n in old | values if old.get(n) != values.get(n)
        }
        if start is None:
            place = {"url_id": url_ids[url], "server_id": server_ids[urls.server(url)]}
            key = starts.add(
                tx, url=url, base=scope.base_url_of(url), context=context.number, **place, **columns
            )
        else:
            key = start.id
            if changes:
                starts.update(tx, [key], context=None, **columns)
                starts.edited(tx, [key])
                tx.invalidate()
        base_url = start.base if start else scope.base_url_of(url)
        sites_file = start.sites_file if start else None
        found.append(Registered(key, url, base_url, rules, start is None, changes, sites_file))
    enter(ledger, [each.id for each in found if each.is_new])
    return found


def enter(ledger: Ledger, start_ids: Collection[int]) -> None:
    """Make home pages the first members of their own."""
    homes = ledger.homes.load(ledger.tx, start_ids).values()
    placed = []
    for home in homes:
        refusal = ledger.homes.refusal(ledger.tx, home, home.start.url, 1)
        placed.append(Member(home.id, home.start.url_id, 1, reason=refusal and refusal.reason))
    ledger.place(placed, {home.start.url_id: home.start.url for home in homes})
    for home in homes:
        page = ledger.pages[home.start.url_id]
        # Otherwise there is nothing to walk yet, and no sitemap to look for.
        if home.rules.depth != 0 or page.links_hash:
            ledger.dirty.add(home.id)
        if page.is_document:
            # Another home page has read it, and now its own options apply.
            starts.update(ledger.tx, [home.id], context=None)
