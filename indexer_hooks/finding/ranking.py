"""Wishes as a tree that an engine can score."""

from dataclasses import replace

from indexer_hooks.engines.fields import LISTING_LABEL
from indexer_hooks.engines.plan import (
    AllOf,
    AnyOf,
    BestOf,
    Demoted,
    Node,
    Prefix,
    Words,
    leaves,
    plan,
)
from indexer_hooks.finding.lexicon import Lexicon
from indexer_hooks.finding.wishes import Wish, Wishes, Wording

TITLE = 3.0
LEAST_TITLE = 0.0
HEADING = 0.5
ABOUT = 0.3
EXACT = 0.5
COMPOUND = 2.0
COMPOUND_TITLE = 2.0
NEIGHBOURS = 0.25
LISTING = 0.5
_MOST_LEAVES = 900
"""OpenSearch takes 1,024."""


def ranking(wishes: Wishes, lexicon: Lexicon) -> Node | None:
    """None if no page can match."""
    if not wishes.each and not (wishes.is_optional and wishes.binding.clauses):
        return None
    tree = _tree(wishes, lexicon)
    while leaves(tree) > _MOST_LEAVES and len(wishes.each) > 1:
        wishes = replace(wishes, each=wishes.each[:-1])
        tree = _tree(wishes, lexicon)
    return Demoted(tree, LISTING_LABEL, LISTING)


def _tree(wishes: Wishes, lexicon: Lexicon) -> AllOf:
    # One or two words name a subject, which a title gives. A sentence is answered in the text.
    title = max(TITLE / max(len(wishes.each), 1) ** 2, LEAST_TITLE)
    weights = {
        "text_stems": 1.0,
        "title_stems": title,
        "heading_stems": HEADING,
        "about_stems": ABOUT,
        "text": EXACT,
        "title": title * EXACT,
    }
    wanted = AnyOf(tuple(_wish(wish, weights, lexicon) for wish in wishes.each))
    preferred: list[Node] = []
    for words in wishes.compounds:
        preferred += Words("text", words, COMPOUND), Words("title", words, COMPOUND)
        # A page whose title has part of a compound, as `os.path` is of `os.path.join`, is about it.
        preferred += (Words("title", (word,), COMPOUND_TITLE * title) for word in words)
    for words in wishes.neighbours:
        preferred += Words("text", words, NEIGHBOURS), Words("title", words, NEIGHBOURS * title)
    bound = plan(wishes.binding)
    if not wishes.is_optional:
        return AllOf((wanted, *bound.required), bound.excluded, tuple(preferred))
    if wishes.each:
        preferred.append(wanted)
    return AllOf(bound.required, bound.excluded, tuple(preferred))


def _wish(wish: Wish, weights: dict[str, float], lexicon: Lexicon) -> Node:
    options = [_wording(wording, weights, lexicon) for wording in wish.wordings]
    if wish.prefix is not None:
        options.append(Prefix(wish.prefix))
    return options[0] if len(options) == 1 else BestOf(tuple(options))


def _wording(wording: Wording, weights: dict[str, float], lexicon: Lexicon) -> Node:
    # A phrase of two words is one thing asked for, and scores like one.
    share = wording.weight / len(wording.words)
    weights = {field: weight * share for field, weight in weights.items()}
    if wording.is_phrase:
        words = tuple(word.text for word in wording.words)
        text, title = (weights[field] + weights[f"{field}_stems"] for field in ("text", "title"))
        return AnyOf((Words("text", words, text), Words("title", words, title)))
    parts = tuple(lexicon.forms(word, weights) for word in wording.words)
    return parts[0] if len(parts) == 1 else AllOf(parts)
