"""What an index holds of a page. Every engine is given these words, and only splits at spaces."""

from dataclasses import dataclass
from posixpath import splitext
from urllib.parse import unquote

import Stemmer

from indexer_hooks.engines import query
from indexer_hooks.hook import Document
from indexer_hooks.text import analysis, hidden_words, languages, url_variants
from indexer_hooks.text.list_pages import is_listing
from webbase import urls

ANALYSER = f"4-snowball-{Stemmer.version().rpartition('.')[0]}"
"""Raise the number with any change to what is indexed, and the next run builds a successor."""

EXACT = ("text", "title")
"""Words as they stand, with their positions."""
STEMMED = ("text_stems", "title_stems", "heading_stems", "about_stems", "aside_stems")
"""Stems, only counted. `about` is the description, the keywords and the file's name."""

STEMMER_LABEL = "stemmer:"
LISTING_LABEL = "kind:listing"
WITHHELD_LABEL = "kind:withheld"


@dataclass(frozen=True, slots=True)
class Searchable:
    """The labels and words by which a page can be found."""

    labels: tuple[str, ...]
    words: dict[str, str]
    """By field, with spaces between them."""


def searchable(document: Document) -> Searchable:
    title = analysis.normalize(document.title)
    # With the title in both, a match there always adds to what a match in the text would score.
    # No query has the word between them, so no phrase runs across.
    words = {"title": title, "text": f"{title} | {analysis.normalize(document.text)}"}
    labels = query.labels(document.url, document.tags, document.content_type, document.language)
    if document.withheld:
        labels.append(WITHHELD_LABEL)
    language = languages.stemmer_for(document.language, document.text)
    words |= _stemmed(document, words, language)
    labels.append(STEMMER_LABEL + language)
    labels.append(family_label(url_variants.parse(document.url, document.language)))
    if is_listing(document):
        labels.append(LISTING_LABEL)
    return Searchable(tuple(labels), words)


def family_label(address: url_variants.PageAddress) -> str:
    """The label that a page shares with its other versions, translations and formats."""
    return f"family:{urls.digest(address.family).hex()[:16]}"


def _stemmed(document: Document, exact: dict[str, str], language: str) -> dict[str, str]:
    about = " ".join([document.description or "", *document.keywords, _file_name(document.url)])
    sources = {
        "text_stems": exact["text"].split() + hidden_words.of(f"{document.title}\n{document.text}"),
        "title_stems": exact["title"].split() + hidden_words.of(document.title),
        "heading_stems": analysis.words("\n".join(document.headings)),
        "about_stems": analysis.words(about),
        "aside_stems": analysis.words(document.aside),
    }
    stems = languages.plain_stems(language)
    if language != languages.FALLBACK:
        accented = languages.accented_spellings(
            f"{document.title} {document.text} {about} {document.aside}"
        )
        stems = languages.stems(set().union(*sources.values()), language, accented)
    return {field: " ".join(map(stems.__getitem__, words)) for field, words in sources.items()}


def _file_name(url: str) -> str:
    path = urls.split(url)[2].partition("#")[0].partition("?")[0]
    name = unquote(splitext(path.rstrip("/").rpartition("/")[2])[0])
    return "" if name == "index" else name
