"""Why a URL is or is not in the index. It asks the same gate as the crawl."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from crawler.extract.detect import mime_types
from crawler.policy.options import values
from crawler.policy.options.names_in_advice import advised
from crawler.policy.reasons import describe, in_words
from crawler.policy.scope import Refusal
from crawler.reports.status import when
from crawler.state import home_health, url_lookup
from crawler.state.home_scopes import Home
from crawler.state.session import Session
from webbase import UsageError, urls
from webbase.db.transaction import Tx
from webbase.pages import links, members, page_events, pages, render_inputs, sitemaps
from webbase.records import HEALTHY, NOFOLLOW, LinkKind, Member, Page, Reason, Removal, Status

_MOST_SHOWN = 10
_MOST_SOURCES = 100


class BadAddress(UsageError):
    """What was to be explained is no URL."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}")
        self.problem = problem


@dataclass
class Verdict:
    """What one home page makes of the URL."""

    home_page: str
    reason: str | None
    rule: str
    path: list[str]
    """The links that lead from the home page to the URL."""


@dataclass
class FileRead:
    """A script or data file that a rendered page asked for."""

    url: str
    method: str
    answer: str
    """An HTTP code, `timeout`, or why it was not requested."""
    detail: str | None


@dataclass
class Explanation:
    """All that the base knows of why a URL is, or is not, in the index."""

    url: str
    status: str | None = None
    reason: str | None = None
    in_index: bool = False
    held: bool = False
    why: str = ""
    linked_from: list[str] = field(default_factory=list)
    """Up to 100 of the pages and sitemaps that name it."""
    linked_from_count: int = 0
    home_pages: list[Verdict] = field(default_factory=list)
    answers: list[tuple[datetime, str]] = field(default_factory=list)
    checked_at: datetime | None = None
    due_at: datetime | None = None
    duplicate_of: str | None = None
    redirects_to: str | None = None
    read: list[FileRead] = field(default_factory=list)
    """If it was rendered: its scripts and data."""
    moved_to: str | None = None
    learnt: list[str] = field(default_factory=list)
    """What its site has taught about reading it."""

    def __getitem__(self, name: str) -> object:
        return getattr(self, name)


def explain(session: Session, address: str, place: str = "-explain") -> Explanation:
    """`place` names the option or parameter that gave the address, in case that is no URL."""
    try:
        url = values.page_url(address)
    except ValueError as error:
        url = urls.normalize(address) or ""
        # A link to another scheme, or one that is too long, has an explanation too.
        has_scheme = url and not isinstance(error, values.MissingScheme)
        is_other = has_scheme and not urls.is_fetchable(url)
        if not is_other and len(url) <= urls.MAX_BYTES:
            raise BadAddress(place, str(error)) from None
    if urls.is_fetchable(url):
        url = session.db.read(url_lookup.likeliest, session.homes, url)
    return session.db.read(lambda tx: _Explainer(tx, session, url).explain())


class _Explainer:
    def __init__(self, tx: Tx, session: Session, url: str) -> None:
        self._tx, self._homes, self._url = tx, session.homes, url
        self._id = links.find(tx, [url]).get(url)

    def explain(self) -> Explanation:
        found = Explanation(self._url)
        if self._id:
            sources = links.sources(self._tx, self._id, _MOST_SOURCES)
            found.linked_from, found.linked_from_count = sources
        found.home_pages = self._verdicts()
        page = pages.find(self._tx, [self._url]).get(self._url)
        refused = next((v for v in found.home_pages if v.reason), None)
        if page is None:
            is_taken_down = self._homes.is_taken_down(self._tx, self._url)
            if found.home_pages and not is_taken_down:
                found.reason, found.why = found.home_pages[0].reason, found.home_pages[0].rule
            else:
                found.reason = str(Reason.TAKEDOWN if is_taken_down else Reason.SCOPE)
                found.why = in_words(found.reason)
            return found
        names = links.names(self._tx, filter(None, (page.duplicate_of, page.redirect_id)))
        found.status, found.reason = page.status, page.reason
        found.in_index, found.held = page.indexed_version is not None, page.removal == Removal.HELD
        found.checked_at, found.due_at = page.checked_at, page.due_at
        found.duplicate_of = names.get(page.duplicate_of or 0)
        found.redirects_to = names.get(page.redirect_id or 0)
        for at, _, word in (answer.partition(":") for answer in page.answers.split()):
            found.answers.append((datetime.fromtimestamp(int(at), UTC).replace(tzinfo=None), word))
        for each in render_inputs.of_page(self._tx, page.url_id)[1:]:
            found.read.append(FileRead(each.url, each.method, each.answer, each.detail))
        last = page_events.last_event(self._tx, page.url_id)
        has_moved = last and last.kind == "moved" and not found.in_index
        found.moved_to = last.reason if last and has_moved else None
        found.learnt = self._learnt(page)
        found.why = _why(page, found, refused)
        return found

    def _learnt(self, page: Page) -> list[str]:
        own = members.of_urls(self._tx, [page.url_id])[page.url_id].values()
        reader = min((each for each in own if each.keeps), key=Member.precedence, default=None)
        home = reader and self._homes.get(self._tx, reader.start_id)
        is_html = page.is_document and page.content_type in mime_types.HTML
        return list(home.layout.in_words()) if home and is_html else []

    def _verdicts(self) -> list[Verdict]:
        tx, own, offers = self._tx, {}, dict[int, tuple[Member, int | None]]()
        if self._id:
            own = members.of_urls(tx, [self._id])[self._id]
        sources = links.typical_sources(tx, self._id) if self._id else []
        reaching = members.of_urls(tx, [key for key, kind in sources if kind is not None])
        listing = sitemaps.readers(tx, [key for key, kind in sources if kind is None])
        for key, kind in sources:
            mapped = [Member(start_id, key, 1) for start_id in listing.get(key, ())]
            for source in mapped if kind is None else reaching[key].values():
                best = offers.get(source.start_id)
                if source.keeps and (best is None or _rank(source, kind) < _rank(*best)):
                    offers[source.start_id] = (source, kind)
        homes = list(self._homes.load(tx, sorted(own.keys() | offers.keys())[:100]).values())
        if not homes and urls.is_fetchable(self._url):
            homes = url_lookup.homes_on_server(tx, self._homes, self._url)
        homes.sort(key=lambda home: home.id)
        verdicts = [self._verdict(home, own.get(home.id), offers.get(home.id)) for home in homes]
        return sorted(verdicts, key=lambda v: (v.reason is not None, v.reason == Reason.SCOPE))

    def _verdict(
        self, home: Home, member: Member | None, offer: tuple[Member, int | None] | None
    ) -> Verdict:
        if member and member.reason is None:
            path = self._path(home, member.parent_id)
            return Verdict(home.start.url, None, f"it is admitted at level {member.level}", path)
        source, kind = offer or (None, None)
        level, hops = (member.level, member.hops) if member else (2, 0)
        if source and kind == LinkKind.REDIRECT:
            level, hops = source.level, source.hops + 1
        elif source:
            level, hops = source.level + 1, 0
        refusal = self._homes.refusal(
            self._tx, home, self._url, level, hops, source and source.url_id
        )
        refusal = refusal or self._unreached(home, member, source, kind)
        if refusal.reason == Reason.ORPHAN and source is None:
            end, failure = home_health.check(self._tx, self._homes, home)
            if failure:
                rule = f"its home page could not be loaded: {failure}"
                return Verdict(home.start.url, end.reason or end.status, rule, [])
        path = self._path(home, source.url_id) if source else []
        return Verdict(home.start.url, str(refusal.reason), refusal.rule, path)

    def _unreached(
        self, home: Home, member: Member | None, source: Member | None, kind: int | None
    ) -> Refusal:
        """Why a URL that the gate would admit is not a member."""
        depth, no_limit = home.rules.depth, advised(home.start.sites_file, "depth", -1)
        if source and (
            kind in (LinkKind.FORM, LinkKind.FEED)
            or (kind == LinkKind.EMBED and not home.rules.embeds)
        ):
            return Refusal(
                Reason.ORPHAN, "it is only embedded or a form's target, which is not followed"
            )
        if source and kind is not None and links.marks(self._tx, [source.url_id], NOFOLLOW):
            return Refusal(Reason.ORPHAN, "the page that links to it says nofollow")
        if depth == 0:
            return Refusal(Reason.DEPTH, f"-depth 0 follows no link; {no_limit} takes all")
        if depth > 0 and (source or (member and member.reason == Reason.DEPTH)):
            return Refusal(
                Reason.DEPTH, f"the {depth} places of -depth are taken; {no_limit} takes all"
            )
        if member and member.reason == Reason.LEVEL:
            return Refusal(Reason.LEVEL, f"it lies deeper than -level {home.rules.level}")
        if source:
            return Refusal(Reason.ORPHAN, "the rules have changed, and the next run will admit it")
        return Refusal(Reason.ORPHAN, "no page or sitemap that the home page reaches links to it")

    def _path(self, home: Home, parent_id: int | None) -> list[str]:
        ids: list[int] = []
        while parent_id and parent_id not in ids:
            ids.append(parent_id)
            member = members.of_start(self._tx, home.id, [parent_id]).get(parent_id)
            parent_id = member and member.parent_id
        names = links.names(self._tx, ids)
        return [*(names[key] for key in reversed(ids) if key in names), self._url]


def _rank(source: Member, kind: int | None) -> tuple[bool, int]:
    """Links that are followed come first, and then those that lead to the lowest level."""
    steps = 0 if kind == LinkKind.REDIRECT else 1
    return kind in (LinkKind.EMBED, LinkKind.FORM, LinkKind.FEED), source.level + steps


def _why(page: Page, found: Explanation, refused: Verdict | None) -> str:
    if page.is_ruled_out and page.status == Status.EXCLUDED:
        why = refused.rule if refused else page.detail or describe(page)
    elif page.status == Status.NEW:
        why = "it has not been requested yet"
    elif page.status == Status.REDIRECTED:
        why = f"it redirects to {found.redirects_to}"
    elif page.status not in HEALTHY:
        why = describe(page)
        if page.is_document and not page.is_orphan:
            why += "; its last copy stands"
    elif found.duplicate_of and page.reason != Reason.NOINDEX:
        why = f"it is a duplicate of {found.duplicate_of}"
    elif page.reason == Reason.NOINDEX or not found.in_index or page.removal:
        why = describe(page)
    else:
        why = "it has loaded" + (
            f", though not all was read ({page.reason})" if page.reason else ""
        )
    if found.moved_to and found.moved_to not in (found.redirects_to, found.duplicate_of):
        return f"it has moved to {found.moved_to}; {why}"
    if found.held:
        return f"{why}; the brake holds its removal until it returns or -approve is run"
    if page.removal and found.in_index:
        return f"{why}; it leaves or moves when a run has settled that"
    is_cut_off = all(verdict.reason for verdict in found.home_pages)
    if refused and is_cut_off and not page.is_ruled_out:
        return f"{why}; it leaves once a pass is complete, since {refused.rule}"
    return why


def lines(found: Explanation) -> Iterator[str]:
    yield f"{found.url} is {'in' if found.in_index else 'not in'} the index: {found.why}."
    reason = f" ({found.reason})" if found.reason else ""
    yield f"  status       {found.status or 'never admitted'}{reason}"
    for verdict in found.home_pages[:_MOST_SHOWN]:
        yield f"  home page    {verdict.home_page}: {verdict.rule}"
        if len(verdict.path) > 1:
            yield f"  path         {' -> '.join(verdict.path)}"
    for url in found.linked_from[:_MOST_SHOWN] or ["nothing"]:
        yield f"  linked from  {url}"
    if (more := found.linked_from_count - _MOST_SHOWN) > 0:
        yield f"               and {more:,} more, which the view links has"
    yield from (f"  learnt       {lesson}" for lesson in found.learnt)
    for file in found.read:
        method = "" if file.method == "GET" else f"{file.method} "
        detail = f" ({file.detail})" if file.detail else ""
        yield f"  read         {method}{file.url}: {file.answer}{detail}"
    for at, word in found.answers:
        yield f"  answered     {word} at {when(at)}"
    yield f"  next visit   {when(found.due_at) if found.due_at else 'none planned'}"
