"""Word forms and stop words, in each language that Snowball has a stemmer for."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

import Stemmer

from indexer_hooks.text import analysis

FALLBACK = "en"
"""For a language with no stemmer. It leaves other scripts alone, and helps with loan words."""
WITH_PREFIXES = ("ar", "id")
"""Their stemmers also cut a word's start."""
COMPOUNDING = ("da", "de", "et", "fi", "hu", "nl", "no", "sv")
"""They write a compound as one word."""

_COMMON_WORDS = 20_000
_ALIASES = {"nb": "no", "nn": "no", "hr": "sr", "bs": "sr", "ms": "id"}
_SAMPLE = 2000
_LEAST_EVIDENCE = 3
_MOST_REMEMBERED = 50_000
_LETTERS = re.compile(r"[^\W\d_]+")


def stemmer_for(language: str | None, text: str) -> str:
    """The language whose stemmer suits a page: the one that it declares, or else a guess."""
    if not language:
        return _guess(text)
    return _with_stemmer(_ALIASES.get(language, language))


@lru_cache(maxsize=256)
def _with_stemmer(language: str) -> str:
    try:
        Stemmer.Stemmer(language)
    except (KeyError, ValueError):
        return FALLBACK
    return language


def _guess(text: str) -> str:
    sample = _all_stop_words().intersection(analysis.words(text[:_SAMPLE]))
    evidence = {language: len(sample & words) for language, words in _stop_lists().items()}
    best = max(evidence, key=evidence.__getitem__)
    return best if evidence[best] >= _LEAST_EVIDENCE + evidence[FALLBACK] else FALLBACK


@cache
def _stop_lists() -> dict[str, frozenset[str]]:
    from whoosh.lang.stopwords import stoplists

    return {
        language: frozenset(analysis.words(" ".join(words)))
        for language, words in sorted(stoplists.items())
    }


@cache
def _all_stop_words() -> frozenset[str]:
    return frozenset[str]().union(*_stop_lists().values())


def is_stop_word(word: str, language: str) -> bool:
    return word in _stop_lists().get(language, ())


def is_common(written: str, language: str) -> bool:
    """Whether it is an everyday word. The first call for a language takes up to a second."""
    return written in _common_words(language)


@cache
def _common_words(language: str) -> frozenset[str]:
    from spellchecker import SpellChecker

    if language not in SpellChecker.languages():
        return frozenset()
    counts = SpellChecker(language).word_frequency.dictionary
    # Some lists give most of their words one count, so all that tie with the last are kept.
    least = sorted(counts.values(), reverse=True)[:_COMMON_WORDS][-1]
    return frozenset(word for word, count in counts.items() if count >= least)


def accented_spellings(text: str) -> dict[str, str]:
    """The words of a text that lose accents when they are indexed, each as it was written."""
    if text.isascii():
        return {}
    chunks = " ".join(chunk for chunk in set(text.lower().split()) if not chunk.isascii())
    written = sorted(set(_LETTERS.findall(chunks)))
    return {folded: word for word in written if (folded := analysis.fold(word)) != word}


def with_accents(mended: str, typed: str, model: str) -> str:
    """A mended query, with its new words spelled as the model has them."""
    spellings, own = accented_spellings(model), set(_LETTERS.findall(typed))
    return _LETTERS.sub(lambda m: m[0] if m[0] in own else spellings.get(m[0], m[0]), mended)


def stems(words: Iterable[str], language: str, accented: Mapping[str, str]) -> dict[str, str]:
    """Each word's stem. Endings such as `ção`, `ée` and `ый` are known only with their accents."""
    plain = plain_stems(language)
    found = {word: plain[word] for word in set(words)}
    if language != FALLBACK:
        for word in found.keys() & accented.keys():
            found[word] = "".join(analysis.words(_stem(accented[word], language))) or word
    return found


def _stem(word: str, language: str) -> str:
    # A stemmer has state, so threads cannot share one.
    return str(Stemmer.Stemmer(language, 0).stemWord(word))


class _Stems(dict[str, str]):
    """Learns each word's stem when it first meets it, since pages share most of their words."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, word: str) -> str:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        stem = self[word] = _stem(word, self._language) or word
        return stem


@lru_cache(maxsize=4)
def plain_stems(language: str) -> Mapping[str, str]:
    """The stem of any word, as it is without accents."""
    return _Stems(language)
