"""Finding the canonical links that name a page with another text, and so do not count.

Page 2 of a list often names page 1, and a broken template has every page name the home page.
"""

import re
from collections.abc import Collection, Mapping

from webbase.db.transaction import Tx, chunks
from webbase.pages import pages, texts
from webbase.records import Page


def in_question(tx: Tx, changes: Collection[tuple[Page | None, Page]]) -> set[int]:
    """From pages as they were and are: the ids of those whose link must be judged again."""
    changed = [new for old, new in changes if _facts(old) != _facts(new)]
    naming = pages.with_canonicals(tx, [page.url_id for page in changed])
    return {*naming, *(page.url_id for page in changed)}


def _facts(page: Page | None) -> tuple[object, ...] | None:
    if page is None or not page.is_document:
        return None
    return page.canonical_id, page.text_hash, page.recipe


def misnamed(tx: Tx, claims: Mapping[Page, Page]) -> set[int]:
    """The ids of those pages that say something else than the page that each names."""
    found = set()
    for batch in chunks([page for page in claims if page.text_hash != claims[page].text_hash], 100):
        versions = {each.url_id: each.version for page in batch for each in (page, claims[page])}
        words = {
            text.url_id: set(re.findall(r"\w+", texts.content(text).lower()))
            for text in texts.versions(tx, versions)
        }
        for page in batch:
            own, other = (words.get(each.url_id, set()) for each in (page, claims[page]))
            if own and 2 * len(own & other) <= min(len(own), len(other)):
                found.add(page.url_id)
    return found
