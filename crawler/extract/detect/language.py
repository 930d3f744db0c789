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
"""The detector's minimum counts what is left without digits, punctuation and repeats."""
_REFUSED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
"""Holds all that the detector stops reading at, and hardly a letter in use."""
_IDENTIFIER = re.compile(r"\b[A-Za-z\d]++(?:[-_.][A-Za-z\d]+)+")
"""The detector would take names such as `sql_stmt` or `lang.html` for Danish or Latin."""
_ENGLISH = {"the", "and", "of", "to", "that", "with", "for", "this", "you", "are", "from", "it"}
_SHARE_OF_ENGLISH, _PLAINLY_ENGLISH = 0.08, 0.12
"""English prose has about a fifth of such words, and that of other languages next to none."""
_IS_SENTENCES = re.compile(r"[^{}<>=_|\\]{40,}[.!?।]|.{15,}[。！？]").fullmatch
_IN_URL = re.compile(r"(?:/|[?&](?:lang|language|locale|hl)=)([a-z]{2})(?:[-_]\w{2,4})?(?=[/.&]|$)")


def of_text(text: str, declared: str | None, url: str) -> str | None:
    """The language that was declared, unless the text speaks against it.

    Templates say `en` whatever they hold. Any other tag was chosen by someone, and the detector
    confuses neighbours, so it gives way only if the URL agrees with the text.
    """
    if declared is None:
        # Counting words takes a tenth of the detector's time.
        return "en" if len(text) >= _SAMPLE and is_english(text, _PLAINLY_ENGLISH) else detect(text)
    in_url = set(_IN_URL.findall(url))
    if declared == "en":
        if is_english(text):
            return declared
        # Lists of names and code would mislead the detector.
        prose = " ".join(filter(_IS_SENTENCES, text[: 5 * _SAMPLE].split("\n")))
        if len(prose.encode()) >= _SHORT and (found := detect(prose, always_sure=True)):
            return found
    if in_url and declared not in in_url and (found := detect(text)) in in_url:
        return found
    return declared


def is_english(text: str, share: float = _SHARE_OF_ENGLISH) -> bool:
    words = text[: 2 * _SAMPLE].lower().split()
    return sum(map(_ENGLISH.__contains__, words)) > share * len(words)


def primary_tag(declared: str | None) -> str | None:
    """`en` for `en-GB`. A list of languages, or a template's placeholder, declares none."""
    match = _TAG(declared or "")
    if not match or (tag := match[1].lower()) in _NO_LANGUAGE:
        return None
    return _RENAMED.get(tag, tag)


def detect(text: str, *, always_sure: bool = False) -> str | None:
    sample = _IDENTIFIER.sub("", _REFUSED.sub(" ", text[:_SAMPLE])).encode()
    guess = _DETECTOR.FindLanguage(sample)
    must_be_sure = always_sure or len(sample) < _SHORT
    if not guess.is_reliable or (must_be_sure and guess.probability < _SURE):
        return None
    # A tag such as `ru-Latn` is for a romanised text, which that language's stemmer cannot read.
    return None if "-" in guess.language else primary_tag(guess.language)
