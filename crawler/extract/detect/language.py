"""A text's language, as a primary tag such as `en`."""

import re

import gcld3

_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][\w-]*)?\s*", re.I | re.ASCII).fullmatch
_NO_LANGUAGE = ("und", "mul", "mis", "zxx", "un", "xx", "xxx")
_RENAMED = {"iw": "he", "in": "id", "ji": "yi", "jw": "jv"}
_SHORTEST, _SAMPLE = 30, 1000
"""In bytes. A few words prove nothing, and half a page of print proves enough."""
_SHORT, _SURE = 100, 0.99
"""Under so many bytes the detector often calls a wrong guess reliable, so it must be this sure."""
_DETECTOR = gcld3.NNetLanguageIdentifier(min_num_bytes=_SHORTEST, max_num_bytes=_SAMPLE)
"""Its minimum counts what is left without digits, punctuation and repeats."""
_REFUSED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
"""Holds all that the detector stops reading at, and hardly a letter in use."""


def primary_tag(declared: str | None) -> str | None:
    """`en` for `en-GB`. A list of languages, or a template's placeholder, declares none."""
    match = _TAG(declared or "")
    if not match or (tag := match[1].lower()) in _NO_LANGUAGE:
        return None
    return _RENAMED.get(tag, tag)


def detect(text: str) -> str | None:
    sample = _REFUSED.sub(" ", text[:_SAMPLE]).encode()
    guess = _DETECTOR.FindLanguage(sample)
    if not guess.is_reliable or (len(sample) < _SHORT and guess.probability < _SURE):
        return None
    # A tag such as `ru-Latn` is for a romanised text, which that language's stemmer cannot read.
    return None if "-" in guess.language else primary_tag(guess.language)
