"""The end of a run: complete the passes that are done, and deal with what is to leave."""

from collections.abc import Collection
from datetime import datetime

from crawler.policy.attention import Cause, Findings
from crawler.state import home_health
from crawler.state.links.reachability import walk_dirty
from crawler.state.page_ledger import Ledger
from crawler.state.removal import nothing_indexed
from crawler.state.session import Session
from webbase.db.transaction import Tx, chunks
from webbase.pages import frontier, members
from webbase.registry import starts
from webbase.registry.starts import Selection


def complete_passes(session: Session, selection: Selection, by: datetime, trust: bool) -> None:
    """Close the passes that have nothing left to request, and pause the others.

    With `trust` the run has done all that it had to, whatever the stored due dates say.
    """
    woken = walk_dirty(session, session.db.read(starts.dirty, selection))

    def close(tx: Tx) -> None:
        unfinished = () if trust and not woken else frontier.unfinished(tx)
        starts.close_passes(tx, selection, unfinished, by)
        starts.pause_passes(tx, selection)

    session.db.write(close)


def apply_deferred(session: Session, selection: Selection) -> None:
    """Exclude the orphans, and what `-level` and `-depth` cut, of home pages with no open pass."""

    def step(ledger: Ledger, start_id: int) -> bool:
        start = starts.load(ledger.tx, [start_id]).get(start_id)
        if start is None or start.status == "exploring" or start.dirty:
            return False
        batch = members.deferred(ledger.tx, start_id)
        ledger.place([member._replace(deferred=None) for member in batch], {})
        return bool(batch)

    for start_id in session.db.read(members.starts_with_deferred):
        while (selection is None or start_id in selection) and session.change(step, start_id):
            pass


def failing_homes(session: Session, tried: Collection[int]) -> list[Cause]:
    """A cause for each home page that cannot be loaded, or gave a whole pass nothing to index."""

    def check(tx: Tx, ids: list[int]) -> list[Cause]:
        found, was = [], starts.load(tx, ids)
        flipped: dict[bool, list[int]] = {True: [], False: []}
        for _, home in sorted(session.homes.load(tx, ids).items()):
            failure = home_health.check(tx, session.homes, home).failure
            if bool(failure) != was[home.id].failing:
                flipped[bool(failure)].append(home.id)
            if failure:
                line = f"{home.start.url} could not be loaded: {failure}"
                is_news = home.rules.depth != 0 or not was[home.id].failing
                found.append(Cause("failing", home.id, line, is_news))
            elif was[home.id].status == "explored" and (why := nothing_indexed.lack(tx, home)):
                found.append(
                    Cause("unfit", home.id, f"{home.start.url} gave nothing to index: {why}")
                )
        for failing, changed in flipped.items():
            starts.update(tx, changed, failing=failing)
        return found

    return [cause for ids in chunks(sorted(tried), 200) for cause in session.db.write(check, ids)]


def outages(tx: Tx, findings: Findings) -> list[Cause]:
    """The home pages most of whose good pages have stopped answering."""
    return [
        Cause(
            "timeouts",
            start.id,
            f"{start.url}: {findings.now_failing[start.id]} of {findings.were_well[start.id]} pages"
            " that answered well last time now fail; they keep their text. Check the site, and see"
            " -sql \"SELECT url, reason, http_code FROM pages WHERE status = 'timeout'\"",
        )
        for _, start in sorted(starts.load(tx, findings.outages()).items())
    ]
