"""Home pages with their rules, and the one gate that the crawl and `-explain` both ask."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any
from zlib import crc32

from crawler.extract.result import VERSION
from crawler.extract.site.robots import Robots, parse_robots
from crawler.extract.site_layout import NO_LAYOUT, Layout
from crawler.policy import scope
from crawler.policy.options.stored_options import Rules
from crawler.policy.reasons import in_words
from crawler.policy.scope import Refusal, Scope
from crawler.policy.traps import filters, pattern_cutoff, views
from crawler.settings.config import Config
from crawler.state.links.walk_queues import Bookmark
from crawler.state.sitemaps.entries_by_folder import Listings
from webbase import urls
from webbase.db.transaction import Tx
from webbase.pages import lessons, links, members, sitemaps, takedowns
from webbase.pages.lessons import Lesson, LessonKind
from webbase.records import LinkKind, Member, Reason, Start
from webbase.registry import servers, starts

_CACHED = 10_000


@dataclass(frozen=True)
class Context:
    """What shapes the rules from outside the base."""

    config: Config = field(default_factory=Config)
    one_run: Mapping[str, Any] = field(default_factory=dict)
    obeys: bool = True
    veto: Callable[[str], bool] | None = None
    """A program's own rule, asked last: True keeps a URL out. It may be asked more than once."""
    wordings: Mapping[str, str] = field(default_factory=dict)
    """Replaces the rows of `reasons.WORDINGS` that name options which the program lacks."""

    def obeys_robots(self, url: str) -> bool:
        return self.obeys and self.config.obeys_robots(url)

    @cached_property
    def number(self) -> int:
        """A checksum of the context. A home page that has stored another must be reviewed."""
        config = self.config
        facts = [config.defaults, self.obeys, self.one_run.get("agent"), VERSION]
        hosts = config.hosts.by_place if config.hosts else {}
        facts += [str(place) for place, host in hosts.items() if host.has_credentials]
        if not all(host.robots for host in hosts.values()):
            facts.append({str(place): host.robots for place, host in hosts.items()})
        return crc32(json.dumps([*facts, scope.VERSION], sort_keys=True).encode())

    def rules(self, stored: str, for_this_run: bool) -> Rules:
        given = {**self.config.defaults, **json.loads(stored)}
        if for_this_run:
            given |= self.one_run
        return _rules(json.dumps(given, sort_keys=True))


@lru_cache(maxsize=1024)
def _rules(given: str) -> Rules:
    # Rules are hashed, so their lists must be tuples.
    values: dict[str, Any] = json.loads(given)
    values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    if isinstance(values.get("tag"), str):
        values["tag"] = (values["tag"],)
    return Rules(**values)


class Home:
    """A home page with its rules and its scope.

    `start` is a copy of its row, in which only what `Tx.invalidate` announces is current.
    """

    def __init__(self, start: Start, context: Context, learnt: Collection[Lesson]) -> None:
        self.start, self.id = start, start.id
        self.rules = context.rules(start.options, for_this_run=True)
        self.stored = context.rules(start.options, for_this_run=False)
        """The rules without the options of this one run. Due dates are set from these alone."""
        self.lessons = learnt
        self.endless = {each.subject for each in learnt if each.kind == LessonKind.ENDLESS}
        """The patterns of URLs that have no end."""
        self.filters = filters.among(self.endless)
        if tokens := tuple(each.subject for each in learnt if each.kind == LessonKind.TOKEN):
            self.rules = replace(self.rules, tokens=tokens)
            self.stored = replace(self.stored, tokens=tokens)
        self.learns_layout = self.stored.depth != 0 and self.stored.content != "all"
        self.layout = Layout.parse(start.layout) if self.learns_layout else NO_LAYOUT
        self.recipe = replace(self.stored.recipe, layout=self.layout)
        self.scope = Scope(start.url, start.base, self.rules)

    def token_in(self, url: str) -> str | None:
        """A parameter of the URL that is known only to carry a token."""
        held = (t for t in self.rules.tokens if any(f"{mark}{t}=" in url for mark in "?&;"))
        return next(held, None)


class Homes:
    """The gate that admits URLs. It keeps what it needs in memory until the base changes that."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.url_ids = links.UrlIds()
        self.listings = Listings()
        self.bookmarks: dict[int, Bookmark] = {}
        """Where the last walk of a home page can be taken up."""
        self._generation = -1
        self._homes: dict[int, Home] = {}
        self._robots: dict[str, Robots | None] = {}
        self._taken_down: set[str] | None = None

    def _check(self, tx: Tx) -> None:
        if tx.generation != self._generation or len(self._homes) + len(self._robots) > _CACHED:
            self._generation = tx.generation
            self._homes, self._robots, self._taken_down = {}, {}, None
            self.bookmarks.clear()

    def load(self, tx: Tx, start_ids: Iterable[int]) -> dict[int, Home]:
        """These home pages by id, less any that no longer exist."""
        self._check(tx)
        wanted = set(start_ids)
        if unknown := [key for key in wanted if key not in self._homes]:
            learnt = lessons.of_starts(tx, unknown)
            for start in starts.load(tx, unknown).values():
                own = [lesson for lesson in learnt if lesson.start_id == start.id]
                self._homes[start.id] = Home(start, self.context, own)
        return {key: self._homes[key] for key in wanted if key in self._homes}

    def get(self, tx: Tx, start_id: int) -> Home | None:
        return self.load(tx, [start_id]).get(start_id)

    def note_change(self, member: Member) -> None:
        """Drop the bookmark that a member outdates, by new links or by a place taken or freed."""
        bookmark = self.bookmarks.get(member.start_id)
        if bookmark and not bookmark.allows_for(member):
            del self.bookmarks[member.start_id]

    def robots(self, tx: Tx, url: str) -> Robots | None:
        """The last robots.txt that was read for the URL's origin."""
        self._check(tx)
        origin = urls.origin(url)
        if origin not in self._robots:
            file = servers.robots_of(tx, [origin]).get(origin)
            self._robots[origin] = parse_robots(file.body) if file and file.body else None
        return self._robots[origin]

    def is_taken_down(self, tx: Tx, url: str) -> bool:
        self._check(tx)
        if self._taken_down is None:
            self._taken_down = set(map(urls.place, takedowns.everything(tx)))
        return bool(self._taken_down) and urls.place(url) in self._taken_down

    def refusal(
        self, tx: Tx, home: Home, url: str, level: int, hops: int = 0, parent_id: int | None = None
    ) -> Refusal | None:
        """Why the home page does not admit a URL that it reaches at this level, or None.

        `-depth` is not judged here, since it depends on all the other pages.
        """
        url_id = links.find(tx, [url]).get(url, 0)
        offer = Member(home.id, url_id, level, hops, parent_id)
        return self.refusals(tx, home, [offer], {url_id: url})[url_id]

    def refusals(
        self, tx: Tx, home: Home, offers: Collection[Member], names: Mapping[int, str]
    ) -> dict[int, Refusal | None]:
        """`refusal` for many URLs, in their order and with one query."""
        actions = self._actions(tx, home, offers, names)
        return {
            m.url_id: self._refusal(tx, home, names[m.url_id], m.level, m.hops, actions[m.url_id])
            for m in offers
        }

    def _actions(
        self, tx: Tx, home: Home, offers: Collection[Member], names: Mapping[int, str]
    ) -> dict[int, Refusal | None]:
        """The refusals of links that act or bring nothing new, less those that a sitemap lists."""
        config = self.context.config
        private = {m.url_id for m in offers if config.has_credentials(names[m.url_id])}
        labelled = links.labelled_delete(tx, private) if private else set()
        actions = {
            m.url_id: home.scope.action(
                names[m.url_id],
                m.level,
                m.hops,
                has_credentials=m.url_id in private,
                is_labelled_delete=m.url_id in labelled,
            )
            for m in offers
        }
        actions |= _needless_views(tx, home, [m for m in offers if not actions[m.url_id]], names)
        actions |= _learnt_traps(tx, home, [m for m in offers if not actions[m.url_id]], names)
        if acting := [url_id for url_id, action in actions.items() if action]:
            actions |= dict.fromkeys(sitemaps.listed_for(tx, home.id, acting))
        return actions

    def _refusal(
        self, tx: Tx, home: Home, url: str, level: int, hops: int, action: Refusal | None
    ) -> Refusal | None:
        if self.is_taken_down(tx, url):
            return Refusal(Reason.TAKEDOWN, in_words(Reason.TAKEDOWN))
        if refusal := home.scope.refusal(url, level, hops):
            return refusal
        robots = self.robots(tx, url)
        if (
            robots
            and self.context.obeys_robots(url)
            and (line := robots.ban(url, home.rules.robot))
        ):
            return Refusal(Reason.ROBOTS, f"{urls.origin(url)}/robots.txt forbids it in {line}")
        if action:
            return action
        if home.rules.level is not None and level > home.rules.level:
            return Refusal(
                Reason.LEVEL, f"it is at level {level}, and -level is {home.rules.level}"
            )
        if self.context.veto and url != home.start.url and self.context.veto(url):
            return Refusal(Reason.FILTER, "the calling program turned it away")
        return None


def _learnt_traps(
    tx: Tx, home: Home, offers: Collection[Member], names: Mapping[int, str]
) -> dict[int, Refusal]:
    """The refusals of URLs with a token, and of those that `links/learn_traps.py` has marked."""
    if not home.lessons:
        return {}
    refusals = {}
    known = members.of_start(tx, home.id, [m.url_id for m in offers])
    for member in offers:
        url, old = names[member.url_id], known.get(member.url_id)
        if not member.is_home and not member.hops and (name := home.token_in(url)):
            rule = f"its parameter {name} only carries a token, and is dropped from links"
            refusals[member.url_id] = Refusal(Reason.TRAP, rule)
        elif old and old.reason == Reason.TRAP and not home.scope.is_allowed(url):
            pattern = pattern_cutoff.pattern_of(url, home.filters)
            if pattern in home.endless:
                rule = f"{pattern} has no end, and had long brought nothing new; -allow exempts it"
                refusals[member.url_id] = Refusal(Reason.TRAP, rule)
    return refusals


def _needless_views(
    tx: Tx, home: Home, offers: Collection[Member], names: Mapping[int, str]
) -> dict[int, Refusal]:
    """The refusals of other orders and formats of a page that is reached anyway."""
    suspects = [m for m in offers if home.scope.may_be_needless(names[m.url_id], m.level, m.hops)]
    if not suspects:
        return {}
    ids = links.find(tx, filter(None, (views.plain_form(names[m.url_id]) for m in suspects)))
    known = members.of_start(tx, home.id, ids.values()).values()
    levels = {m.url_id: m.level for m in (*known, *offers) if m.reason is None}
    parents = links.names(tx, {m.parent_id for m in suspects if m.parent_id})

    @cache
    def linked_on(url_id: int) -> Collection[str]:
        found = links.leaving(tx, [url_id])
        return links.names(tx, [key for _, key, kind in found if kind == LinkKind.LINK]).values()

    refusals = {}
    for member in suspects:
        url, parent_id = names[member.url_id], member.parent_id or 0
        other = views.plain_form(url) or ""
        # A plain form that lies deeper may be reached through this view alone.
        if levels.get(ids.get(other, 0), member.level + 1) > member.level:
            other = views.preferred(url, parents.get(parent_id, ""), partial(linked_on, parent_id))
        if other != url:
            rule = f"it shows {other} in another order or format; -all_links admits all such"
            refusals[member.url_id] = Refusal(Reason.ACTION, rule)
    return refusals
