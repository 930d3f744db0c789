"""Searching: the engine finds the URLs, and the base supplies their titles and texts."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from indexer_hooks.engines.base import Engine, IndexUnreadable, Matches, TooMuchWork
from indexer_hooks.engines.query_plan import AllOf, Node, Pages, plan, restricted
from indexer_hooks.feed.catalog import engine_of, named_failures
from indexer_hooks.search import query, snippets
from indexer_hooks.search.audience import Audience
from indexer_hooks.search.find_config import Advice
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.passages import passage
from indexer_hooks.search.query import Query
from indexer_hooks.search.query_analysis import understand
from indexer_hooks.search.query_intent import Wishes
from indexer_hooks.search.ranking import ranking
from indexer_hooks.search.results import Hit, SearchResult
from indexer_hooks.search.synonyms import Thesaurus
from indexer_hooks.text import analysis, languages
from webbase import WebbaseError, content
from webbase.base import Base
from webbase.content import Content
from webbase.db.transaction import Tx
from webbase.registry import indexes
from webbase.registry.indexes import Entry

__all__ = ["Hit", "SearchResult", "Searcher"]

T = TypeVar("T")

MOST_PUBLIC_WORDS = 64
_MOST_IDLE = 8
_IN_A_FRAGMENT = "!$&'()*+,/:;=?@"


class Searcher:
    """Searches the live index, and follows a rebuild's swap.

    Threads may share it. Each search borrows an open engine of its own, so none waits for another.
    `scope` is filters outside which nothing shows. A `public` search has a bound on its work, and
    learns nothing of the pages that are withheld from the public. Both hold while the index lags.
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
        parsed, audience = query.parse(text), Audience(query.parse_scope(scope), public)
        if public:
            _check_size(parsed)

        def ask(engine: Engine, within: AllOf | None) -> Matches:
            return engine.search(parsed, limit, offset, within)

        def suggest(engine: Engine, within: AllOf | None) -> str | None:
            return engine.suggest(parsed, within)

        matches = self._ask(ask, audience, public)

        def hit(entry: Entry, said: Content, score: float) -> Hit:
            return _hit(entry, said, score, snippets.snippet(said.text, parsed))

        result = self._result(matches, audience, hit)
        suggestion = None
        if not matches.total and not self._base.db.read(indexes.lags):
            with suppress(TooMuchWork):
                suggestion = self._ask(suggest, audience, public)
        return replace(result, suggestion=suggestion, _wishes=Wishes.exactly(parsed))

    def find(
        self,
        text: str,
        limit: int = 10,
        offset: int = 0,
        *,
        scope: str = "",
        public: bool = False,
        rationed: bool = False,
    ) -> SearchResult:
        """The best pages for what a visitor types. `rationed` bounds the work as `public` does."""
        parsed, audience = query.parse(text), Audience(query.parse_scope(scope), public)
        rationed = rationed or public

        def ask(engine: Engine, within: AllOf | None) -> tuple[Wishes, Matches]:
            lexicon = Lexicon(engine, within, languages.accented_spellings(parsed.text))
            wishes = understand(parsed, lexicon, self._thesaurus)
            if rationed:
                _check_size(wishes.binding)
            tree = ranking(wishes, lexicon)
            if tree is not None:
                tree = restricted(tree, within)
            pinned = self._pinned(parsed, wishes)
            if pinned is not None:
                bound = AllOf((Pages((pinned,)), plan(wishes.binding)))
                if engine.count([restricted(bound, within)]) == [1]:
                    return wishes, _with_pin(engine, pinned, tree, limit, offset)
            return wishes, engine.rank(tree, limit, offset)

        wishes, matches = self._ask(ask, audience, rationed)

        def hit(entry: Entry, said: Content, score: float) -> Hit:
            best = passage(said, wishes)
            fragment = f"#{quote(best.anchor, _IN_A_FRAGMENT)}" if best.anchor else ""
            # A route such as `/#/fees` has used up the fragment.
            link = entry.url if "#" in entry.url else entry.url + fragment
            return replace(_hit(entry, said, score, best.snippet), link=link, section=best.heading)

        result = self._result(matches, audience, hit)
        shown = " ".join(f"{each.title} {each.snippet}" for each in result.hits)
        searched_for = languages.with_accents(wishes.text, parsed.text, shown)
        return replace(result, searched_for=searched_for, _wishes=wishes)

    def admits(self, url: str, *, scope: str = "") -> bool:
        """Whether the page belongs in the index and in the scope, as the base has it now."""
        entry = self._entries([url], only_indexed=True).get(url)
        return entry is not None and Audience(query.parse_scope(scope), False).admits(entry)

    def _pinned(self, parsed: Query, wishes: Wishes) -> str | None:
        if not self._advice.pins:
            return None
        for each in (parsed, query.parse(wishes.text[: query.MAX_LENGTH])):
            words = tuple(word for term in each.sought for word in term.words)
            if url := self._advice.pins.get(words):
                return url
        return None

    def _entries(self, urls: list[str], only_indexed: bool) -> dict[str, Entry]:
        def read(tx: Tx) -> dict[str, Entry]:
            return indexes.entries_of(tx, indexes.revisions_of(tx, urls) if only_indexed else urls)

        entries = self._base.db.read(read)
        # A takedown erases the text, and counts before the index has heard of it.
        return {url: entry for url, entry in entries.items() if entry.packed is not None}

    def _result(
        self,
        matches: Matches,
        audience: Audience,
        hit: Callable[[Entry, Content, float], Hit],
    ) -> SearchResult:
        entries = self._entries([url for url, _ in matches.hits], audience.is_public)
        hits = []
        for url, score in matches.hits:
            entry = entries.get(url)
            # The page may have changed since the engine was asked.
            if entry and audience.admits(entry):
                hits.append(hit(entry, content.unpack(entry), score))
        return SearchResult(matches.total - len(matches.hits) + len(hits), hits)

    def _ask(
        self, question: Callable[[Engine, AllOf | None], T], audience: Audience, is_rationed: bool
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
    others = None if tree is None else AllOf((tree,), excluded=(Pages((url,)),))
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
