"""A query's intent as a tree that an engine can score."""

from dataclasses import replace

from indexer_hooks.engines.fields import LISTING_LABEL
from indexer_hooks.engines.query_plan import (
    AllOf,
    AnyOf,
    BestOf,
    Demoted,
    Flat,
    Node,
    Prefix,
    Words,
    leaves,
    plan,
)
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.query_types import Concept, QueryIntent, Wording

# Each is a weight beside a word's stem in the text, which has 1.
TITLE = 3.0
HEADING = 0.4
ABOUT = 0.3
ASIDE = 0.15
EXACT = 0.5
EVERY_WORD = 1.5
NEIGHBOURS = 0.4
COMPOUND = 2.0
PART = 0.5
"""The weight of a word inside a compound."""
LISTING = 0.35
"""What the whole score of a list or an archive is multiplied by."""
_MOST_LEAVES = 900
"""OpenSearch refuses a query with more than 1,024 leaves."""

_Weights = dict[str, float]


def ranking(intent: QueryIntent, lexicon: Lexicon) -> Node | None:
    """The tree that finds and scores the hits, or None if no page can match."""
    is_bound = intent.is_optional and intent.binding.clauses
    if all(concept.is_minor for concept in intent.concepts) and not is_bound:
        return None
    tree = _tree(intent, lexicon)
    while leaves(tree) > _MOST_LEAVES and len(intent.concepts) > 1:
        intent = replace(intent, concepts=intent.concepts[:-1])
        tree = _tree(intent, lexicon)
    return Demoted(tree, LISTING_LABEL, LISTING)


def _tree(intent: QueryIntent, lexicon: Lexicon) -> AllOf:
    chief = [concept for concept in intent.concepts if not concept.is_minor]
    # One or two words name a subject, which a title gives. A sentence is answered in the text.
    title = TITLE / max(len(chief), 1) ** 2
    weights = {
        "text_stems": 1.0,
        "title_stems": title,
        "heading_stems": HEADING,
        "about_stems": ABOUT,
        "aside_stems": ASIDE,
        "text": EXACT,
        "title": title * EXACT,
    }
    wanted = AnyOf(tuple(_concept(concept, weights, lexicon) for concept in chief))
    preferred = [
        _concept(concept, weights, lexicon) for concept in intent.concepts if concept.is_minor
    ]
    # BM25 gives a mention in a very long page next to nothing. So having all that was asked for
    # earns a bonus that takes no account of length.
    if len(chief) > 1:
        every = AllOf(tuple(anywhere(concept, lexicon) for concept in chief))
        rarity = sum(lexicon.rarity(concept.pages) for concept in chief)
        preferred.append(Flat(every, EVERY_WORD * rarity))
    for words, pages in lexicon.pages_with_exactly(intent.compounds).items():
        preferred.append(Flat(Words("text", words), lexicon.rarity(pages)))
        preferred += Words("text", words, COMPOUND), Words("title", words, COMPOUND)
    for words in intent.compounds:
        # A page whose title has part of a compound, as `os.path` is of `os.path.join`, is about it.
        preferred += (Words("title", (word,), COMPOUND * title) for word in words)
    for words in intent.neighbours:
        preferred += Words("text", words, NEIGHBOURS), Words("title", words, NEIGHBOURS * title)
    bound = plan(intent.binding)
    if not intent.is_optional:
        return AllOf((wanted, *bound.required), bound.excluded, tuple(preferred))
    if chief:
        preferred.append(wanted)
    return AllOf(bound.required, bound.excluded, tuple(preferred))


def anywhere(concept: Concept, lexicon: Lexicon) -> Node:
    """The pages that meet the concept."""
    return _concept(concept, dict.fromkeys(("text_stems", "about_stems"), 1.0), lexicon)


def _concept(concept: Concept, weights: _Weights, lexicon: Lexicon) -> Node:
    weights = {field: weight * concept.times for field, weight in weights.items()}
    options = [_wording(wording, weights, lexicon) for wording in concept.wordings]
    if concept.parts:
        score = PART * lexicon.rarity(concept.pages)
        inside = (
            Flat(lexicon.inside(concept.parts, field), score * weights[f"{field}_stems"])
            for field in ("text", "title")
            if f"{field}_stems" in weights
        )
        options.append(AnyOf(tuple(inside)))
    if concept.prefix is not None:
        options.append(Prefix(concept.prefix))
    return options[0] if len(options) == 1 else BestOf(tuple(options))


def _wording(wording: Wording, weights: _Weights, lexicon: Lexicon) -> Node:
    # A phrase of two words is one thing asked for, and scores like one.
    share = wording.weight / len(wording.words)
    weights = {field: weight * share for field, weight in weights.items()}
    if wording.is_phrase:
        words = tuple(word.text for word in wording.words)
        # Stems have no positions, so the exact field takes their weight too.
        exact = {f: weights.get(f, 0) + weights.get(f"{f}_stems", 0) for f in ("text", "title")}
        return AnyOf(tuple(Words(f, words, weight) for f, weight in exact.items() if weight))
    parts = tuple(lexicon.forms(word, weights) for word in wording.words)
    return parts[0] if len(parts) == 1 else AllOf(parts)
