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
_EXCERPT_END = re.compile(r"(?:…|\.\.\.)]?\n")
_LEAST_EXCERPTS = 3
_MOST_LINES_PER_EXCERPT = 8


def is_listing(document: Document) -> bool:
    _, _, path = urls.split(document.url)
    if _ADDRESS.search(path):
        return True
    excerpts = len(_EXCERPT_END.findall(document.text))
    lines = document.text.count("\n")
    return excerpts >= _LEAST_EXCERPTS and lines <= excerpts * _MOST_LINES_PER_EXCERPT
