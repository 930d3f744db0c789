"""Pages that say something else altogether wait, until it is known whether that is a notice.

A notice shows only in the company of others, and its first pages must not lose their text
meanwhile. A visit that waits leaves its page due, so a killed run loses nothing but the request.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from crawler.policy import brake, notices
from crawler.policy.notices import Gist, Rewrite
from crawler.policy.visit_results import Body, Notice, Undecided, Visit
from crawler.state.ledger import Ledger
from crawler.state.removal import soft404s
from webbase import content
from webbase.pages import notices as stored
from webbase.pages import texts
from webbase.records import HAS_TEXT

_MOST_FOR_A_SERVER = 500
_MOST_IN_ALL = 5000


class Suspect(NamedTuple):
    visit: Visit
    body: Body
    rewrite: Rewrite


Waiting = Mapping[int, Suspect]
"""By URL id."""


def sift(
    ledger: Ledger, visits: list[Visit], waiting: Waiting, finished: Collection[int]
) -> tuple[list[Visit], Waiting]:
    """The visits to record now, and those that go on waiting.

    The wait ends for the `finished` servers, and wherever too many have gathered.
    """
    ledger.load({visit.url_id for visit in visits})
    fresh = {suspect.visit.url_id: suspect for suspect in _suspects(ledger, visits)}
    ready = {visit.url_id: visit for visit in visits}
    by_server: dict[int, list[Suspect]] = {}
    earlier = (suspect for url_id, suspect in waiting.items() if url_id not in ready)
    for suspect in (*earlier, *fresh.values()):
        by_server.setdefault(suspect.visit.server_id, []).append(suspect)
    is_crowded = len(waiting) > _MOST_IN_ALL
    left: dict[int, Suspect] = {}
    for server_id, own in by_server.items():
        if server_id in finished or len(own) > _MOST_FOR_A_SERVER or is_crowded:
            ready |= {visit.url_id: visit for visit in _judged(ledger, server_id, own)}
        else:
            left |= {suspect.visit.url_id: suspect for suspect in own}
    for url_id in left.keys() & fresh.keys():
        ready[url_id] = replace(ready[url_id], result=Undecided())
    return list(ready.values()), left


def _suspects(ledger: Ledger, visits: list[Visit]) -> Iterator[Suspect]:
    changed = {visit.url_id: visit for visit in visits if _may_be_notice(ledger, visit)}
    for old in texts.current(ledger.tx, changed):
        visit, url = changed[old.url_id], ledger.pages[old.url_id].url
        body = visit.result
        assert isinstance(body, Body)
        assert body.reading
        new = content.unpack(body.reading.content)
        if len(new.text) <= notices.MOST_CHARACTERS:
            before = Gist.of(url, old.title, texts.content(old))
            after = Gist.of(url, new.title, new.text)
            if not after.is_like(before):
                yield Suspect(visit, body, Rewrite(visit.url_id, before, after))


def _may_be_notice(ledger: Ledger, visit: Visit) -> bool:
    page = ledger.pages.get(visit.url_id)
    reading = visit.result.reading if isinstance(visit.result, Body) else None
    if page is None or reading is None or reading.refresh_to:
        return False
    has_text = page.indexed_version is not None or page.marks & HAS_TEXT
    is_new = reading.cache_file != page.cache_file and reading.text_hash != page.text_hash
    if not (has_text and is_new) or len(reading.content.packed) > notices.MOST_CHARACTERS:
        return False
    return is_guarded(ledger, page.url_id)


def is_guarded(ledger: Ledger, url_id: int) -> bool:
    """Whether some home page wants this page held against notices."""
    everyone = (home.rules for _, home in ledger.keepers(url_id))
    return any(rules.max_removal < brake.OFF for rules in everyone)


def _judged(ledger: Ledger, server_id: int, suspects: list[Suspect]) -> Iterator[Visit]:
    ledger.load(suspect.visit.url_id for suspect in suspects)
    found = notices.find(
        (suspect.rewrite for suspect in suspects),
        held=list(map(Gist.parse, stored.held_on(ledger.tx, server_id))),
        accepted=list(map(Gist.parse, stored.accepted_on(ledger.tx, server_id))),
    )
    for visit, body, _ in suspects:
        gist = found.get(visit.url_id)
        # The not-found page is no notice. It still gives away one that the home page shows.
        if gist and not soft404s.is_answer(ledger, visit.url_id, body):
            yield replace(visit, result=Notice(body, str(gist)))
        else:
            yield visit
