"""Turning the words that no page has into ones that pages do.

`find` searches for the mended query at once. An exact search only suggests the respellings.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from indexer_hooks.engines.query import MAX_LENGTH, Query, Term, parse
from indexer_hooks.engines.query_plan import AllOf, Words, plan
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.text import analysis, hidden_words, languages

MOST_COMPLETIONS = 10
_MOST_MENDED = 4
_MOST_PREFIXES = 3
_MOST_CANDIDATES = 30
_LONGEST_SPLIT = 30
_LONGEST_RESPELLED = 40
_LEAST_LOOSE_PART = 4
_LEAST_FOR_ONE_EDIT = 4
_LEAST_FOR_TWO_EDITS = 7
_LEAST_UNFINISHED = 3
_LEAST_STEM = 6
_MOST_RIVALS = 8
_MOST_FOLLOWERS = 20


@dataclass(frozen=True, slots=True)
class Token:
    """A word of the query, and where it stands there."""

    text: str
    start: int
    end: int
    term: int
    """The words of `os.path.join` have the same number here."""
    is_prefix: bool = False
    completions: tuple[str, ...] = ()
    is_mended: bool = False
    humps: tuple[str, ...] = ()
    """Its parts, if it was typed in camelCase."""


class _OtherWords(NamedTuple):
    """The words of the query that tell which of several known words was meant."""

    previous: str | None = None
    rarest: str | None = None


def tokenize(query: Query, terms: Iterable[Term]) -> list[Token]:
    """The words of these terms of the query."""
    tokens, prefixes = [], 0
    for number, term in enumerate(terms):
        offset, stop = term.span
        for word, start, end in analysis.locate(query.text[offset:stop]):
            is_starred = query.text[offset + end : stop] == "*" and not analysis.is_unspaced(word)
            is_prefix = is_starred and prefixes < _MOST_PREFIXES
            if is_prefix:
                prefixes += 1
            start, end = offset + start, offset + end
            humps = analysis.words(" ".join(hidden_words.humps(query.text[start:end])))
            tokens.append(Token(word, start, end, number, is_prefix, humps=tuple(humps)))
    return tokens


def suggest(query: Query, lexicon: Lexicon) -> str | None:
    """The query with its unknown words respelled, if an exact search for that has hits."""
    tokens = tokenize(query, query.sought)
    words = [token.text for token in tokens if _is_spellable(token.text)]
    unknown = set(words) - lexicon.known(words).keys()
    if len(unknown) > _MOST_MENDED:
        return None
    respellings = {word: _respelled(word, _OtherWords(), lexicon) for word in unknown}
    mended = [
        replace(token, text=word, is_mended=True)
        for token in tokens
        for word in respellings.get(token.text, ())
    ]
    text = rewritten(query.text, mended)
    if not mended or len(text) > MAX_LENGTH:
        return None
    return text if any(lexicon.count([plan(parse(text))])) else None


def mend(tokens: Sequence[Token], lexicon: Lexicon, spared: Collection[Token]) -> list[Token]:
    """The tokens, with the first few unknown ones completed, split, joined or respelled."""
    pages = lexicon.pages_with(token.text for token in tokens)
    unknown = [
        token
        for token in tokens
        if not (pages[token.text] or token.is_prefix or token in spared)
        and not (lexicon.is_stop_word(token.text) and len(tokens) > 1)
        and not analysis.is_unspaced(token.text)
    ]
    known = [text for text in pages if pages[text] and not lexicon.is_stop_word(text)]
    rarest = min(known, key=pages.__getitem__, default=None)
    mended = list(tokens)
    for token in unknown[:_MOST_MENDED]:
        if token not in mended:
            continue  # It has been joined to the one before.
        if lexicon.pages_inside(lexicon.parts(token.text, stemmed=False)):
            continue  # It is part of a compound.
        place = mended.index(token)
        context = _OtherWords(mended[place - 1].text if place else None, rarest)
        if token == tokens[-1] and (found := lexicon.completions(token.text, _MOST_FOLLOWERS)):
            best, others = _likeliest(found, context, lexicon), tuple(found[:MOST_COMPLETIONS])
            mended[place] = replace(token, text=best, completions=others, is_mended=True)
        elif not _join(mended, place, lexicon):
            words = (
                _split_at_humps(token, lexicon)
                or _split(token.text, lexicon)
                or _corrected(token.text, context, lexicon)
                or _split_loosely(token.text, lexicon)
            )
            if words:
                mended[place : place + 1] = [replace(token, text=w, is_mended=True) for w in words]
    if mended and not (mended[-1].is_mended or mended[-1].is_prefix or mended[-1] in spared):
        mended[-1] = replace(mended[-1], completions=_longer(mended[-1].text, lexicon))
    return mended


def _longer(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    """What a last word may be the start of, though a page has it: `random` for `rand`."""
    if len(word) < _LEAST_UNFINISHED or not word.isalpha() or analysis.is_unspaced(word):
        return ()
    own, stems = lexicon.pages_with([word])[word], lexicon.word(word).stems
    longer = lexicon.completions(word, MOST_COMPLETIONS, least_pages=own)
    others = tuple(each for each in longer if lexicon.word(each).stems != stems)
    return () if others and own and lexicon.is_common(word) else others


def rewritten(text: str, tokens: Sequence[Token]) -> str:
    """The query's text with its mended words."""
    spans: dict[tuple[int, int], list[str]] = {}
    for token in tokens:
        if token.is_mended:
            spans.setdefault((token.start, token.end), []).append(token.text)
    for (start, end), words in reversed(spans.items()):
        text = text[:start] + " ".join(words) + text[end:]
    return text


def _join(tokens: list[Token], place: int, lexicon: Lexicon) -> bool:
    """Make one token of this and a neighbour, if pages have that word."""
    for first in (place, place - 1):
        if 0 <= first < len(tokens) - 1:
            left, right = tokens[first], tokens[first + 1]
            joined = left.text + right.text
            is_adjacent = 0 <= right.start - left.end <= 1
            if is_adjacent and lexicon.pages_with([joined])[joined]:
                token = replace(left, text=joined, end=right.end, is_mended=True)
                tokens[first : first + 2] = [token]
                return True
    return False


def _halves(word: str, least: int) -> list[tuple[str, str]]:
    if len(word) > _LONGEST_SPLIT:
        return []
    return [(word[:cut], word[cut:]) for cut in range(least, len(word) - least + 1)]


def _split_at_humps(token: Token, lexicon: Lexicon) -> tuple[str, ...]:
    are_known = len(token.humps) > 1 and all(lexicon.pages_with(token.humps).values())
    return token.humps if are_known else ()


def _split(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    """Two words that some page has next to each other, as `wi fi` or `e mail`."""
    # A single letter at the end is more likely a slip than the `s` of `owner's`.
    halves = [pair for pair in _halves(word, 1) if len(pair[1]) > 1 or pair[1].isdigit()]
    # And `a bout` is no better than `about` misspelt.
    halves = [pair for pair in halves if not all(map(lexicon.is_stop_word, pair))]
    found = lexicon.pages_with_exactly(halves)
    return max(found, key=found.__getitem__, default=())


def _split_loosely(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    """Two longer words that some page has both of, in any form and order."""
    halves = _halves(word, _LEAST_LOOSE_PART)
    counts = lexicon.count([AllOf(tuple(map(lexicon.anywhere, pair))) for pair in halves])
    return halves[counts.index(max(counts))] if any(counts) else ()


def _is_spellable(word: str) -> bool:
    has_usual_length = _LEAST_FOR_ONE_EDIT <= len(word) <= _LONGEST_RESPELLED
    return has_usual_length and word.isalpha() and not analysis.is_unspaced(word)


def _near(word: str, candidates: Iterable[str], most_edits: int) -> dict[int, list[str]]:
    """The candidates that are one edit away, and those that are two."""
    found = process.extract(
        word,
        sorted(set(candidates)),
        scorer=OSA.distance,
        score_cutoff=most_edits,
        limit=_MOST_CANDIDATES,
    )
    return {n: [other for other, edits, _ in found if edits == n] for n in (1, 2)}


def _corrected(word: str, context: _OtherWords, lexicon: Lexicon) -> tuple[str, ...]:
    """A respelling, unless it is an everyday word that the site merely lacks."""
    respelled = _respelled(word, context, lexicon)
    return () if respelled and lexicon.is_common(word) else respelled


def _respelled(word: str, context: _OtherWords, lexicon: Lexicon) -> tuple[str, ...]:
    if not _is_spellable(word):
        return ()
    most_edits = 2 if len(word) >= _LEAST_FOR_TWO_EDITS else 1
    near = _near(word, lexicon.engine.neighbours(word), most_edits)
    for candidates in (near[1], _with_other_start(word), near[2], _by_stem(word, lexicon)):
        if known := lexicon.known(candidates):
            return (_likeliest(list(known), context, lexicon),)
    return ()


def _by_stem(word: str, lexicon: Lexicon) -> Iterator[str]:
    """Words whose stem is one edit from this one's. A small site may have only `mattresses`."""
    proposals = list(lexicon.engine.vocabulary("text", word[:2]))
    for language in lexicon.languages:
        stem = languages.stems([word], language, {})[word]
        if len(stem) >= _LEAST_STEM:
            stems = languages.stems(proposals, language, {})
            near = _near(stem, stems.values(), most_edits=1)[1]
            yield from (each for each in proposals if stems[each] in near)


def _with_other_start(word: str) -> list[str]:
    """The near misses with another first letter, which the engines do not propose."""
    candidates = [word[1] + word[0] + word[2:]]
    # Short words have too many rhymes.
    if len(word) > _LEAST_FOR_ONE_EDIT:
        candidates.append(word[1:])
        candidates += (letter + rest for rest in (word, word[1:]) for letter in ascii_lowercase)
    return candidates


def _likeliest(commonest_first: list[str], context: _OtherWords, lexicon: Lexicon) -> str:
    """The candidate that most pages have after the previous word, or else with the rarest."""
    rivals = commonest_first[:_MOST_RIVALS]
    if len(rivals) == 1:
        return rivals[0]
    if context.previous and not lexicon.is_stop_word(context.previous):
        pairs = [(context.previous, word) for word in commonest_first[:_MOST_FOLLOWERS]]
        if found := lexicon.pages_with_exactly(pairs):
            _, follower = max(found, key=found.__getitem__)
            return follower
    if context.rarest is None:
        return rivals[0]
    beside = lexicon.anywhere(context.rarest)
    counts = lexicon.count([AllOf((Words("text", (word,)), beside)) for word in rivals])
    return rivals[counts.index(max(counts))]
