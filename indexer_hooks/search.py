"""Searching: the engine finds the URLs, and the base supplies their titles and texts."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from indexer_hooks import analysis, languages, query, snippets, sync
from indexer_hooks.catalog import engine_of, named_failures
from indexer_hooks.engines.base import Engine, IndexUnreadable, Matches, TooMuchWork
from indexer_hooks.engines.plan import AllOf, Node, Page, plan
from indexer_hooks.finding.advice import Advice
from indexer_hooks.finding.lexicon import Lexicon
from indexer_hooks.finding.passages import passage
from indexer_hooks.finding.ranking import ranking
from indexer_hooks.finding.synonyms import Thesaurus
from indexer_hooks.finding.understanding import understand
from indexer_hooks.finding.wishes import Wishes
from indexer_hooks.query import Query
from indexer_hooks.results import Hit, SearchResult
from webbase import WebbaseError, content, indexes
from webbase.base import Base
from webbase.content import Content
from webbase.indexes import Entry
from webbase.tx import Tx

__all__ = ["Hit", "SearchResult", "Searcher"]

T = TypeVar("T")

MOST_PUBLIC_WORDS = 64
_MOST_IDLE = 8
_IN_A_FRAGMENT = "!$&'()*+,/:;=?@"


class Searcher:
    """Searches the live index, and follows a rebuild's swap.

    Threads may share it. Each search borrows an open engine of its own, so none waits for another.
    `scope` is filters outside which nothing shows. A `public` search has a bound on its work, and
    does not show the pages that an index that lags still holds.
    """

    def __init__(self, base: Base, advice: Advice | None = None) -> None:
        self._base, self._advice = base, advice or Advice()
        self._thesaurus = Thesaurus(self._advice.synonyms)
        self._idle: list[tuple[int, Engine]] = []
        self._idle_lock = threading.Lock()
        self._is_closed = False

    def search(
        self, text: str, limit: int = 10, offset: int = 0, *, scope: str = "", public: bool = False
    ) -> SearchResult:
        """The pages that hold exactly these words."""
        parsed, filters = query.parse(text), query.parse_scope(scope)
        if public:
            _check_size(parsed)
        scoped = parsed.within(filters)
        matches = self._ask(lambda engine: engine.search(scoped, limit, offset), public)

        def hit(entry: Entry, said: Content, score: float) -> Hit:
            return _hit(entry, said, score, snippets.snippet(said.text, parsed))

        result = self._result(matches, filters, public, hit)
        suggestion = None
        if not matches.total and not self._base.db.read(indexes.lags):
            with suppress(TooMuchWork):
                suggestion = self._ask(lambda engine: engine.suggest(parsed, filters), public)
        return replace(result, suggestion=suggestion, _wishes=Wishes.exactly(parsed))

    def find(
        self, text: str, limit: int = 10, offset: int = 0, *, scope: str = "", public: bool = False
    ) -> SearchResult:
        """The best pages for what a visitor types."""
        parsed, filters = query.parse(text), query.parse_scope(scope)
        within = plan(filters) if filters.clauses else None

        def ask(engine: Engine) -> tuple[Wishes, Matches]:
            lexicon = Lexicon(engine, within, languages.accented_spellings(parsed.text))
            wishes = understand(parsed, lexicon, self._thesaurus)
            if public:
                _check_size(wishes.binding)
            tree = ranking(wishes, lexicon)
            if tree is not None and within is not None:
                tree = AllOf((tree, within))
            pinned = self._pinned(parsed, wishes)
            if pinned is not None:
                bound = replace(wishes.binding, clauses=wishes.binding.clauses + filters.clauses)
                if engine.count([AllOf((Page(pinned), plan(bound)))]) == [1]:
                    return wishes, _with_pin(engine, pinned, tree, limit, offset)
            return wishes, engine.rank(tree, limit, offset)

        wishes, matches = self._ask(ask, public)

        def hit(entry: Entry, said: Content, score: float) -> Hit:
            best = passage(said, wishes)
            fragment = f"#{quote(best.anchor, _IN_A_FRAGMENT)}" if best.anchor else ""
            # A route such as `/#/fees` has used up the fragment.
            link = entry.url if "#" in entry.url else entry.url + fragment
            return replace(_hit(entry, said, score, best.snippet), link=link, section=best.heading)

        result = self._result(matches, filters, public, hit)
        shown = " ".join(f"{each.title} {each.snippet}" for each in result.hits)
        searched_for = languages.with_accents(wishes.text, parsed.text, shown)
        return replace(result, searched_for=searched_for, _wishes=wishes)

    def admits(self, url: str, *, scope: str = "") -> bool:
        """Whether the page belongs in the index and in the scope, as the base has it now."""
        filters = query.parse_scope(scope)
        entry = self._entries([url], public=True).get(url)
        return entry is not None and filters.admits(sync.document(entry))

    def _pinned(self, parsed: Query, wishes: Wishes) -> str | None:
        if not self._advice.pins:
            return None
        for each in (parsed, query.parse(wishes.text[: query.MAX_LENGTH])):
            words = tuple(word for term in each.sought for word in term.words)
            if url := self._advice.pins.get(words):
                return url
        return None

    def _entries(self, urls: list[str], public: bool) -> dict[str, Entry]:
        def read(tx: Tx) -> dict[str, Entry]:
            return indexes.entries_of(tx, indexes.revisions_of(tx, urls) if public else urls)

        entries = self._base.db.read(read)
        # A takedown erases the text, and counts before the index has heard of it.
        return {url: entry for url, entry in entries.items() if entry.packed is not None}

    def _result(
        self,
        matches: Matches,
        filters: Query,
        public: bool,
        hit: Callable[[Entry, Content, float], Hit],
    ) -> SearchResult:
        entries = self._entries([url for url, _ in matches.hits], public)
        hits = []
        for url, score in matches.hits:
            entry = entries.get(url)
            # The index may not have heard yet that the page has left the scope.
            if entry and (not filters.clauses or filters.admits(sync.document(entry))):
                hits.append(hit(entry, content.unpack(entry), score))
        return SearchResult(matches.total - len(matches.hits) + len(hits), hits)

    def _ask(self, question: Callable[[Engine], T], is_rationed: bool) -> T:
        while index := self._base.db.read(indexes.of_kind, "engine"):
            try:
                with named_failures(index):
                    engine = self._borrow(index.id) or engine_of(self._base, index)
                    try:
                        engine.ration(is_rationed)
                        answer = question(engine)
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
        raise WebbaseError("the base has no index; crawler -rebuild -index whoosh makes one")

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


def _with_pin(engine: Engine, url: str, tree: Node | None, limit: int, offset: int) -> Matches:
    others = None if tree is None else AllOf((tree,), excluded=(Page(url),))
    if offset or limit <= 0:
        rest = engine.rank(others, limit, offset - 1 if offset > 0 else offset)
        return Matches(rest.total + 1, rest.hits)
    rest = engine.rank(others, limit, 0)
    # Programs may sort by score, so it has more than the best of the rest.
    score = 1 + max((score for _, score in rest.hits), default=0)
    return Matches(rest.total + 1, [(url, score), *rest.hits][:limit])


def _hit(entry: Entry, said: Content, score: float, snippet: snippets.Snippet) -> Hit:
    return Hit(
        url=entry.url,
        title=entry.title,
        snippet=snippet.text,
        score=score,
        highlights=snippet.highlights,
        content_type=entry.content_type,
        changed_at=entry.at,
        link=entry.url,
        language=said.metadata.language,
    )
