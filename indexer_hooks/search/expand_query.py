"""From a query's text to the intent behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise

from indexer_hooks.engines.query import Query, Term
from indexer_hooks.search import spelling
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.query_types import Concept, QueryIntent, Word, Wording, phrase
from indexer_hooks.search.spelling import Token
from indexer_hooks.text import analysis, hidden_words, languages, unspaced_scripts

MOST_TOKENS = 200
MOST_CONCEPTS = 64
_MOST_SYNONYMS = 12
_MOST_PARTS = 6
"""So many words are looked for inside compounds, since each costs a scan of the word list."""
_MOST_PHRASES = 6
_LONGEST_PHRASE = 12
_OTHER_COMPLETION = 0.7
_LONGER_WORD = 0.5
"""The weight of a completion, if pages have the word as it was typed."""
_SYNONYM = 0.8

_Phrase = tuple[str, ...]
_Alternatives = dict[tuple[Token, ...], list[Wording]]
"""Runs of tokens, and other ways to say each."""


class Thesaurus:
    """Finds the operator's synonyms in a query, by word form."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._groups = [[tuple(analysis.words(each)) for each in group] for group in groups]
        self._accented = languages.accented_spellings(" ".join(map(" ".join, groups)))
        self._longest = max((len(words) for group in self._groups for words in group), default=0)
        self._table = cache(self._make_table)

    def matches(self, tokens: Sequence[Token], lexicon: Lexicon) -> _Alternatives:
        """Each run of tokens that has synonyms, and those."""
        found: _Alternatives = {}
        if not self._groups:
            return found
        words = [lexicon.word(token.text, even_if_stop_word=True) for token in tokens]
        for start in range(len(tokens)):
            for end in range(start + 1, min(start + self._longest, len(tokens)) + 1):
                others = dict.fromkeys(
                    other
                    for language in lexicon.languages
                    for other in self._table(language).get(
                        tuple(word.stems[language] for word in words[start:end]), ()
                    )
                )
                if others:
                    wordings = [self._wording(other, lexicon) for other in others]
                    found[tuple(tokens[start:end])] = wordings[:_MOST_SYNONYMS]
        return found

    def _make_table(self, language: str) -> dict[_Phrase, list[_Phrase]]:
        """From a phrase's stems to the other phrases of its groups."""
        table: dict[_Phrase, list[_Phrase]] = {}
        for group in self._groups:
            for words in group:
                stems = languages.stems(words, language, self._accented)
                others = table.setdefault(tuple(stems[word] for word in words), [])
                others += (other for other in group if other != words)
        return table

    def _wording(self, words: _Phrase, lexicon: Lexicon) -> Wording:
        # `to` and `let` in any order would say nothing of `to let`.
        if any(analysis.is_unspaced(word) or lexicon.is_stop_word(word) for word in words):
            return phrase(words)
        stems = {each: languages.stems(words, each, self._accented) for each in lexicon.languages}
        return Wording(tuple(Word(w, {each: stems[each][w] for each in stems}) for w in words))


def understand(
    query: Query, lexicon: Lexicon, thesaurus: Thesaurus, *, as_typed: bool = False
) -> QueryIntent:
    """Mend the query's words, and work out which forms and synonyms would meet each."""
    binding = replace(query, clauses=tuple(filter(_binds, query.clauses)))
    loose = (term for clause in query.clauses if not _binds(clause) for term in clause)
    typed = spelling.tokenize(query, loose)[:MOST_TOKENS]
    numbers = _grouped_numbers(query.text, typed, lexicon)
    spared = {token for run in thesaurus.matches(typed, lexicon) | numbers for token in run}
    tokens = typed if as_typed else spelling.mend(typed, lexicon, spared)
    alternatives = thesaurus.matches(tokens, lexicon) | numbers
    concepts = [*_concepts(tokens, lexicon, alternatives), *_joined(tokens, lexicon)]
    concepts += (Concept((phrase(term.words),)) for term in binding.sought)
    return QueryIntent(
        text=spelling.rewritten(query.text, tokens),
        binding=binding,
        concepts=_most_telling(concepts, lexicon),
        compounds=_first_few(_compounds(tokens)),
        neighbours=_first_few(_neighbours(tokens, lexicon)),
        is_optional=bool(binding.sought) or not typed,
    )


def _binds(clause: tuple[Term, ...]) -> bool:
    return any(term.scope != "anywhere" or term.negated or term.is_quoted for term in clause)


def _grouped_numbers(text: str, tokens: Sequence[Token], lexicon: Lexicon) -> _Alternatives:
    """`10000` is a synonym of `10,000`, and the index has it for every other grouping."""
    return {
        run: [Wording((lexicon.word(digits),))]
        for digits, start, end in hidden_words.grouped_numbers(text)
        if (run := tuple(token for token in tokens if start <= token.start < end))
    }


def _concepts(
    tokens: Sequence[Token], lexicon: Lexicon, alternatives: _Alternatives
) -> Iterator[Concept]:
    synonyms: dict[Token, list[Wording]] = {}
    for run, others in alternatives.items():
        # Each word of `wheelie bin` is met by `dustbin`, which must count once in all.
        for token in run:
            weighted = (replace(other, weight=_SYNONYM / len(run)) for other in others)
            synonyms.setdefault(token, []).extend(weighted)
    has_only_stop_words = all(lexicon.is_stop_word(token.text) for token in tokens)
    pages = lexicon.pages_with(token.text for token in tokens)
    in_compounds = [each for each in tokens if not lexicon.is_stop_word(each.text)][:_MOST_PARTS]
    for token in tokens:
        if token.is_prefix:
            completions = lexicon.completions(token.text, spelling.MOST_COMPLETIONS)
            wordings = [Wording((lexicon.word(w, even_if_stop_word=True),)) for w in completions]
            yield Concept(tuple(wordings), prefix=token.text)
            continue
        wordings = []
        is_meant = has_only_stop_words or token.is_mended
        word = lexicon.word(token.text, even_if_stop_word=is_meant)
        if pages[token.text] and word.stems and not analysis.is_unspaced(token.text):
            wordings.append(Wording((word,)))
        wordings += synonyms.get(token, ())
        weight = _OTHER_COMPLETION if token.is_mended else _LONGER_WORD
        for other in token.completions:
            if other != token.text:
                wordings.append(Wording((lexicon.word(other),), weight))
        parts = lexicon.parts(token.text, stemmed=True) if token in in_compounds else {}
        inside = lexicon.pages_inside(parts)
        if wordings or inside:
            is_minor = lexicon.is_stop_word(token.text) and not (is_meant or token in synonyms)
            count = max(pages[token.text], inside, 1)
            yield Concept(tuple(wordings), count, parts=parts if inside else {}, is_minor=is_minor)
    pieces = [piece for run in _unspaced_runs(tokens) for piece in unspaced_scripts.pieces(run)]
    for piece, count in lexicon.pages_with_exactly(pieces).items():
        yield Concept((phrase(piece),), count)


def _unspaced_runs(tokens: Sequence[Token]) -> Iterator[tuple[str, ...]]:
    for (_, is_unspaced), run in groupby(tokens, lambda t: (t.term, analysis.is_unspaced(t.text))):
        if is_unspaced:
            yield tuple(token.text for token in run)


def _joined(tokens: Sequence[Token], lexicon: Lexicon) -> Iterator[Concept]:
    """Two known words that pages write as one: `e-mail`, or `data base` if none writes it so."""
    pairs = [
        (left, right)
        for left, right in pairwise(tokens[: _MOST_PHRASES + 1])
        if not (left.is_mended or right.is_mended or analysis.is_unspaced(left.text))
        and (left.term == right.term or not lexicon.is_stop_word(left.text))
    ]
    pages = lexicon.known(left.text + right.text for left, right in pairs)
    for left, right in pairs:
        joined = left.text + right.text
        if count := pages.get(joined):
            is_hyphenated = left.term == right.term
            if is_hyphenated or not lexicon.pages_with_exactly([(left.text, right.text)]):
                yield Concept((Wording((lexicon.word(joined),)),), count)


def _most_telling(concepts: list[Concept], lexicon: Lexicon) -> tuple[Concept, ...]:
    """Keep the concepts that are rare and repeated, since a long query repeats its subject."""
    distinct = [
        replace(each, times=concepts.count(each))
        for place, each in enumerate(concepts)
        if each not in concepts[:place]
    ]
    distinct.sort(key=lambda each: (each.is_minor, -each.times * lexicon.rarity(each.pages)))
    return tuple(distinct[:MOST_CONCEPTS])


def _compounds(tokens: Sequence[Token]) -> Iterator[tuple[str, ...]]:
    for _, parts in groupby(tokens, lambda token: token.term):
        yield tuple(token.text for token in parts)


def _neighbours(tokens: Sequence[Token], lexicon: Lexicon) -> Iterator[tuple[str, ...]]:
    for left, right in pairwise(tokens):
        # In a short query a stop word may be half of a name, such as `group by`.
        are_telling = len(tokens) <= 3 or not any(
            lexicon.is_stop_word(token.text) for token in (left, right)
        )
        if left.term != right.term and are_telling:
            yield left.text, right.text


def _first_few(phrases: Iterator[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    usable = [words for words in dict.fromkeys(phrases) if 1 < len(words) <= _LONGEST_PHRASE]
    return tuple(usable[:_MOST_PHRASES])
