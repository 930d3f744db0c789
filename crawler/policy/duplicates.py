"""Which of several equal pages is the one to index."""

from collections.abc import Collection

from webbase.records import HAS_TEXT, Page


def _rank(page: Page) -> tuple[int, str]:
    return len(page.url), page.url


def originals(candidates: Collection[Page]) -> dict[int, int | None]:
    """The page that each is a duplicate of, or None.

    A page's answer is right if all that share its text key are given, and the same for every
    page that their canonical links name.
    """
    leaders: dict[bytes | None, Page] = {}
    for page in sorted(candidates, key=_rank):
        if page.canonical_id is None:
            leaders.setdefault(page.text_key, page)
    named = {page.url_id for page in leaders.values() if page.marks & HAS_TEXT}
    winners: dict[bytes | None, int] = {}
    found: dict[int, int | None] = {}
    for page in sorted(candidates, key=_rank):
        if page.canonical_id in named:
            found[page.url_id] = page.canonical_id
        else:
            winner = winners.setdefault(page.text_key, page.url_id)
            found[page.url_id] = None if winner == page.url_id else winner
    return found
