"""Finding the pages that too many others name as canonical, as a broken template does."""

from collections.abc import Collection, Mapping

from webbase.db.transaction import Tx
from webbase.pages import pages, texts
from webbase.records import Page

MOST_TITLES = 10
_SAMPLE = 20


def _claim(page: Page | None) -> tuple[int, int, int | None] | None:
    """Differs if the page names another, or may have another title."""
    if page is None or page.canonical_id is None:
        return None
    return page.canonical_id, page.version, page.recipe


def in_question(tx: Tx, changes: Collection[tuple[Page | None, Page]]) -> tuple[set[int], set[int]]:
    """From pages as they were and are: those that may have gained titles, or be left with few."""
    gaining, losing = set(), set()
    newcomers: dict[int, dict[int, int]] = {}
    for old, new in changes:
        if new.is_document and not (old and old.is_document):
            gaining.add(new.url_id)
        if _claim(old) != _claim(new):
            if new.canonical_id:
                newcomers.setdefault(new.canonical_id, {})[new.url_id] = new.version
            if old and old.canonical_id:
                losing.add(old.canonical_id)
    unsaved = {new.url_id for _, new in changes}
    for target, versions in newcomers.items():
        known = _some_titles(tx, target, unsaved)
        # The thousands of orderings of one list repeat its title, and need no recount.
        if not (known and texts.titles(tx, versions) <= known):
            gaining.add(target)
    return gaining, {key for key in losing if len(_some_titles(tx, key, unsaved)) <= MOST_TITLES}


def _some_titles(tx: Tx, target: int, unsaved: set[int]) -> set[str]:
    """Of a few of the stored pages that name the target."""
    claims = pages.canonical_claims(tx, [target], limit=_SAMPLE)
    return texts.titles(tx, {key: version for key, _, version in claims if key not in unsaved})


def overnamed(tx: Tx, targets: set[int], unsaved: Mapping[int, Page]) -> set[int]:
    """Those of the targets that pages with too many different titles name."""
    naming: dict[int, dict[int, int]] = {target: {} for target in targets}
    for url_id, target, version in pages.canonical_claims(tx, targets):
        if url_id not in unsaved:
            naming[target][url_id] = version
    for page in unsaved.values():
        if page.canonical_id in naming:
            naming[page.canonical_id][page.url_id] = page.version
    return {
        target
        for target, versions in naming.items()
        if len(versions) > MOST_TITLES and len(texts.titles(tx, versions)) > MOST_TITLES
    }
