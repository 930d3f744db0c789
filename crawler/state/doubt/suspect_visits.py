"""Judging visits against what is stored, before they are recorded.

A notice, or the redirect of a whole site, shows only in the company of other pages. So a visit that
could be part of one waits until the run has finished with its site. Its page stays due meanwhile,
and a killed run loses nothing but the request.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

from crawler.policy import decide, doubt, notice_pages
from crawler.policy.doubt import DoubtKind, Stored
from crawler.policy.notice_pages import Gist, Rewrite
from crawler.policy.visit_results import Body, Doubted, Undecided, Visit
from crawler.state.home_scopes import Home
from crawler.state.page_ledger import Ledger
from crawler.state.removal import soft404s
from webbase import page_content
from webbase.page_content import Content
from webbase.pages import doubted_answers, members, pages, texts
from webbase.records import IN_DOUBT, Page, Reason

_MOST_FOR_A_SITE = 500
_MOST_IN_ALL = 5000
_WITNESSES = 10


class Suspect(NamedTuple):
    """A visit that is doubtful by itself, or may prove so in the company of others."""

    visit: Visit
    home: Home
    kind: DoubtKind | None
    rewrite: Rewrite | None = None

    @property
    def may_have_company_elsewhere(self) -> bool:
        return bool(self.home.rules.include) or self.visit.server_id != self.home.start.server_id


Waiting = Mapping[int, Suspect]
"""By URL id."""


def guardian(ledger: Ledger, url_id: int) -> Home | None:
    """The first of a page's home pages whose rules let its answers be doubted."""
    return next((home for _, home in ledger.keepers(url_id) if doubt.applies(home.rules)), None)


def front_page(ledger: Ledger, home: Home) -> Page | None:
    """The page that a visitor to the home page arrives at."""
    return next(reversed(pages.redirect_chain(ledger.tx, home.start.url_id)), None)


def _target_of(diverted: Visit) -> str:
    return doubt.temporary_target(diverted.result) or ""


class Sifter:
    """Turns the results of doubtful visits into `Doubted`, for one transaction of a run."""

    def __init__(self, ledger: Ledger, run_start: datetime) -> None:
        self._ledger, self._tx, self._run_start = ledger, ledger.tx, run_start
        self._front_page = cache(lambda home: front_page(ledger, home))
        self._notices_on = cache(
            lambda site: list(
                map(Gist.parse, doubted_answers.gists_on(self._tx, site, DoubtKind.NOTICE))
            )
        )

    def sift(
        self, visits: list[Visit], waiting: Waiting, finished: Collection[int], is_last: bool
    ) -> tuple[list[Visit], Waiting]:
        """The visits to record now, and those that go on waiting.

        The run is done with the `finished` servers. If it `is_last`, it has no others.
        """
        ready = {visit.url_id: visit for visit in visits}
        self._ledger.load(ready)
        fresh = {suspect.visit.url_id: suspect for suspect in self._suspects(visits)}
        sites: dict[int, list[Suspect]] = {}
        earlier = (suspect for url_id, suspect in waiting.items() if url_id not in ready)
        for suspect in (*earlier, *fresh.values()):
            sites.setdefault(suspect.home.start.server_id, []).append(suspect)
        left: dict[int, Suspect] = {}
        for site, own in sites.items():
            is_whole = site in finished and not any(s.may_have_company_elsewhere for s in own)
            if is_whole or is_last or len(own) > _MOST_FOR_A_SITE or len(waiting) > _MOST_IN_ALL:
                ready |= {visit.url_id: visit for visit in self._judged(site, own)}
            else:
                left |= {suspect.visit.url_id: suspect for suspect in own}
        undecided = [fresh[url_id] for url_id in left.keys() & fresh.keys()]
        ready |= {s.visit.url_id: replace(s.visit, result=Undecided()) for s in undecided}
        for suspect in undecided:
            if suspect.kind is DoubtKind.DIVERTED:
                self._call_witnesses(suspect, ready.keys())
        return list(ready.values()), left

    def _suspects(self, visits: list[Visit]) -> Iterator[Suspect]:
        ledger, cases = self._ledger, []
        for visit in visits:
            page = ledger.pages.get(visit.url_id)
            if page and doubt.is_news(page, visit) and (home := guardian(ledger, page.url_id)):
                # What a redirect has to lose is the page that it led to.
                chain = pages.redirect_chain(self._tx, page.url_id) if page.redirect_id else [page]
                target = doubt.temporary_target(visit.result)
                is_as_before = len(chain) > 1 and chain[1].url == target
                if not is_as_before:
                    cases.append((visit, home, chain[-1]))
        had_copy = {source.url_id for _, _, source in cases if source.text_hash}
        known = {text.url_id: text for text in texts.current(self._tx, had_copy)}
        for visit, home, source in cases:
            page, text = ledger.pages[visit.url_id], known.get(source.url_id)
            old, kind = page_content.unpack(text) if text else Content(), None
            if text:
                front = self._front_page(home)
                kind = doubt.judge(Stored(source, old, front and front.furniture), visit.result)
            elif not (home.start.doubted_404s or self._notices_on(home.start.server_id)):
                continue
            if kind is DoubtKind.DAMAGED and page.redirect_id:
                kind = DoubtKind.REPLACED  # The document itself is safe under its own URL.
            if kind is DoubtKind.DIVERTED and self._is_redirect(_target_of(visit)):
                continue
            rewrite = notice_pages.rewrite_of(page, old, visit.result)
            if kind or rewrite:
                yield Suspect(visit, home, kind, rewrite)

    def _is_redirect(self, url: str) -> bool:
        """Whether a URL is known to send its visitors on, as one does that hands out a cookie."""
        target = pages.find(self._tx, [url]).get(url)
        return target is not None and target.http_code in (301, 302, 303, 307, 308)

    def _call_witnesses(self, suspect: Suspect, visited: Collection[int]) -> None:
        """Make the home page and some others due, to learn whether the whole site is redirected."""
        called = [self._front_page(suspect.home)]
        if self._ledger.is_home(suspect.visit.url_id):
            called += members.kept_pages(self._tx, suspect.home.id, _WITNESSES)
        for page in self._ledger.existing({page.url_id for page in called if page} - {*visited}):
            if page.is_document and page.checked_at and page.checked_at < self._run_start:
                self._ledger.put(decide.due_now(page, self._tx.now))

    def _judged(self, site: int, suspects: list[Suspect]) -> Iterator[Visit]:
        ledger, tx = self._ledger, self._tx
        present = {
            page.url_id: page for page in ledger.existing([s.visit.url_id for s in suspects])
        }
        # Another run may have visited a page since we gave its server back.
        suspects = [
            each
            for each in suspects
            if (page := present.get(each.visit.url_id))
            and (page.checked_at or each.visit.at) <= each.visit.at
        ]
        accepted = list(map(Gist.parse, doubted_answers.accepted_on(tx, site)))
        rewrites = [suspect.rewrite for suspect in suspects if suspect.rewrite]
        approved = {each.url_id for each in rewrites if each.after.first_like(accepted)}
        found = notice_pages.find(rewrites, held=self._notices_on(site), accepted=accepted)
        diversions = self._diversions(site, suspects)
        earlier = doubted_answers.load(
            tx, [key for key, page in present.items() if page.marks & IN_DOUBT]
        )
        for visit, _, kind, _ in suspects:
            page, result, may_stand = present[visit.url_id], visit.result, True
            if kind is DoubtKind.DIVERTED:
                kind = kind if doubt.place_of(_target_of(visit)) in diversions else None
            elif isinstance(result, Body) and soft404s.is_answer(ledger, page.url_id, result):
                kind = None
            elif page.url_id in approved:
                kind = None if kind is DoubtKind.REPLACED else kind
            elif page.url_id in found:
                kind = DoubtKind.NOTICE
            elif isinstance(result, Body) and soft404s.is_doubted(ledger, page.url_id, result):
                # It is settled together with the not-found page that it shows.
                kind, may_stand = kind or DoubtKind.REPLACED, False
            if kind is None:
                yield visit
                continue
            row = doubt.record_of(page, site, kind, result, found.get(page.url_id))
            is_same = page.reason in (Reason.UNCONFIRMED, Reason.NOTICE) and doubt.is_same(
                earlier.get(page.url_id), row
            )
            since = page.doubted_at if is_same and page.doubted_at else visit.at
            is_taken = may_stand and kind.ends_by_itself and doubt.has_stood(since, visit.at)
            yield visit if is_taken else replace(visit, result=Doubted(result, row, since))

    def _diversions(self, site: int, suspects: list[Suspect]) -> set[str]:
        """The places to which most of a site is redirected, with its home page."""
        groups: dict[tuple[int, str], list[int]] = {}
        for visit, home, kind, _ in suspects:
            if kind is DoubtKind.DIVERTED:
                place = doubt.place_of(_target_of(visit))
                groups.setdefault((home.id, place), []).append(visit.url_id)
        places = (
            set(doubted_answers.gists_on(self._tx, site, DoubtKind.DIVERTED)) if groups else set()
        )
        for (start_id, place), url_ids in groups.items():
            if any(map(self._ledger.is_home, url_ids)):
                asked = members.count_documents(self._tx, start_id, self._run_start)
                is_most = 2 * len(url_ids) > asked and members.has_more_than(self._tx, start_id, 1)
                places = places | {place} if is_most else places - {place}
        return places
