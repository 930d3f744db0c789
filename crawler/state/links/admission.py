"""Following links as they are found. Taking pages away again is the walk's job."""

import logging
from collections.abc import Iterable, Mapping

from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from webbase.pages import links, members
from webbase.records import LinkKind, Member

log = logging.getLogger("webbase.dirsel")


def offer(home: Home, source: Member, target_id: int, kind: int) -> Member | None:
    """The membership that a link offers to its target, or None if such links are not followed."""
    if kind == LinkKind.REDIRECT:
        return Member(home.id, target_id, source.level, source.hops + 1, source.url_id)
    is_followed = kind == LinkKind.LINK or (kind == LinkKind.EMBED and home.rules.embeds)
    if is_followed and home.rules.depth != 0:
        return Member(home.id, target_id, source.level + 1, 0, source.url_id)
    return None


def nearest(offers: Iterable[Member | None]) -> dict[int, Member]:
    """The offer with the shortest path for each URL."""
    best: dict[int, Member] = {}
    for member in offers:
        if member is not None:
            known = best.get(member.url_id)
            if known is None or member.distance < known.distance:
                best[member.url_id] = member
    return best


def spread(ledger: Ledger, home: Home, offers: dict[int, Member], names: Mapping[int, str]) -> None:
    """Admit what passes the gate, and follow the links already stored for it.

    For a home page with no `-depth` limit, where no URL takes another's place.
    """
    tx = ledger.tx
    while offers:
        known = members.of_start(tx, home.id, [key for key in offers if key not in ledger.members])
        known |= {k: own[home.id] for k in offers if home.id in (own := ledger.members.get(k, {}))}
        better = [
            member
            for key, member in offers.items()
            if (old := known.get(key)) is None or old.reason or member.distance < old.distance
        ]
        names = {**links.names(tx, [m.url_id for m in better if m.url_id not in names]), **names}
        admitted = {}
        # A program's veto may count what it lets in, so it is asked in a steady order.
        better.sort(key=lambda each: names[each.url_id])
        refusals = ledger.homes.refusals(tx, home, better, names)
        for member in better:
            url = names[member.url_id]
            if refusal := refusals[member.url_id]:
                log.debug("%s is not admitted: %s", url, refusal.rule)
            else:
                log.debug("%s is admitted at level %d", url, member.level)
                admitted[member.url_id] = member
                if home.scope.may_be_needless(url, member.level, member.hops):
                    # Its plain form may yet be found, and only a walk asks again.
                    ledger.dirty.add(home.id)
        ledger.place(admitted.values(), names)
        onward = [
            k for k in admitted if ledger.pages[k].links_hash and ledger.follows(ledger.pages[k])
        ]
        offers = nearest(
            offer(home, admitted[source], target, kind)
            for source, target, kind in links.leaving(tx, onward)
        )
