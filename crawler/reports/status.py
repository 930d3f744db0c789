"""The state of a base and of each home page."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from crawler.policy.options.names_in_advice import advised
from crawler.policy.timing.revisit import freshness
from crawler.reports.advice import advice_for, lessons_in_words
from crawler.reports.safe_output import counted
from crawler.settings.options import as_typed
from crawler.state.home_scopes import Context, Homes
from webbase.base import Base
from webbase.db.transaction import Tx
from webbase.maintenance import clock_skew
from webbase.pages import pages
from webbase.records import HEALTHY, Page, Start, Status
from webbase.registry import indexes, starts
from webbase.registry.starts import Selection
from webbase.reports import stats

_SAMPLE = 5000
WHOOSH_GETS_SLOW = 50_000


@dataclass
class LeftOut:
    """Files of one type that were not taken, or of which nothing could be read."""

    content_type: str | None
    reason: str
    pages: int


@dataclass
class HomeStatus:
    """What `-status` reports of one home page."""

    id: int
    url: str
    base: str
    status: str
    tag: str | None
    """The first of `tags`."""
    tags: list[str]
    options: dict[str, Any]
    sites_file: str | None
    """The sites file that lists it, and so decides its options."""
    crawled_at: datetime | None
    """When its last pass was completed."""
    failing: bool
    stopped_by_depth: bool
    counts: dict[str, int] = field(default_factory=dict)
    in_index: int = 0
    due: int = 0
    held: int = 0
    next_due_at: datetime | None = None
    freshness: float | None = None
    """The estimated share of its copies that are still current."""
    left_out: list[LeftOut] = field(default_factory=list)
    pdfs_for_ocr: int = 0
    pages_for_ocr: int = 0
    """The pages of its PDFs that have no text, and that `-ocr` would read."""
    learnt: list[str] = field(default_factory=list)
    """What its pages have taught, in sentences."""
    advice: list[str] = field(default_factory=list)


@dataclass
class BaseStatus:
    """What `-status` reports of a base, its index and its hooks."""

    database: str
    directory: str
    cache: str | None
    index: str
    index_lags: bool
    rebuilding: bool
    hooks: list[str]
    home_pages: list[HomeStatus]
    advice: list[str]
    lagging_hooks: list[str] = field(default_factory=list)

    def overdue(self, max_age: float, now: datetime) -> list[HomeStatus]:
        """The home pages whose last pass is too old, or lies in the future and so has no age."""
        earliest, latest = now - timedelta(days=max_age), now + clock_skew.TOLERANCE
        return [
            home
            for home in self.home_pages
            if not home.crawled_at or not earliest <= home.crawled_at <= latest
        ]


def status(
    base: Base, selection: Selection, context: Context, program: str = "crawler"
) -> BaseStatus:
    """`program` is how the commands that it advises begin."""

    def read(tx: Tx) -> BaseStatus:
        rows, homes = indexes.everyone(tx), _homes(tx)
        index = next((row.name for row in rows if row.kind == "engine"), "none")
        advice = []
        if index == "whoosh" and sum(home.in_index for home in homes) > WHOOSH_GETS_SLOW:
            advice.append(
                f"Whoosh is slow at this size: consider {program} -rebuild -index tantivy"
            )
        chosen = [home for home in homes if selection is None or home.id in selection]
        hooks = [row for row in rows if row.kind in ("hook", "object")]
        _advise(tx, chosen, context)
        return BaseStatus(
            database=str(base.address),
            directory=str(base.named_directory),
            cache=base.cache_url,
            index=index,
            index_lags=indexes.lags(tx),
            rebuilding=any(row.kind == "building" for row in rows),
            hooks=[row.name for row in hooks],
            lagging_hooks=[
                row.name
                for row in hooks
                if indexes.has_entries_after(tx, row.synced_revision)
                or indexes.refusals_of(tx, row.id)
            ],
            home_pages=chosen,
            advice=advice,
        )

    return base.db.read(read)


def _homes(tx: Tx) -> list[HomeStatus]:
    everyone = starts.everyone(tx)
    own_pages = pages.load(tx, [start.url_id for start in everyone])
    homes = {start.id: _home(start, own_pages.get(start.url_id)) for start in everyone}
    for row in stats.by_status(tx):
        if home := homes.get(row.start_id):
            home.counts[row.status] = row.pages
            home.in_index += row.indexed
            home.due += row.due
            home.held += row.held
            home.next_due_at = min(filter(None, (home.next_due_at, row.next_due)), default=None)
    for row in sorted(stats.left_out(tx), key=lambda row: (-row.pages, row.content_type or "")):
        if home := homes.get(row.start_id):
            home.left_out.append(LeftOut(row.content_type, row.reason, row.pages))
    for row in stats.unread_scans(tx):
        if home := homes.get(row.start_id):
            home.pdfs_for_ocr, home.pages_for_ocr = row.files, int(row.pages)
    _estimate_freshness(tx, homes)
    return list(homes.values())


def _home(start: Start, page: Page | None) -> HomeStatus:
    # The stored verdict is as old as the last run that ended, and the page may have answered since.
    failing = start.failing
    if page and page.status in HEALTHY:
        failing = False
    elif page and page.status in (Status.TIMEOUT, Status.NOT_FOUND, Status.DENIED):
        failing = True
    return HomeStatus(
        id=start.id,
        url=start.url,
        base=start.base,
        status=start.status,
        tag=start.tag,
        tags=start.tags,
        options=json.loads(start.options),
        sites_file=start.sites_file,
        crawled_at=start.crawled_at,
        failing=failing,
        stopped_by_depth=start.full and start.depth > 0,
    )


def _estimate_freshness(tx: Tx, homes: dict[int, HomeStatus]) -> None:
    sizes = {key: sum(home.counts.values()) for key, home in homes.items()}
    one_in = {key: size // _SAMPLE | 1 for key, size in sizes.items() if size > 2 * _SAMPLE}
    chances: dict[int, list[float]] = {}
    for copy in stats.copies(tx, one_in):
        age = max(0, (tx.now - copy.confirmed_at) / timedelta(days=1))
        # Nobody can vouch for the copy of a page that is gone or failing.
        chance = freshness(copy.history, age) if copy.status in HEALTHY else 0
        chances.setdefault(copy.start_id, []).append(chance)
    for key in chances.keys() & homes.keys():
        homes[key].freshness = round(sum(chances[key]) / len(chances[key]), 4)


def _advise(tx: Tx, homes: list[HomeStatus], context: Context) -> None:
    # A base may watch thousands of single pages, which need no query.
    default_depth = context.config.defaults.get("depth", 0)
    sites = {home.id: home for home in homes if home.options.get("depth", default_depth) != 0}
    gate = Homes(context)
    for home in gate.load(tx, sites).values():
        sites[home.id].learnt += home.layout.in_words()
        sites[home.id].learnt += lessons_in_words(home.lessons)
        sites[home.id].advice += advice_for(tx, gate, home)


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else "never"


def as_option(name: str, value: object) -> str:
    """An option as one would type it."""
    if isinstance(value, list | tuple):
        return " ".join(as_option(name, each) for each in value)
    if value is True:
        return f"-{name}"
    text = str(as_typed(name, value))
    # Apart from a number, a value that starts with a dash would be taken for an option.
    joint = "=" if text.startswith("-") and not isinstance(value, int | float) else " "
    return f"-{name}{joint}{shlex.quote(text)}"


def lines(report: BaseStatus) -> Iterator[str]:
    yield f"base: {report.database}"
    yield f"data directory: {report.directory}"
    if report.cache:
        yield f"cache: {report.cache}"
    index = report.index
    if report.index_lags:
        index += " (behind the base; the next run or -rehook catches up)"
    if report.rebuilding:
        index += " (a rebuild is unfinished; see -rebuild_resume)"
    yield f"index: {index}"
    if report.hooks:
        yield f"hooks: {', '.join(report.hooks)}"
    if report.lagging_hooks:
        yield f"hooks behind the base: {', '.join(report.lagging_hooks)}"
    yield from report.advice
    for home in report.home_pages:
        yield ""
        yield from _home_lines(home)


def _home_lines(home: HomeStatus) -> Iterator[str]:
    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(home.counts.items()))
    stored = " ".join(as_option(name, value) for name, value in home.options.items())
    yield f"{home.url} ({home.status}{', failing' if home.failing else ''})"
    yield f"  base URL   {home.base}"
    yield f"  options    {stored or 'none stored'}"
    yield f"  pages      {counts}; {home.in_index:,} in the index"
    upcoming = f"; the next at {when(home.next_due_at)}" if home.next_due_at else ""
    yield f"  due        {home.due:,}{'' if home.due else upcoming}"
    yield f"  held       {home.held:,}{'; -approve -dry_run lists them' if home.held else ''}"
    if home.left_out:
        yield f"  left out   {_left_out(home.left_out)}"
    if home.pdfs_for_ocr:
        pages, files = counted(home.pages_for_ocr, "page"), counted(home.pdfs_for_ocr, "PDF")
        remedy = advised(home.sites_file, "ocr", "LANGUAGES")
        yield f"  scans      {pages} without text in {files}, which {remedy} would read"
    if home.freshness is not None:
        # One failing page among many must not be rounded away.
        is_doubtful = home.held or Status.TIMEOUT in home.counts
        share = min(home.freshness, 0.99) if is_doubtful else home.freshness
        yield f"  freshness  {share:.0%} (estimated)"
    yield from (f"  learnt     {lesson}" for lesson in home.learnt)
    yield f"  last pass  {when(home.crawled_at)}"
    if home.stopped_by_depth:
        yield f"  -depth stopped the crawl, and {advised(home.sites_file, 'depth', -1)} takes all"
    yield from (f"  {advice}" for advice in home.advice)


def _left_out(kinds: list[LeftOut]) -> str:
    causes = {"type": "not in -accept", "size": "over -size_limit"}
    return ", ".join(
        f"{kind.pages:,} {kind.content_type or 'of no type'}"
        f" ({causes.get(kind.reason, kind.reason)})"
        for kind in kinds
    )
