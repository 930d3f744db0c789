"""What a site's pages have in common, and how a sample of them shows it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self, TypeVar

T = TypeVar("T")

FEWEST_PAGES = 6
"""A sample with fewer pages than this teaches nothing."""
NEARLY_ALL = 0.85
"""What merely stands on most pages, such as "This Act is repealed", is content."""
ANY_STEP = "* > "
_MOST_PLACES = 40
_MOST_CHARACTERS = 10_000


class Layout(NamedTuple):
    """What was learnt of a site. It is a part of the recipe by which its pages are read."""

    places: tuple[str, ...] = ()
    """The places whose text nearly all pages repeat. They stay layout when their words change."""
    title: str | None = None
    """A title that tells no pages apart, and so gives way to each page's heading."""
    lines: tuple[str, ...] = ()
    """The lines that most pages set aside."""
    front_page: str | None = None
    """The URL of the one page that `lines` are found on."""

    @classmethod
    def parse(cls, stored: str | None) -> Self:
        if stored is None:
            return cls()
        places, title, lines, front_page = json.loads(stored)
        return cls(tuple(places), title, tuple(lines), front_page)

    def dump(self) -> str:
        return json.dumps(self, ensure_ascii=False)

    def gives_same_text(self, other: Self) -> bool:
        return (self.places, self.title) == (other.places, other.title)

    def aside(self, url: str, lines: Iterable[str]) -> str:
        """What a page can be found by, of the lines that it sets aside."""
        if url == self.front_page:
            return "\n".join(dict.fromkeys([*lines, *self.lines]))
        repeated = set(self.lines)
        return "\n".join(line for line in dict.fromkeys(lines) if line not in repeated)

    def in_words(self) -> Iterator[str]:
        for place in self.places:
            yield f"layout, and so no page's text: {place}"
        if self.title is not None:
            title = f'the title "{self.title}"' if self.title else "no title"
            yield f"most pages have {title}, and take their heading instead"


NO_LAYOUT = Layout()


class Sample(NamedTuple):
    """One page, as it reads with nothing learnt."""

    title: str
    headings: tuple[str, ...]
    text: str
    aside: str
    places: dict[str, str]
    """The text in each place, without white space."""


def learn(
    pages: Sequence[Sample], current: Sequence[Sample], known: Layout, front_page: str | None
) -> Layout:
    """The layout that these pages show. `current` are those of them that were just checked.

    Copies of different ages disagree about a box whose words change. So only the current ones can
    show that a known place is layout no longer. If all are current, what was known plays no part.
    """
    is_all_current = len(current) == len(pages)
    pages, current = _distinct(pages), _distinct(current)
    texts, now = _repeated_places(pages), _repeated_places(current)
    texts |= {place: now[place] for place in known.places if place in now}
    places = _outermost(texts)
    if len(current) < FEWEST_PAGES and not is_all_current:
        places.update(known.places)
    chosen = tuple(sorted(places)[:_MOST_PLACES])
    lines = [*_repeated_lines(current, chosen), *_repeated_lines(pages, chosen)]
    kept = tuple(sorted(_first_that_fit(dict.fromkeys(lines))))
    return Layout(chosen, _shared_title(pages), kept, front_page if kept else None)


def _distinct(pages: Sequence[Sample]) -> list[Sample]:
    return list({(page.title, page.text): page for page in pages}.values())


def _shared(by_page: Sequence[Iterable[T]], share: float) -> list[T]:
    """What more than this share of the pages have, in the order in which it first appears."""
    if len(by_page) < FEWEST_PAGES:
        return []
    counts = Counter(each for own in by_page for each in dict.fromkeys(own))
    return [each for each, count in counts.items() if count > share * len(by_page)]


def _repeated_places(pages: Sequence[Sample]) -> dict[str, str]:
    found = _shared([page.places.items() for page in pages], NEARLY_ALL)
    # A loose place more easily takes in a page's own words, so no page may have any there.
    return {
        place: text
        for place, text in found
        if not _is_loose(place) or all(page.places.get(place, text) == text for page in pages)
    }


def _is_loose(place: str) -> bool:
    """Whether a place leaves out the names around it, or quotes its heading."""
    return place.startswith(ANY_STEP) or place.endswith('")')


def _outermost(texts: dict[str, str]) -> set[str]:
    """The places that no other holds. A loose one is needed only for text that no other has."""
    exact = {place: text for place, text in texts.items() if not _is_loose(place)}
    places = {place for place in exact if not _lies_in_another(place, exact)}
    loose = texts.keys() - exact.keys()
    for place in sorted(loose, key=lambda each: (-len(texts[each]), each.count("*"), each)):
        if not any(texts[place] in texts[other] for other in places):
            places.add(place)
    return places


def _lies_in_another(place: str, texts: dict[str, str]) -> bool:
    return any(
        place.startswith(f"{path_of(outer)} > ") and texts[place] in text
        for outer, text in texts.items()
    )


def path_of(place: str) -> str:
    """A place is a path and then the blocks that it starts with: `main > div.box (h3 ul)`."""
    return place.rpartition(" (")[0]


def _repeated_lines(pages: Sequence[Sample], places: Sequence[str]) -> list[str]:
    def set_aside(page: Sample) -> list[str]:
        in_places = "\n".join(page.places.get(place, "") for place in places)
        moved = [line for line in page.text.split("\n") if "".join(line.split()) in in_places]
        return list(filter(None, moved + page.aside.split("\n")))

    return _shared(list(map(set_aside, pages)), 0.5)


def _first_that_fit(lines: Iterable[str]) -> Iterator[str]:
    room = _MOST_CHARACTERS
    for line in lines:
        if len(line) < room:
            room -= len(line) + 1
            yield line


def _shared_title(pages: Sequence[Sample]) -> str | None:
    """The title of most pages, if their headings do better."""
    for title in _shared([[page.title] for page in pages], 0.5):
        if len({page.headings for page in pages if page.title == title}) > 1:
            return title
    return None
