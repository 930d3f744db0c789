"""Finding the operator's synonyms in a query, by word form."""

from collections.abc import Sequence

from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.mending import Token
from indexer_hooks.search.query_intent import Word, Wording, phrase
from indexer_hooks.text import analysis, languages

_MOST_SYNONYMS = 12

_Phrase = tuple[str, ...]


class Thesaurus:
    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._groups = [[tuple(analysis.words(each)) for each in group] for group in groups]
        self._accented = languages.accented_spellings(" ".join(map(" ".join, groups)))
        self._longest = max((len(words) for group in self._groups for words in group), default=0)
        self._tables: dict[str, dict[_Phrase, list[_Phrase]]] = {}

    def matches(
        self, tokens: Sequence[Token], lexicon: Lexicon
    ) -> dict[tuple[Token, ...], list[Wording]]:
        """Each run of tokens that has synonyms, and those."""
        found: dict[tuple[Token, ...], list[Wording]] = {}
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

    def _table(self, language: str) -> dict[_Phrase, list[_Phrase]]:
        """From a phrase's stems to the other phrases of its groups."""
        if language not in self._tables:
            table: dict[_Phrase, list[_Phrase]] = {}
            for group in self._groups:
                for words in group:
                    stems = languages.stems(words, language, self._accented)
                    others = table.setdefault(tuple(stems[word] for word in words), [])
                    others += (other for other in group if other != words)
            self._tables[language] = table
        return self._tables[language]

    def _wording(self, words: _Phrase, lexicon: Lexicon) -> Wording:
        # `to` and `let` in any order would say nothing of `to let`.
        if any(analysis.is_unspaced(word) or lexicon.is_stop_word(word) for word in words):
            return phrase(words)
        stems = {each: languages.stems(words, each, self._accented) for each in lexicon.languages}
        return Wording(tuple(Word(w, {each: stems[each][w] for each in stems}) for w in words))
