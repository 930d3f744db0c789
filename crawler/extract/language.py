"""A text's language, as a primary tag such as `en`."""

import re

import pycld2

_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_][\w-]*)?\s*", re.I | re.ASCII).fullmatch
_NO_LANGUAGE = ("und", "mul", "mis", "zxx", "un", "xx", "xxx")
_RENAMED = {"iw": "he", "in": "id", "ji": "yi", "jw": "jv"}
_SHORTEST, _SAMPLE = 30, 2000
"""In bytes and in characters. A few words prove nothing, and a page of print proves enough."""
_REFUSED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
"""Holds all that the detector refuses, and hardly a letter in use."""


def primary_tag(declared: str | None) -> str | None:
    """`en` for `en-GB`. A list of languages, or a template's placeholder, declares none."""
    match = _TAG(declared or "")
    if not match or (tag := match[1].lower()) in _NO_LANGUAGE:
        return None
    return _RENAMED.get(tag, tag)


def detect(text: str) -> str | None:
    sample = _REFUSED.sub(" ", text[:_SAMPLE]).encode()
    if len(sample) < _SHORTEST:
        return None
    is_reliable, _, languages = pycld2.detect(sample, isPlainText=True)
    _, tag, _, _ = languages[0]
    return primary_tag(tag) if is_reliable else None
