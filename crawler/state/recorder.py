"""Writing down what visits brought, a batch in one transaction."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from crawler.extract import ages
from crawler.fetch.messages import Failed, Refused
from crawler.policy import decide
from crawler.policy.attention import Findings, reader_failed
from crawler.policy.options.stored_options import shared
from crawler.policy.visit_results import (
    Banned,
    Body,
    Doubted,
    Gone,
    Reading,
    Redirect,
    Rendered,
    Unchanged,
    Undecided,
    Visit,
    reading_of,
)
from crawler.state.home_scopes import Home
from crawler.state.links import admission
from crawler.state.page_ledger import Ledger, Links
from crawler.state.removal import removals, soft404s
from crawler.state.sitemaps import sitemaps
from webbase import page_content, urls
from webbase.pages import doubted_answers, render_inputs, takedowns, texts
from webbase.records import HEALTHY, IN_DOUBT, LinkKind, Member, Page, Reason, Status, Text
from webbase.registry import runs, servers

log = logging.getLogger("webbase.crawl")


@dataclass
class Recorded:
    """What the loop must know of a batch once it is written."""

    counts: Counter[str] = field(default_factory=Counter)
    findings: Findings = field(default_factory=Findings)
    rerouted: set[int] = field(default_factory=set)
    """The home pages whose redirects changed, so that they must be walked before anything else."""
    woken: set[int] = field(default_factory=set)
    progressed: bool = False


class Recorder:
    """Turns visits into pages, texts and links. The ledger derives the rest."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._tx = ledger, ledger.tx
        self._ids: dict[str, int] = {}
        self._texts: list[Text] = []
        self._links: dict[int, Links] = {}

    def visits(self, visits: list[Visit], run_start: datetime, run_id: int | None) -> Recorded:
        ledger, recorded = self._ledger, Recorded()
        ledger.load({key for visit in visits for key in (visit.url_id, visit.again) if key})
        visits = self._compared([visit for visit in map(self._screen, visits) if visit])
        readings = {v.url_id: reading for v in visits if (reading := reading_of(v.result))}
        self._prepare(readings, [v.result.target for v in visits if isinstance(v.result, Redirect)])
        sitemaps.date_new_pages(ledger, [visit.url_id for visit in visits])
        for visit in visits:
            old, claims = ledger.pages[visit.url_id], ledger.claims(visit.url_id)
            rules = shared([home.rules for _, home in ledger.keepers(visit.url_id) or claims[:1]])
            page = self._keep_reads(decide.decide(old, visit, rules, run_start, self._ids), visit)
            page = self._note_privacy(page, visit)
            self._apply(old, page, reading_of(visit.result))
            if isinstance(visit.result, Doubted):
                self._keep_doubt(page, visit.result)
            if isinstance(visit.result, Banned):
                self._ban(page)
            elif isinstance(visit.result, Undecided):
                continue
            else:
                _count(recorded, old, page, visit, [home.id for _, home in claims])
            tried = {member.start_id for member, _ in claims if member.is_home}
            recorded.findings.tried |= tried
            if page.redirect_id != old.redirect_id:
                recorded.rerouted |= tried
                self._retry_target(old, page, run_start)
            if visit.again and (again := ledger.pages.get(visit.again)):
                ledger.put(decide.due_now(again, self._tx.now)._replace(checked_at=None))
        self._finish()
        servers.note_cookies(self._tx, {(v.server_id, n) for v in visits for n in v.cookie_names})
        if run_id is not None:
            runs.count(self._tx, run_id, recorded.counts)
        recorded.woken = sitemaps.make_due(self._tx, recorded.findings.tried, run_start)
        return recorded

    def rereadings(self, readings: Mapping[int, Reading]) -> None:
        """Take in cached bodies that were read again, unless they have been replaced since."""
        ledger = self._ledger
        current = {}
        for page in ledger.existing(readings):
            reading = readings[page.url_id]
            if page.is_document and reading.is_of(page) and self._fits(reading):
                current[page.url_id] = reading
        self._prepare(current, [])
        for url_id, reading in current.items():
            old = ledger.pages[url_id]
            if self._is_banned(old, reading):
                removals.remove(ledger, decide.with_banned_text(old))
            else:
                self._apply(old, decide.read(old, reading, self._tx.now, self._ids), reading)
        self._finish()

    def _fits(self, reading: Reading) -> bool:
        """Whether the database takes a text this long. SQL spells each byte with two."""
        size = sum(len(part or b"") for part in reading.content)
        return 2 * size + 8192 < self._ledger.base.db.max_packet

    def _screen(self, visit: Visit) -> Visit | None:
        """The visit as it counts now, or None if the page has left while it was under way."""
        ledger, result = self._ledger, visit.result
        page, reading = ledger.pages.get(visit.url_id), reading_of(result)
        claims = ledger.claims(visit.url_id)
        keepers = [(member, home) for member, home in claims if member.keeps]
        if page is None or not (keepers or (claims and isinstance(result, Banned | Failed))):
            self._abandon(visit)
            return None
        if isinstance(result, Body) and reading is None and not page.is_document:
            return replace(visit, result=Failed("overtaken", "its copy was removed meanwhile"))
        if reading and not self._fits(reading):
            self._abandon(visit)
            detail = "its text is larger than the database's max_allowed_packet"
            return replace(visit, result=Failed("too_big_for_database", detail))
        if isinstance(result, Body) and soft404s.is_answer(ledger, page.url_id, result):
            self._abandon(visit)
            return replace(visit, result=Gone(result.code, Reason.SOFT_404))
        answer = result.answer if isinstance(result, Doubted) else result
        if isinstance(answer, Body | Unchanged) and self._is_banned(page, answer.reading):
            files = replace(visit, result=answer).cache_files() - {page.cache_file, page.built_file}
            for name in files - render_inputs.used_files(self._tx, files):
                ledger.discard(page.url_id, name)
            rendered = visit.rendered and visit.rendered._replace(reads=())
            return replace(visit, result=Refused(Reason.TAKEDOWN, answer.code), rendered=rendered)
        return visit

    def _compared(self, visits: list[Visit]) -> list[Visit]:
        """Note it in a visit if only ages, clocks and counters differ from the last version."""
        readings = ((self._ledger.pages[each.url_id], reading_of(each.result)) for each in visits)
        differing = {
            page.url_id: page.version
            for page, reading in readings
            if reading and page.text_hash not in (None, reading.text_hash)
        }
        known = {text.url_id: text for text in texts.versions(self._tx, differing)}
        return [self._compare(visit, known.get(visit.url_id)) for visit in visits]

    def _compare(self, visit: Visit, last: Text | None) -> Visit:
        page, body = self._ledger.pages[visit.url_id], visit.result
        if not (last and isinstance(body, Body) and (reading := body.reading)):
            return visit
        loaded = (page.loaded_at, visit.at) if page.loaded_at else None
        if not ages.is_only_older(
            page_content.unpack(last), page_content.unpack(reading.content), loaded
        ):
            return visit
        return replace(visit, result=replace(body, reading=reading._replace(is_only_older=True)))

    @cached_property
    def _banned_texts(self) -> Collection[bytes | None]:
        return takedowns.banned_texts(self._tx)

    def _is_banned(self, page: Page, reading: Reading | None) -> bool:
        """Whether a page that was taken down has come back under this URL."""
        if reading is None:
            return False
        # With a parameter added it may have a slightly different text, but names its plain URL.
        if (
            reading.canonical
            and urls.place(page.url).partition("?")[0] == urls.place(reading.canonical)
            and self._ledger.homes.is_taken_down(self._tx, reading.canonical)
        ):
            return True
        if not self._banned_texts:
            return False
        said = page_content.unpack(reading.content)
        return takedowns.fingerprint(said.title, said.text) in self._banned_texts

    def _abandon(self, visit: Visit) -> None:
        """Delete the files of a visit that will not be stored."""
        if reading := reading_of(visit.result):
            self._discard_unused(visit.url_id, reading)

    def _discard_unused(self, url_id: int, reading: Reading) -> None:
        page = self._ledger.pages.get(url_id)
        used = (page.cache_file, page.built_file) if page else ()
        for name in (reading.cache_file, reading.built_file):
            if name and name not in used:
                self._ledger.discard(url_id, name)

    def _note_privacy(self, page: Page, visit: Visit) -> Page:
        """Mark a page private if credentials were sent. Only a body got without them lifts that."""
        if not visit.requested:
            return page
        if self._ledger.homes.context.config.has_credentials(page.url):
            return page._replace(private=True)
        return page._replace(private=False) if isinstance(visit.result, Body) else page

    def _keep_reads(self, page: Page, visit: Visit) -> Page:
        """Store what a rendered page read. After a failure, the reads of its stored text stand."""
        is_definite = isinstance(visit.result, Body | Unchanged | Redirect | Gone | Refused)
        if not is_definite or not (visit.rendered or page.render):
            return page
        rendered = visit.rendered or Rendered(None)
        self._ledger.reads[page.url_id] = rendered.reads
        return page._replace(render=rendered.mode)

    def _prepare(self, readings: Mapping[int, Reading], targets: list[str]) -> None:
        ledger, named = self._ledger, set(targets)
        for url_id, reading in readings.items():
            named.update(filter(None, (reading.canonical, reading.refresh_to)))
            if reading.links_hash != ledger.pages[url_id].links_hash:
                named.update(url for url, _ in reading.links)
        self._ids = ledger.homes.url_ids.assign(self._tx, named)
        # A page that was forgotten may have left versions behind, which are kept as evidence.
        first = [url_id for url_id in readings if not ledger.pages[url_id].version]
        for url_id, version in texts.last_numbers(self._tx, first).items():
            ledger.put(ledger.pages[url_id]._replace(version=version))

    def _apply(self, old: Page, page: Page, reading: Reading | None) -> None:
        ledger, url_id = self._ledger, page.url_id
        ledger.put(page)
        if reading:
            self._discard_unused(url_id, reading)
        if reading and page.version != old.version:
            keep = any(home.rules.keep_versions for _, home in ledger.keepers(url_id))
            at = page.changed_at if page.changed_at != old.changed_at else None
            self._texts.append(
                Text(
                    url_id=url_id,
                    version=page.version,
                    at=at or self._tx.now,
                    content_type=page.content_type or "",
                    cache_file=reading.cache_file if keep else None,
                    **reading.content._asdict(),
                )
            )
        elif reading and page.details_hash != old.details_hash:
            texts.revise(self._tx, url_id, page.version, page.content_type or "", reading.content)
        if page.links_hash != old.links_hash:
            if page.redirect_id:
                self._links[url_id] = {(page.redirect_id, LinkKind.REDIRECT.value)}
            else:
                found = reading.links if reading and page.links_hash else ()
                self._links[url_id] = {(self._ids[url], kind) for url, kind in found}

    def _keep_doubt(self, page: Page, doubted: Doubted) -> None:
        self._ledger.drop_doubt(page)
        if page.marks & IN_DOUBT:
            doubted_answers.save(self._tx, doubted.kept)
        elif reading := reading_of(doubted.answer):
            # The page has been given up.
            self._discard_unused(page.url_id, reading)

    def _ban(self, page: Page) -> None:
        ledger = self._ledger
        for member, home in ledger.keepers(page.url_id):
            refusal = ledger.homes.refusal(self._tx, home, page.url, member.level, member.hops)
            if refusal and refusal.reason == Reason.ROBOTS:
                ledger.place([member._replace(reason=Reason.ROBOTS, deferred=None)], {})
                ledger.dirty.add(home.id)

    def _retry_target(self, old: Page, page: Page, run_start: datetime) -> None:
        """Make a known redirect due if a page now leads into it, since it may set a cookie."""
        if old.is_document and page.redirect_id:
            self._ledger.load([page.redirect_id])
            target = self._ledger.pages.get(page.redirect_id)
            is_known = target and target.redirect_id and target.due_at
            if is_known and target and target.checked_at and target.checked_at < run_start:
                self._ledger.put(decide.due_now(target, self._tx.now))

    def _finish(self) -> None:
        ledger = self._ledger
        texts.add(self._tx, self._texts)
        ledger.relink(self._links)
        offers: dict[Home, list[Member | None]] = {}
        offered: dict[tuple[int, int, int], set[tuple[int, int]]] = {}
        for url_id, found in self._links.items():
            page = ledger.pages[url_id]
            for member, home in ledger.keepers(url_id) if ledger.follows(page) else ():
                # The walk hands out limited places, and follows the home page's own redirects.
                rerouted = member.is_home and page.redirect_id
                if home.rules.depth < 0 and member.reason is None and not rerouted:
                    own = offers.setdefault(home, [])
                    # Most links of a batch lead to the same few pages.
                    seen = offered.setdefault((home.id, member.level, member.hops), set())
                    fresh = set(found) - seen
                    seen |= fresh
                    own += (admission.offer(home, member, *link) for link in fresh)
        names = {url_id: url for url, url_id in self._ids.items()}
        for home, own in offers.items():
            admission.spread(ledger, home, admission.nearest(own), names)


def _count(recorded: Recorded, old: Page, page: Page, visit: Visit, start_ids: list[int]) -> None:
    log.debug("%s is %s%s", page.url, page.status, f" ({page.reason})" if page.reason else "")
    recorded.findings.visits.update(start_ids)
    if visit.requested:
        recorded.counts.update(["requests", page.status])
    if visit.rendered and visit.rendered.was_built:
        recorded.counts["rendered"] += 1
    if page.reason == Reason.READER:
        recorded.findings.note(reader_failed(page.url, page.detail or ""))
    elif old.status in HEALTHY and not page.marks & IN_DOUBT:
        recorded.findings.were_well.update(start_ids)
        if page.status == Status.TIMEOUT:
            recorded.findings.now_failing.update(start_ids)
