"""Which of several equal pages is the one to index.

Among the pages of one text, the *leader* is the best that has no canonical link. Only a leader can
be named by another page's canonical link. The *winner* is the best that names no leader, and the
one that is indexed. No other page of that text matters to anyone but itself.
"""

from collections.abc import Collection, Mapping

from webbase.records import HAS_TEXT, Page

Winners = Mapping[bytes | None, Page]
"""By text key."""


def _rank(page: Page) -> tuple[int, str]:
    return len(page.url), page.url


def _can_be_named(page: Page) -> bool:
    return page.named_id is None and bool(page.marks & HAS_TEXT)


def originals(candidates: Collection[Page]) -> dict[int, int | None]:
    """The page that each is a duplicate of, or None.

    A page's answer is right if all that share its text key are given, and the same for every
    page that their canonical links name.
    """
    leaders: dict[bytes | None, Page] = {}
    for page in sorted(candidates, key=_rank):
        if page.named_id is None:
            leaders.setdefault(page.text_key, page)
    named = {page.url_id for page in leaders.values() if _can_be_named(page)}
    winners: dict[bytes | None, int] = {}
    found: dict[int, int | None] = {}
    for page in sorted(candidates, key=_rank):
        if page.named_id in named:
            found[page.url_id] = page.named_id
        else:
            winner = winners.setdefault(page.text_key, page.url_id)
            found[page.url_id] = None if winner == page.url_id else winner
    return found


def may_lead(page: Page, winners: Winners) -> bool:
    """Whether a stored page is the winner of its text, or could be the leader."""
    if page.text_key is None:
        return False
    winner = winners.get(page.text_key)
    if winner is None or winner.url_id == page.url_id:
        return True
    return page.named_id is None and winner.named_id is not None


def sure_original(page: Page, canonical: Page | None, winners: Winners) -> Page | None:
    """What a newcomer to a text duplicates, or None if only `originals` can tell.

    `canonical` is the stored page that it names.
    """
    if canonical and _can_be_named(canonical) and may_lead(canonical, winners):
        return canonical if canonical.duplicate_of is None else None
    winner = winners.get(page.text_key)
    if winner is None or _rank(page) < _rank(winner) or may_lead(page, winners):
        return None
    return winner
