"""Ranking pages by their words and their meaning together."""

from indexer_hooks.engines import query
from indexer_hooks.engines.base import Matches
from indexer_hooks.engines.query_plan import AllOf, Node, Pages, plan, restricted
from indexer_hooks.meaning.model import Model
from indexer_hooks.meaning.store import Store
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.query_types import QueryIntent
from webbase.db.database import Database
from webbase.db.transaction import chunks
from webbase.pages import links
from webbase.registry import indexes

WEIGHT = 5.0
"""The weight of a page's similarity to the query. The best score for words has 1."""
WEIGHT_FOR_A_NAME = 1.0
"""The weight for a query of one term, such as `os.getcwd`, where the very word matters most."""
LEAST_SIMILARITY = 0.28
"""What a page needs to be a hit with none of the query's words."""
_BY_WORDS, _BY_MEANING = 100, 30
"""How many of the best pages of each kind are ranked by both."""
_MOST_PASSAGES = 2000
_MOST_LISTED = 1000


class Fusion:
    """One query's hits: the best by words and meaning, and after those the rest by words.

    `tree` ranks the pages `within` by their words. The engine alone says which pages may be hits,
    so phrases, filters, scope and privacy bind meaning too.
    """

    def __init__(
        self,
        db: Database,
        store: Store,
        model: Model,
        intent: QueryIntent,
        lexicon: Lexicon,
        tree: Node | None,
        within: AllOf | None,
    ) -> None:
        self._db, self._store, self._model, self._engine = db, store, model, lexicon.engine
        self.offsets: dict[str, int] = {}
        """By URL, where the passage that is nearest to the query starts."""
        parsed = query.parse(intent.text[: query.MAX_LENGTH])
        sought = " ".join(parsed.text[slice(*term.span)] for term in parsed.sought)
        self._vector = model.embed(sought)
        # Nonsense has a vector too, and some passage is always near it.
        words = [w for term in parsed.sought for w in term.words if not lexicon.is_stop_word(w)]
        makes_sense = 2 * sum(map(model.knows_word, words)) > len(words)

        found = self._engine.rank(tree, _BY_WORDS, 0)
        scores = dict(found.hits)
        candidates = self._candidates(plan(intent.binding), within) if makes_sense else []
        similarities = self._similarities([*scores, *candidates]) if sought else {}
        near = [url for url in candidates if similarities.get(url, 0) >= LEAST_SIMILARITY]
        near = sorted(near, key=lambda url: (-similarities[url], url))[:_BY_MEANING]
        near = [url for url in near if url not in scores]
        if tree and near and found.total > len(scores):
            among = restricted(tree, AllOf((Pages(tuple(near)),)))
            scores |= self._engine.rank(among, len(near), 0).hits
        wordless = [url for url in near if url not in scores]
        self._unit = max(scores.values(), default=0) or 1
        scores = {url: each / self._unit for url, each in scores.items()}
        weight = WEIGHT if len(parsed.sought) > 1 else WEIGHT_FOR_A_NAME
        self._best = _fused(scores | dict.fromkeys(wordless, 0), similarities, weight)
        self._rest = tree and AllOf((tree,), excluded=(Pages(tuple(scores)),))
        self._total = found.total + len(wordless)

    def rank(self, depth: int) -> Matches:
        """So many of the best matches, and the number of them all."""
        hits = self._best[:depth]
        if len(hits) < min(depth, self._total):
            more = self._engine.rank(self._rest, depth - len(hits), 0)
            hits += [(url, score / self._unit) for url, score in more.hits]
        return Matches(self._total, hits)

    def _candidates(self, binding: AllOf, within: AllOf | None) -> list[str]:
        """Pages that may be hits, with the nearest ones among them."""
        allowed = restricted(binding, within)
        nearest = self._store.nearest(self._vector, _MOST_PASSAGES)
        similarity = self._model.similarity
        near = [each.url_id for each, cosine in nearest if similarity(cosine) >= LEAST_SIMILARITY]
        found: list[str] = []
        for ids in chunks(near, 2 * _BY_MEANING):
            named = Pages(tuple(self._db.read(links.names, ids).values()))
            found += dict(self._engine.rank(AllOf((named, allowed)), len(ids), 0).hits)
            if len(found) >= _BY_MEANING:
                return found
        # Pages outside a narrow filter may have crowded out those inside it.
        if near and len(near) == len(nearest):
            found += dict(self._engine.rank(allowed, _MOST_LISTED, 0).hits)
        return list(dict.fromkeys(found))

    def _similarities(self, urls: list[str]) -> dict[str, float]:
        """The similarity of each page's nearest passage. Vectors of old revisions do not count."""
        current = {key: url for url, key in self._db.read(indexes.revisions_of, urls).items()}
        found = {}
        for each, cosine in self._store.nearest_of(self._vector, [key for key, _ in current]):
            if url := current.get((each.url_id, each.revision)):
                found[url], self.offsets[url] = self._model.similarity(cosine), each.offset
        return found


def _fused(
    scores: dict[str, float], similarities: dict[str, float], weight: float
) -> list[tuple[str, float]]:
    """Rank by words and similarity together. `scores` are those for words, the best first."""
    both = {u: scores[u] + weight * similarities[u] for u in scores if u in similarities}
    best = sorted(both.items(), key=lambda hit: -hit[1])
    # A page with no vectors, as in another language, keeps the place that its words gave it.
    for place, (url, score) in enumerate(scores.items()):
        if url not in both:
            below = best[place][1] if place < len(best) else 0
            best.insert(place, (url, max(score, below)))
    return best
