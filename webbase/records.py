"""The rows that the rest of the project works with. Times are naive UTC.

The fields of a record are also the columns of its table in `db/schema.py`, so to change one takes
a migration. `Annotated[str, 16]` is stored as a string of at most 16 characters.
"""

import json
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from typing import Annotated, NamedTuple

Int16 = Annotated[int, "16 bits"]
Int32 = Annotated[int, "32 bits"]
Hash16 = Annotated[bytes, "16 bytes"]
ShortBytes = Annotated[bytes, "up to 255 bytes"]


def utcnow() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Status(StrEnum):
    """What a URL's last visit came to."""

    NEW = "new"
    LOADED = "loaded"
    NOT_MODIFIED = "not_modified"
    REDIRECTED = "redirected"
    NOT_FOUND = "not_found"
    DENIED = "denied"
    TIMEOUT = "timeout"
    EXCLUDED = "excluded"


HEALTHY = (Status.LOADED, Status.NOT_MODIFIED)
UNLOADED = (Status.REDIRECTED, Status.NOT_FOUND, Status.DENIED, Status.TIMEOUT)
"""The errors, and redirects. They outrank the reason `orphan`."""


class Reason(StrEnum):
    """Why a URL is not admitted, is not indexed, or has left. The values are stored.

    A page's `reason` may also be the cause of a failure, such as `dns`, or a reader's problem,
    such as `encrypted`. Those are only shown, and so are no members.
    """

    # The rules of its home pages keep it out.
    SCOPE = "scope"
    DISALLOW = "disallow"
    FILTER = "filter"
    TRAP = "trap"
    ACTION = "action"
    ROBOTS = "robots"
    TAKEDOWN = "takedown"
    LEVEL = "level"
    DEPTH = "depth"
    ORPHAN = "orphan"
    # It has answered, but with nothing to index.
    TYPE = "type"
    SIZE = "size"
    NOINDEX = "noindex"
    NO_TEXT = "no_text"
    DUPLICATE = "duplicate"
    SOFT_404 = "soft_404"
    # It is failing.
    UNCONFIRMED = "unconfirmed"
    NOTICE = "notice"
    CHALLENGE = "challenge"
    GIVEN_UP = "given_up"
    ROBOTS_UNREACHABLE = "robots_unreachable"
    SERVER_DOWN = "server_down"
    READER = "reader"
    CRASH = "crash"


UNWANTED = (Reason.TYPE, Reason.SIZE)
"""The reasons for which a page is excluded by its own answer, and so is asked for again."""
UNREACHED = (Reason.ORPHAN, Reason.LEVEL, Reason.DEPTH)
"""The reasons that may come right again before a pass is complete, and so wait for its end."""


class Removal(StrEnum):
    """How far a page is on its way out of the base."""

    PENDING = "pending"
    HELD = "held"
    FORGOTTEN = "forgotten"
    """The row stays only until every index has been told."""


class LinkKind(IntEnum):
    """How a page refers to a URL."""

    LINK = 0
    REDIRECT = 1
    EMBED = 2
    FORM = 3
    FEED = 4
    DELETE = 5
    """Stands beside a `LINK` whose label is a word for deleting."""


class Source(StrEnum):
    """How a home page came by a sitemap."""

    NAMED = "named"
    GUESSED = "guessed"
    FEED = "feed"


class Withheld(IntEnum):
    """What the public does not get of an indexed page."""

    NOTHING = 0
    CACHED_TEXT = 1
    EVERYTHING = 2


# The bits of `Page.marks`.
META_NOINDEX, META_NOFOLLOW, HEADER_NOINDEX, HEADER_NOFOLLOW, HAS_TEXT = 1, 2, 4, 8, 16
NEEDS_SCRIPTS = 32
META_NOARCHIVE, HEADER_NOARCHIVE = 64, 128
NOTICE = 1024
"""Its last answer is in doubt, as a notice."""
UNCONFIRMED = 4096
"""Its last answer is in doubt, and no notice."""
IN_DOUBT = NOTICE | UNCONFIRMED
UNFINISHED = 8192
"""Its HTML begins a document and does not end it."""
MISNAMING = 2048
"""Its canonical link names a page with another text, and is ignored."""
HEADER_MARKS = HEADER_NOINDEX | HEADER_NOFOLLOW | HEADER_NOARCHIVE
NOARCHIVE = META_NOARCHIVE | HEADER_NOARCHIVE
NOINDEX = META_NOINDEX | HEADER_NOINDEX
NOFOLLOW = META_NOFOLLOW | HEADER_NOFOLLOW

BUILT_AS = ("text/html", "utf-8")
"""The type and charset of `Page.built_file`."""


class Page(NamedTuple):
    """What a server said about a URL, and what the index makes of it."""

    url_id: int
    server_id: int
    first_seen_at: datetime
    status: Annotated[str, 16] = Status.NEW
    reason: Annotated[str, 32] | None = None
    detail: Annotated[str, 255] | None = None
    answers: Annotated[str, 255] = ""
    """The last few answers, as `unix-time:word`, newest last."""
    is_document: bool = False
    """Whether the last definite answer was a body that we took. Failures leave it standing."""
    redirect_id: int | None = None
    canonical_id: int | None = None
    http_code: Int16 | None = None
    content_type: Annotated[str, 255] | None = None
    charset: Annotated[str, 64] | None = None
    size: int | None = None
    etag: Annotated[str, 1000] | None = None
    last_modified: Annotated[str, 1000] | None = None
    cache_file: Annotated[str, 100] | None = None
    recipe: int | None = None
    links_hash: Hash16 | None = None
    text_hash: Hash16 | None = None
    problem: Annotated[str, 32] | None = None
    marks: Int16 = 0
    checked_at: datetime | None = None
    visited_at: datetime | None = None
    """The start of the run that checked it, from which delays count."""
    confirmed_at: datetime | None = None
    """When our copy was last known to be current."""
    changed_at: datetime | None = None
    failing_since: datetime | None = None
    due_at: datetime | None = None
    scheduled: bool = False
    """False while it is due at once, whatever the delays say."""
    history: ShortBytes = b""
    tags: str = ""
    """The tags of its home pages, one a line, sorted."""
    text_key: Hash16 | None = None
    """Equal for pages that are duplicates by their text. None if it may not be indexed."""
    duplicate_of: int | None = None
    version: Int32 = 0
    indexed_version: Int32 | None = None
    indexed_at: datetime | None = None
    revision: int | None = None
    removal: Annotated[str, 16] | None = None
    details_hash: Hash16 | None = None
    """The hash of what an index holds besides title and text: type, outline and metadata."""
    loaded_at: datetime | None = None
    """When its whole body last came."""
    modified_at: datetime | None = None
    """The time in `Last-Modified`."""
    headers: str | None = None
    """As JSON, those that are needed to read the cached body again, such as `link`."""
    lastmod_claims: Int16 = 0
    """The visits that a sitemap's date has caused since its text last changed."""
    recheck_at: datetime | None = None
    """The end of a day that a sitemap gave as its date. One visit must come after it."""
    built_file: Annotated[str, 100] | None = None
    """The HTML that a browser built from `cache_file`. Its text and links are read from this."""
    render: Annotated[str, 16] | None = None
    """The `Rules.render_mode` of its last definite answer."""
    private: bool = False
    """Whether it was asked for with credentials, and has not been loaded without them since."""
    withheld: Int16 = Withheld.NOTHING
    gone_since: datetime | None = None
    """When a URL that had a document or a redirect first answered that it has none."""
    furniture: ShortBytes | None = None
    """A fingerprint of its header, footer and menus."""
    doubted_at: datetime | None = None
    """Since when it has given the answer that is in doubt."""
    url: str = ""

    @property
    def is_orphan(self) -> bool:
        """Whether nothing links to it. One that failed or redirected keeps that as its status."""
        return self.reason == Reason.ORPHAN or (self.status in UNLOADED and self.due_at is None)

    @property
    def named_id(self) -> int | None:
        """The page that its canonical link names, if that link counts."""
        return None if self.marks & MISNAMING else self.canonical_id

    @property
    def is_ruled_out(self) -> bool:
        """Whether no home page keeps it, whatever the type or size of its answer."""
        return self.is_orphan or (self.status == Status.EXCLUDED and self.reason not in UNWANTED)


class Member(NamedTuple):
    """What one home page makes of a URL."""

    start_id: int
    url_id: int
    level: Int32
    hops: Int16 = 0
    parent_id: int | None = None
    reason: Annotated[str, 16] | None = None
    """None while it is admitted."""
    deferred: bool | None = None
    """True while the exclusion waits for a complete pass."""

    @property
    def keeps(self) -> bool:
        return self.reason is None or bool(self.deferred)

    @property
    def is_home(self) -> bool:
        """Whether the URL is the home page itself, or one that the home page redirects to."""
        return self.level == 1

    @property
    def is_banned_home(self) -> bool:
        return self.is_home and self.reason == Reason.ROBOTS

    @property
    def distance(self) -> tuple[int, int]:
        """How far it is from the home page: in links, and then in redirects."""
        return self.level, self.hops

    def precedence(self) -> tuple[bool, int]:
        """Whose options a URL is read with: its own as a home page, and then the oldest one's."""
        return not self.is_home, self.start_id


class Start(NamedTuple):
    """A home page."""

    id: int
    url: str
    status: Annotated[str, 16]
    depth: Int32
    level: Int32 | None
    tag: Annotated[str, 255] | None
    options: str
    crawled_at: datetime | None
    base: str
    """Its base URL, which is the folder that its crawl stays inside."""
    url_id: int
    server_id: int
    pass_started_at: datetime | None
    context: int | None
    """The settings from outside the base under which its pages were last reviewed."""
    dirty: bool
    edits: int
    """Counts changes of its links and rules, so that a walk can tell it was overtaken."""
    full: bool
    """Whether `-depth` turned a URL away."""
    failing: bool
    held_limit: float | None
    """The `-max_removal` under which its removals were held. None if none are."""
    moved_from: str | None
    moved_by_user: bool
    soft_404: str | None
    probed_at: datetime | None
    route_404: str | None
    """What the site shows for a hash route that does not exist."""
    held_cause: str | None
    """What the brake said when it last held its removals."""
    further_tags: str | None
    """Its tags after the first, one a line."""
    paused: bool | None
    """Whether a run ended in good order and left the pass open, as under `-budget`."""
    sites_file: str | None
    """The sites file that lists it, and so decides its options."""
    doubted_404s: str | None
    """As JSON, by the column that each would replace: a not-found page in doubt, and since when."""
    layout: str | None
    """What was learnt of its pages, as JSON."""
    layout_sample: int | None
    """A checksum of the pages that taught it."""
    learning_wait: int | None
    """How many more visits its pages must have before its layout and traps are learnt again."""

    @property
    def tags(self) -> list[str]:
        return [tag for tag in (self.tag, *(self.further_tags or "").split("\n")) if tag]


class Server(NamedTuple):
    """A host, with the process that has leased it and the time of its last request."""

    id: int
    name: Annotated[str, 300]
    holder: Annotated[str, 32] | None
    wanted_by: Annotated[str, 32] | None
    last_request_at: datetime | None
    retry_at: datetime | None
    banner: Annotated[str, 255] | None


class RobotsFile(NamedTuple):
    """An origin's robots.txt, as it was last read."""

    origin: Annotated[str, 320]
    server_id: int
    status: Annotated[str, 32]
    """The last answer: an HTTP code, or the cause of a failure."""
    body: bytes
    """The last rules that could be read."""
    read_at: datetime | None
    doubted_at: datetime | None = None
    """Since when its answer has been in doubt, so that `body` is an earlier one."""


class Lastmod(NamedTuple):
    """When a page last changed, by a sitemap's word."""

    at: datetime
    is_day: bool = False
    """Whether it came with no time, so that `at` is only the start of the day."""


class Sitemap(NamedTuple):
    """A sitemap or a feed, and when it is due."""

    url_id: int
    server_id: int
    due_at: datetime
    status: Annotated[str, 32] = Status.NEW
    etag: Annotated[str, 1000] | None = None
    last_modified: Annotated[str, 1000] | None = None
    checked_at: datetime | None = None
    visited_at: datetime | None = None
    url: str = ""


class Text(NamedTuple):
    """One version of a page."""

    url_id: int
    version: Int32
    at: datetime
    title: str
    content_type: Annotated[str, 255]
    packed: bytes
    cache_file: Annotated[str, 100] | None = None
    """Set if the bytes are kept as well."""
    outline: bytes | None = None
    metadata: str | None = None
    aside: bytes | None = None


class Event(NamedTuple):
    """One thing that happened to a page, such as a change or its removal."""

    url_id: int
    kind: Annotated[str, 16]
    reason: str | None
    happened_at: datetime
    run_id: int | None


class Index(NamedTuple):
    """An engine or a hook, and how far it has been fed."""

    id: int
    kind: Annotated[str, 16]
    """`engine` or `none`, `building` (its successor), `hook`, or `object` (one from Python)."""
    name: str
    location: Annotated[str, 64]
    first_revision: int
    """Removals up to here are older than the index, so it need not hear of them."""
    synced_revision: int
    has_residue: bool | None = None
    """Whether its files may hold words of a page that was taken down."""


class IndexEntry(NamedTuple):
    """What an index should hold for a URL. `packed` is None if it should hold nothing."""

    url_id: int
    url: str
    revision: int
    tags: str
    withheld: int
    title: str
    content_type: str
    at: datetime
    packed: bytes | None
    outline: bytes | None
    metadata: str | None
    aside: bytes | None


class Read(NamedTuple):
    """One request of a page, with all that is needed to repeat it, and its answer."""

    url: str
    method: Annotated[str, 16] = "GET"
    sent_headers: str | None = "[]"
    """JSON pairs. None if they may hold a session's token, so that it cannot be repeated."""
    sent_body: bytes | None = None
    answer: Annotated[str, 32] = Status.TIMEOUT
    """An HTTP code, `timeout`, or the word for a refusal of ours."""
    detail: Annotated[str, 255] | None = None
    headers: str = "[]"
    """JSON pairs: those that the page is shown."""
    body_hash: Hash16 | None = None
    cache_file: Annotated[str, 100] | None = None
    """Pages that read the same bytes from one URL share it."""
    etag: Annotated[str, 1000] | None = None
    last_modified: Annotated[str, 1000] | None = None

    @property
    def sent(self) -> tuple[tuple[str, str], ...]:
        return tuple(map(tuple, json.loads(self.sent_headers or "[]")))

    @property
    def code(self) -> int | None:
        return int(self.answer) if self.answer.isdecimal() else None

    @property
    def has_loaded(self) -> bool:
        return self.code is not None and self.code < 400


class Doubt(NamedTuple):
    """The answer that a page gave in place of what is stored."""

    url_id: int
    server_id: int
    """The server of its home page, which stands for the site."""
    kind: Annotated[str, 16]
    gist: str
    shows: str
    """What a visitor now gets, in a line."""
    cache_file: Annotated[str, 100] | None
    built_file: Annotated[str, 100] | None
    answer: str
    """JSON: what else is needed to take the answer in, should it be approved."""

    @property
    def files(self) -> set[str]:
        return set(filter(None, (self.cache_file, self.built_file)))
