"""The words of an index, as far as one search may know of them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from indexer_hooks.engines import fields
from indexer_hooks.engines.base import Engine
from indexer_hooks.engines.query_plan import (
    AllOf,
    AnyOf,
    Infix,
    Labels,
    Node,
    Pages,
    Words,
    restricted,
)
from indexer_hooks.search.query_types import Word
from indexer_hooks.text import analysis, languages

_MOST_CANDIDATES = 60
_MAIN_LANGUAGE = 0.2
"""A main language's least share of the pages. One Danish page must not make `dog` a stop word."""
_LEAST_PART = 4
_UMLAUT_E = re.compile(r"(?<=[ao])e|(?<=(?<![aeq])u)e")


class Lexicon:
    """Tells one search which words pages have, in which forms, and how often.

    An engine's word list has words of deleted pages, and of pages outside the scope. So it only
    proposes, and a word is known when a page within the scope is counted for it.
    """

    def __init__(self, engine: Engine, scope: AllOf | None, accented: Mapping[str, str]) -> None:
        self.engine, self._scope, self._accented = engine, scope, accented
        self._counted: dict[Node, int] = {}
        labels = engine.vocabulary("labels", fields.STEMMER_LABEL)
        pages = {label.removeprefix(fields.STEMMER_LABEL): n for label, n in labels.items()}
        pages = pages or {languages.FALLBACK: 1}
        self._pages_by_language, self.languages = pages, sorted(pages)
        self.commonest_language = max(self.languages, key=pages.__getitem__)
        least = min(_MAIN_LANGUAGE * sum(pages.values()), max(pages.values()))
        self._main_languages = [language for language in pages if pages[language] >= least]

    def word(self, text: str, *, even_if_stop_word: bool = False) -> Word:
        stems = {
            language: languages.stems([text], language, self._accented)[text]
            for language in self.languages
            if even_if_stop_word or not languages.is_stop_word(text, language)
        }
        return Word(text, stems)

    def is_stop_word(self, text: str) -> bool:
        return any(languages.is_stop_word(text, language) for language in self._main_languages)

    def is_common(self, text: str) -> bool:
        written = self._accented.get(text, text)
        return any(languages.is_common(written, language) for language in self._main_languages)

    def parts(self, text: str, *, stemmed: bool) -> dict[str, str]:
        """By language, what to look for inside its compounds."""
        if len(text) < _LEAST_PART or not text.isalpha() or analysis.is_unspaced(text):
            return {}
        parts = {}
        for language, stem in self.word(text).stems.items():
            if language in languages.COMPOUNDING and self._may_be_word_of(language, text):
                whole = _UMLAUT_E.sub("", text) if language == "de" else text
                parts[language] = stem if stemmed and len(stem) >= _LEAST_PART else whole
        return parts

    def _may_be_word_of(self, language: str, text: str) -> bool:
        """Looking inside words reads the whole word list, which a few stray pages must not cost."""
        if language in self._main_languages:
            return True
        return self.pages_with([text])[text] <= self._pages_by_language[language]

    def inside(self, parts: Mapping[str, str], field: str = "text") -> Node:
        """Pages with a word that has the part for their language in it."""
        return AnyOf(
            tuple(
                AllOf((Infix(field, part), Labels((fields.STEMMER_LABEL + language,))))
                for language, part in parts.items()
            )
        )

    def pages_inside(self, parts: Mapping[str, str]) -> int:
        return self.count([self.inside(parts)])[0] if parts else 0

    def forms(self, word: Word, weights: Mapping[str, float]) -> Node:
        """Pages with the word in these fields, each page by the stem of its own language."""
        speakers: dict[str, list[str]] = {}
        for language, stem in word.stems.items():
            speakers.setdefault(stem, []).append(fields.STEMMER_LABEL + language)
        options: list[Node] = []
        for stem, labels in speakers.items():
            node: Node = AnyOf(
                tuple(
                    Words(field, (word.text if field in fields.EXACT else stem,), weight)
                    for field, weight in weights.items()
                )
            )
            if len(labels) < len(self.languages):
                node = AllOf(required=(node, Labels(tuple(labels))))
            options.append(node)
        return options[0] if len(options) == 1 else AnyOf(tuple(options))

    def anywhere(self, text: str) -> Node:
        """Pages that have the word in any form."""
        word = self.word(text, even_if_stop_word=True)
        return self.forms(
            word, dict.fromkeys(("text", "text_stems", "about_stems", "aside_stems"), 1.0)
        )

    def count(self, nodes: Sequence[Node]) -> list[int]:
        if new := [node for node in dict.fromkeys(nodes) if node not in self._counted]:
            scoped = [restricted(node, self._scope) for node in new]
            self._counted.update(zip(new, self.engine.count(scoped), strict=True))
        return [self._counted[node] for node in nodes]

    def urls(self, node: Node, most: int) -> list[str]:
        return [url for url, _ in self.engine.rank(restricted(node, self._scope), most, 0).hits]

    def among(self, urls: Iterable[str], node: Node) -> list[str]:
        """Those of the pages that match."""
        named = tuple(urls)
        return self.urls(AllOf((Pages(named), node)), len(named)) if named else []

    def rarity(self, pages: int) -> float:
        """What BM25 gives one mention, in a page of usual length, of a word on so many pages."""
        (every,) = self.count([AllOf()])
        return math.log(1 + (max(every - pages, 0) + 0.5) / (pages + 0.5))

    def pages_with(self, texts: Iterable[str]) -> dict[str, int]:
        """For each word, how many pages have it in any form."""
        texts = list(texts)
        return dict(zip(texts, self.count(list(map(self.anywhere, texts))), strict=True))

    def pages_with_exactly(self, phrases: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
        """Those of the words or phrases that pages have, and how many do."""
        phrases = list(phrases)
        counts = self.count([Words("text", words) for words in phrases])
        return {words: count for words, count in zip(phrases, counts, strict=True) if count}

    def known(self, words: Iterable[str]) -> dict[str, int]:
        """Those of the words that pages have exactly, and how many do, the commonest first."""
        found = self.pages_with_exactly((word,) for word in words)
        return {word: pages for (word,), pages in Counter(found).most_common()}

    def completions(self, prefix: str, most: int, least_pages: int = 1) -> list[str]:
        """The known words that start so, the commonest first."""
        listed = self.engine.vocabulary("text", prefix)
        listed = {word: pages for word, pages in listed.items() if pages >= least_pages}
        proposed = sorted(listed, key=lambda word: (-listed[word], word))[:_MOST_CANDIDATES]
        return [word for word, pages in self.known(proposed).items() if pages >= least_pages][:most]
