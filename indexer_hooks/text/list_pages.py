"""Telling the pages that only list other pages from those that are about something."""

import re

from indexer_hooks.hook import Document
from webbase import urls

# How blog engines, wikis and documentation tools name their archives and indexes.
_ADDRESS = re.compile(
    r"/(?:tags?|categor(?:y|ies)|authors?|archives?)(?:/[^/]*[^/\d][^/]*)?/?$"
    r"|/page/\d+/?$"
    r"|/(?:19|20)\d\d(?:/\d\d){0,2}/?$"
    r"|/taxonomy/term/"
    r"|[?&](?:cat|tag|author|m|paged)="
    r"|/(?:genindex[^/]*|[\w-]*(?:mod|book|keyword_?)index|sitemap|a-z)(?:\.html?|/)?$"
    r"|[/=]Category:",
    re.IGNORECASE,
)
_RELEASE_NOTES_ADDRESS = re.compile(
    r"/(?:change-?logs?|release[-_]?(?:notes|log)|release-\d[\d-]*|whatsnew)(?:[/.]|$)",
    re.IGNORECASE,
)
_RELEASE_NOTES_TITLE = re.compile(
    r"\b(?:change ?log|release (?:notes|history))\b|\bwhat.s new in .*\d", re.IGNORECASE
)
_FRONT = re.compile(r"(?:/[a-z]{2})?(?:/(?:blog|news|posts))?(?:/|/index\.\w+)?")
_DATELINE = re.compile(r"^(?=.{6,80}$).*\b(?:19|20)\d\d\b", re.MULTILINE)
_EXCERPT_END = re.compile(r"(?:…|\.\.\.)]?\n")
_LEAST_ENTRIES = 3
_MOST_LINES_PER_EXCERPT = 8


def is_listing(document: Document) -> bool:
    _, _, path = urls.split(document.url)
    # Release notes mention every subject, and explain none.
    if _RELEASE_NOTES_ADDRESS.search(path) or _RELEASE_NOTES_TITLE.search(document.title):
        return True
    if "html" not in document.content_type:
        return False
    # Away from the front, dates under headings are as likely to be school terms as posts.
    is_front_of_blog = _FRONT.fullmatch(path) and _has_dated_entries(document)
    return bool(_ADDRESS.search(path) or is_front_of_blog or _is_excerpts(document.text))


def _has_dated_entries(document: Document) -> bool:
    return min(len(document.headings), len(_DATELINE.findall(document.text))) >= _LEAST_ENTRIES


def _is_excerpts(text: str) -> bool:
    excerpts = len(_EXCERPT_END.findall(text))
    return excerpts >= _LEAST_ENTRIES and text.count("\n") <= excerpts * _MOST_LINES_PER_EXCERPT
