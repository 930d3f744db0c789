"""The lists of a site survey, for the home pages of a base."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from crawler.extract.detect.mime_types import GOPHER_MENU, HTML
from webbase import urls
from webbase.base import Base
from webbase.db.transaction import Tx, chunks
from webbase.records import LinkKind, Start, Status
from webbase.registry import starts
from webbase.registry.starts import Selection
from webbase.reports import survey_lists
from webbase.reports.survey_lists import LastAnswer

_FAILED = (Status.NOT_FOUND, Status.DENIED, Status.TIMEOUT)
_REFERRERS_SHOWN = 3


@dataclass
class Inventory:
    """The URLs, errors, forms and outside links of one home page."""

    url: str
    parsed_page_count: int = 0
    track: dict[str, int | str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    server_tags: dict[str, int] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)
    """Names alone: a base holds no values."""
    forms: dict[str, int] = field(default_factory=dict)
    offsites: dict[str, int] = field(default_factory=dict)
    non_http: dict[str, int] = field(default_factory=dict)
    referrers: dict[str, list[str]] = field(default_factory=dict)


def inventories(base: Base, selection: Selection = None) -> Iterator[Inventory]:
    for ids in chunks(base.db.read(starts.ids, selection)):
        for _, start in sorted(base.db.read(starts.load, ids).items()):
            yield base.db.read(_inventory, start)


def _inventory(tx: Tx, start: Start) -> Inventory:
    pages: list[LastAnswer] = []
    while batch := survey_lists.entries(tx, start.id, pages[-1].url_id if pages else 0):
        pages += batch
    pages.sort(key=lambda page: page.url)
    found = Inventory(
        start.url, cookies=survey_lists.cookies(tx, {page.server_id for page in pages})
    )
    for page in pages:
        if page.http_code or page.status != Status.TIMEOUT:
            found.track[page.url] = page.http_code or "?"
        if page.status in _FAILED:
            facts = (page.status, page.http_code, page.reason, page.detail)
            found.errors[page.url] = ", ".join(str(fact) for fact in facts if fact)
        found.parsed_page_count += page.is_document and page.content_type in (*HTML, GOPHER_MENU)
    found.server_tags = dict(Counter(p.banner for p in pages if p.banner and p.http_code))
    _add_links(tx, found, pages)
    return found


def _add_links(tx: Tx, found: Inventory, pages: list[LastAnswer]) -> None:
    servers = {urls.server(page.url) for page in pages}
    counts: dict[str, Counter[str]] = {n: Counter() for n in ("forms", "offsites", "non_http")}
    for batch in chunks(pages):
        names = {page.url_id: page.url for page in batch}
        sorted_out = {
            (names[source], target, _list_for(names[source], target, kind, servers))
            for source, target, kind in survey_lists.links(tx, names)
        }
        for source, target, name in sorted(sorted_out):
            if name in counts:
                counts[name][target] += 1
                continue
            found.referrers.setdefault(target, []).append(source)
            if target not in found.errors:
                found.track.setdefault(target, "?")
    found.forms, found.offsites, found.non_http = (dict(sorted(c.items())) for c in counts.values())


def _list_for(source: str, target: str, kind: int, servers: Collection[str]) -> str:
    is_gopher = target.startswith("gopher://")
    # A menu stores as a form whatever must not be requested, but only a search item is one.
    is_search = is_gopher and urls.split(target)[2].startswith("/7")
    if kind == LinkKind.FORM and (is_search or not source.startswith("gopher:")):
        return "forms"
    if urls.is_fetchable(target) and urls.server(target) in servers:
        return "referrers"
    is_foreign = is_gopher and not source.startswith("gopher:")
    return "offsites" if urls.is_fetchable(target) and not is_foreign else "non_http"


def lines(found: Inventory) -> Iterator[str]:
    yield found.url
    yield f"  parsed pages: {found.parsed_page_count:,}"
    yield from _counted("servers", found.server_tags)
    yield f"  cookies: {', '.join(found.cookies) or 'none'}"
    yield from _counted("forms", found.forms)
    yield from _counted("off-site links", found.offsites)
    yield from _counted("other schemes", found.non_http)
    yield f"  errors: {len(found.errors):,}"
    for url, cause in found.errors.items():
        yield f"    {url} ({cause})"
        sources = found.referrers.get(url, [])
        yield from (f"      linked from {source}" for source in sources[:_REFERRERS_SHOWN])
        if len(sources) > _REFERRERS_SHOWN:
            yield f"      and from {len(sources) - _REFERRERS_SHOWN:,} more"
    yield f"  URLs: {len(found.track):,}"
    yield from (f"    {code:>5}  {url}" for url, code in sorted(found.track.items()))


def _counted(title: str, counts: Mapping[str, int]) -> Iterator[str]:
    yield f"  {title}: {len(counts):,}"
    yield from (f"    {count:5,}  {name}" for name, count in counts.items())
