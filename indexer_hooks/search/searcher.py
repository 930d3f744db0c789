"""Searching: the engine finds the URLs, and the base supplies their titles and texts."""

import json
import logging
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from indexer_hooks.engines import query
from indexer_hooks.engines.base import Engine, IndexUnreadable, Matches, TooMuchWork
from indexer_hooks.engines.fields import LISTING_LABEL, WITHHELD_LABEL
from indexer_hooks.engines.query import Query
from indexer_hooks.engines.query_plan import AllOf, Labels, Pages, plan, restricted
from indexer_hooks.feed.catalog import engine_of, named_failures
from indexer_hooks.meaning.setup import ModelLoader
from indexer_hooks.search import spelling
from indexer_hooks.search.expand_query import Thesaurus, understand
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.page_variants import Folded, Folding, is_quoted
from indexer_hooks.search.passages import ShownPassage, best_passage
from indexer_hooks.search.query_types import QueryIntent
from indexer_hooks.search.results import Hit, SearchResult
from indexer_hooks.search.scoring_query import ranking
from indexer_hooks.search.synonyms_and_pins import FindConfig
from indexer_hooks.text import analysis, languages
from webbase import WebbaseError, page_content
from webbase.base import Base
from webbase.db.transaction import Tx, chunks
from webbase.page_content import Content
from webbase.records import Index, IndexEntry, Withheld
from webbase.registry import indexes

log = logging.getLogger("webbase.main")

T = TypeVar("T")
_Ranker = Callable[[int], Matches]
"""Gives so many of one query's best matches."""

MOST_PUBLIC_WORDS = 64
_MOST_IDLE = 8
_IN_A_FRAGMENT = "!$&'()*+,/:;=?@"


@dataclass(frozen=True)
class _Audience:
    """What one search may see: the pages within its filters, less those kept from the public."""

    filters: Query
    is_public: bool

    def admits(self, entry: IndexEntry) -> bool:
        """Whether it may see the page as the base has it now."""
        is_withheld = self.is_public and entry.withheld == Withheld.EVERYTHING
        return not is_withheld and self._meets_filters(entry)

    def lost(self, tx: Tx, index: Index) -> list[str]:
        """The URLs that it must not see, though an index that lags may not know that yet."""
        if not (self.is_public or self.filters.clauses):
            return []
        rows = indexes.unheard(tx, index, only_hidden=not self.filters.clauses)
        return [row.url for row in rows if self._has_lost(row)]

    def _has_lost(self, row: Any) -> bool:
        is_hidden = not row.is_indexed or (self.is_public and row.is_withheld)
        return is_hidden or not self._meets_filters(row)

    def _meets_filters(self, row: Any) -> bool:
        if not self.filters.clauses:
            return True
        language = json.loads(row.metadata or "{}").get("language")
        tags = filter(None, row.tags.split("\n"))
        return self.filters.admits(query.labels(row.url, tags, row.content_type or "", language))

    def scope(self, engine: Engine, lost: list[str]) -> AllOf | None:
        """The pages of the index that it sees. None stands for all."""
        if not (self.is_public or self.filters.clauses):
            return None
        scope = plan(self.filters)
        if self.is_public:
            scope = scope.without(Labels((WITHHELD_LABEL,)))
        # A search asks the engine many times, and most of the lost were never in its scope.
        stale = tuple(
            url
            for chunk in chunks(lost, 1000)
            for url, _ in engine.rank(restricted(Pages(tuple(chunk)), scope), len(chunk), 0).hits
        )
        return scope.without(Pages(stale)) if stale else scope


class Searcher:
    """Searches the live index, and follows a rebuild's swap.

    Threads may share it. Each search borrows an open engine of its own, so none waits for another.
    `scope` is filters outside which nothing shows. A `public` search has a bound on its work, and
    learns nothing of the pages that are withheld from the public. Both hold while the index lags.
    """

    def __init__(
        self,
        base: Base,
        config: FindConfig | None = None,
        warn: Callable[[str], None] = log.warning,
    ) -> None:
        self._meaning = ModelLoader(base, warn)
        self._base, self._config = base, config or FindConfig()
        self._thesaurus = Thesaurus(self._config.synonyms)
        self._idle: list[tuple[int, Engine]] = []
        self._idle_lock = threading.Lock()
        self._is_closed = False

    def search(
        self, text: str, limit: int = 10, offset: int = 0, *, scope: str = "", public: bool = False
    ) -> SearchResult:
        """The pages that hold exactly these words."""
        parsed, audience = query.parse(text), _Audience(query.parse_scope(scope), public)
        if public:
            _check_size(parsed)

        def ask(engine: Engine, within: AllOf | None) -> Matches:
            return engine.search(parsed, limit, offset, within)

        def suggest(engine: Engine, within: AllOf | None) -> str | None:
            return spelling.suggest(parsed, Lexicon(engine, within, {}))

        matches = self._ask(ask, audience, public)
        result = self._result(matches, audience, QueryIntent.exactly(parsed))
        suggestion = None
        if not matches.total and not self._base.db.read(indexes.lags):
            with suppress(TooMuchWork):
                suggestion = self._ask(suggest, audience, public)
        return replace(result, suggestion=suggestion)

    def find(
        self,
        text: str,
        limit: int = 10,
        offset: int = 0,
        *,
        scope: str = "",
        public: bool = False,
        rationed: bool = False,
        preferred: Sequence[str] = (),
        as_typed: bool = False,
        brief: bool = False,
    ) -> SearchResult:
        """The best pages for what a visitor types.

        `rationed` bounds the work as `public` does, and `preferred` is the visitor's languages.
        `as_typed` mends no word. `brief` leaves out the lists that only quote another hit.
        """
        parsed, audience = query.parse(text), _Audience(query.parse_scope(scope), public)
        rationed = rationed or public

        def read(urls: list[str]) -> list[IndexEntry]:
            entries = self._base.db.read(indexes.textless_entries_of, urls)
            return list(filter(audience.admits, entries))

        def ask(engine: Engine, within: AllOf | None) -> tuple[QueryIntent, Folded, list[str]]:
            lexicon = Lexicon(engine, within, languages.accented_spellings(parsed.text))
            intent = understand(parsed, lexicon, self._thesaurus, as_typed=as_typed)
            if rationed:
                _check_size(intent.binding)
            pinned = self._pinned(parsed, intent)
            if pinned and not lexicon.among([pinned], plan(intent.binding)):
                pinned = None
            if pinned:
                within = (within or AllOf()).without(Pages((pinned,)))
            rank, intent = self._ranker(intent, lexicon, within)
            if pinned:
                rank = partial(_with_pin, pinned, rank)
            folded = Folding(intent, lexicon, read, preferred, pinned).fold(rank, limit, offset)
            lists = lexicon.among(folded.variants, Labels((LISTING_LABEL,))) if brief else []
            return intent, folded, lists

        intent, (matches, variants), lists = self._ask(ask, audience, rationed)
        result = self._result(matches, audience, intent, lists)
        hits = [replace(hit, variants=variants[hit.url]) for hit in result.hits]
        shown = " ".join(f"{each.title} {each.snippet}" for each in result.hits)
        searched_for = languages.with_accents(intent.text, parsed.text, shown)
        return replace(result, hits=hits, searched_for=searched_for)

    def _ranker(
        self, intent: QueryIntent, lexicon: Lexicon, within: AllOf | None
    ) -> tuple[_Ranker, QueryIntent]:
        """Ranks the pages by their words, and by their meaning too if the base has vectors."""
        tree = ranking(intent, lexicon)
        if tree is not None:
            tree = restricted(tree, within)
        if opened := self._meaning.open():
            from indexer_hooks.search.fusion import Fusion

            fusion = Fusion(self._base.db, *opened, intent, lexicon, tree, within)
            return fusion.rank, replace(intent, nearest=fusion.offsets)
        return lambda depth: lexicon.engine.rank(tree, depth, 0), intent

    def admits(self, url: str, *, scope: str = "") -> bool:
        """Whether the page belongs in the index and in the scope, as the base has it now."""
        entry = self._entries([url], only_indexed=True).get(url)
        return entry is not None and _Audience(query.parse_scope(scope), False).admits(entry)

    def _pinned(self, parsed: Query, intent: QueryIntent) -> str | None:
        if not self._config.pins:
            return None
        for each in (parsed, query.parse(intent.text[: query.MAX_LENGTH])):
            words = tuple(word for term in each.sought for word in term.words)
            if url := self._config.pins.get(words):
                return url
        return None

    def _entries(self, urls: list[str], only_indexed: bool) -> dict[str, IndexEntry]:
        def read(tx: Tx) -> dict[str, IndexEntry]:
            return indexes.entries_of(tx, indexes.revisions_of(tx, urls) if only_indexed else urls)

        entries = self._base.db.read(read)
        # A takedown erases the text, and counts before the index has heard of it.
        return {url: entry for url, entry in entries.items() if entry.packed is not None}

    def _result(
        self,
        matches: Matches,
        audience: _Audience,
        intent: QueryIntent,
        lists: Collection[str] = (),
    ) -> SearchResult:
        """Give each match its passage. A page in `lists` is dropped if it only quotes another."""
        entries = self._entries([url for url, _ in matches.hits], audience.is_public)
        # A page may have changed since the engine was asked.
        pages = {
            url: page_content.unpack(each) for url, each in entries.items() if audience.admits(each)
        }
        quotable = [page for url, page in pages.items() if url not in lists]
        hits = []
        for url, score in matches.hits:
            if page := pages.get(url):
                passage = best_passage(page, intent, intent.nearest.get(url, 0))
                if not (url in lists and is_quoted(page.text, passage.offset, quotable)):
                    hits.append(_hit(entries[url], page, passage, score))
        return SearchResult(matches.total - len(matches.hits) + len(hits), hits, _intent=intent)

    def _ask(
        self, question: Callable[[Engine, AllOf | None], T], audience: _Audience, is_rationed: bool
    ) -> T:
        while index := self._base.db.read(indexes.of_kind, "engine"):
            lost = self._base.db.read(audience.lost, index)
            try:
                with named_failures(index):
                    engine = self._borrow(index.id) or engine_of(self._base, index)
                    try:
                        # An index's lag is not the visitor's work.
                        engine.ration(False)
                        within = audience.scope(engine, lost)
                        engine.ration(is_rationed)
                        answer = question(engine, within)
                    except TooMuchWork:
                        self._give_back(index.id, engine)
                        raise
                    except BaseException:
                        engine.close()
                        raise
                    self._give_back(index.id, engine)
                    return answer
            except IndexUnreadable:
                now = self._base.db.read(indexes.of_kind, "engine")
                if now is not None and now.id == index.id:
                    raise
        raise WebbaseError("the base has no index;", command="-rebuild -index whoosh makes one")

    def _borrow(self, index_id: int | None) -> Engine | None:
        """An idle engine of this index. Those of other indexes are closed on the way."""
        while True:
            with self._idle_lock:
                if not self._idle:
                    return None
                own_id, engine = self._idle.pop()
            if own_id == index_id:
                return engine
            engine.close()

    def _give_back(self, index_id: int, engine: Engine) -> None:
        with self._idle_lock:
            if not self._is_closed and len(self._idle) < _MOST_IDLE:
                self._idle.append((index_id, engine))
                return
        engine.close()

    def close(self) -> None:
        """Does not wait for a search under way, whose server may never answer."""
        self._is_closed = True
        self._borrow(None)


def _check_size(parsed: Query) -> None:
    words = [word for clause in parsed.clauses for term in clause for word in term.words]
    # In Chinese a word is about two characters.
    size = sum(0.5 if analysis.is_unspaced(word) else 1 for word in words)
    if size > MOST_PUBLIC_WORDS:
        raise TooMuchWork


def _with_pin(url: str, rank_others: _Ranker, limit: int) -> Matches:
    rest = rank_others(limit)
    # Programs may sort by score, so it has more than the best of the rest.
    score = 1 + max((score for _, score in rest.hits), default=0)
    return Matches(rest.total + 1, [(url, score), *rest.hits][:limit])


def _hit(entry: IndexEntry, page: Content, passage: ShownPassage, score: float) -> Hit:
    link = entry.url
    # A route such as `/#/fees` has used up the fragment.
    if passage.anchor and "#" not in link:
        link += f"#{quote(passage.anchor, _IN_A_FRAGMENT)}"
    return Hit(
        url=entry.url,
        title=entry.title,
        snippet=passage.snippet,
        score=score,
        highlights=passage.highlights,
        content_type=entry.content_type,
        changed_at=entry.at,
        link=link,
        section=passage.heading,
        language=page.metadata.language,
    )
