"""One hit for one page: its versions, translations and formats are folded into the best of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz import fuzz

from indexer_hooks.engines.base import Matches, check_paging
from indexer_hooks.engines.fields import family_label
from indexer_hooks.engines.query_plan import AnyOf, Labels, Pages, plan
from indexer_hooks.search.lexicon import Lexicon
from indexer_hooks.search.query_types import QueryIntent
from indexer_hooks.search.scoring_query import anywhere
from indexer_hooks.text import analysis, url_variants
from webbase import page_content
from webbase.page_content import Content
from webbase.records import IndexEntry

_HEAD = 50
"""So many of the best matches are put in order by language and year, whichever page is asked."""
_MOST_VARIANTS = 2000
"""The most variants that are looked up for one page of hits."""
_OTHER_LANGUAGE = 0.8
"""What a hit's score is multiplied by, if the visitor does not prefer its language."""
_NEARLY_ALL = 0.8
"""A page with this share of what its best rival has of the query answers it as well."""
_ALIKE_TITLES = 75
_ALIKE_LENGTHS = 0.6
_QUOTED_RUN = 4
_MOST_QUOTED = 20_000
_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-–/](?:19|20)?\d\d(?![-/]?\d))?(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.[\dx]+)*")


class Variant:
    """What tells a page from its variants."""

    def __init__(self, entry: IndexEntry) -> None:
        metadata = page_content.unpack(entry).metadata
        self.url, self.title, self.type = entry.url, entry.title, entry.content_type
        self.language, self.translations = metadata.language, metadata.translations
        self.entry = entry
        self.address = url_variants.parse(self.url, self.language)

    def is_variant_of(self, other: "Variant") -> bool:
        # One page's word is not enough, or any site could hide another's page under its own.
        if other.url in self.translations and self.url in other.translations:
            return True
        if self.address.family != other.address.family:
            return False
        if self.type != other.type:
            # A page may only announce the document of the same name. A source has any length.
            shorter, longer = sorted(page_content.word_count(page.entry) for page in (self, other))
            are_texts = all(page.type.startswith("text/") for page in (self, other))
            return are_texts or shorter >= _ALIKE_LENGTHS * longer
        if self.language != other.language:
            return True
        titles = (_NUMBER.sub("", page.title) for page in (self, other))
        return fuzz.ratio(*titles) >= _ALIKE_TITLES

    @property
    def year(self) -> str:
        years = _YEAR.findall(self.title) or _YEAR.findall(self.address.family.partition("/")[2])
        return max(years, default="")

    @property
    def series(self) -> tuple[str, str]:
        """What it shares with the same page of other years."""
        place = self.address.family
        if _YEAR.search(self.title):
            return place.partition("/")[0], _YEAR.sub("", self.title)
        return _YEAR.sub("", place), self.title


@dataclass(eq=False)
class _Family:
    """A page and its variants, the best match first."""

    score: float
    pages: list[Variant] = field(default_factory=list)


class _Families:
    """Sorts pages into families."""

    def __init__(self) -> None:
        self.of_url: dict[str, _Family] = {}
        self._of_address: defaultdict[str, list[_Family]] = defaultdict(list)

    def add(self, page: Variant, score: float) -> _Family:
        translated = (self.of_url[url] for url in page.translations if url in self.of_url)
        near = self._of_address[page.address.family]
        related = (f for f in (*near, *translated) if any(map(page.is_variant_of, f.pages)))
        family = next(related, None) or _Family(score)
        family.pages.append(page)
        if family not in near:
            near.append(family)
        self.of_url[page.url] = family
        return family


class Folded(NamedTuple):
    """One page of hits, and the URLs of each hit's variants."""

    matches: Matches
    variants: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Folding:
    """Turns one search's matches into its hits."""

    intent: QueryIntent
    lexicon: Lexicon
    read: Callable[[list[str]], Iterable[IndexEntry]]
    """The entries of those pages that this search may see. They need no text."""
    languages: Sequence[str]
    """Those that the visitor prefers, the best first."""
    pinned: str | None

    def fold(self, rank: Callable[[int], Matches], limit: int, offset: int) -> Folded:
        """Make one page of hits. `rank(n)` gives the `n` best matches."""
        check_paging(limit, offset)
        families, depth = _Families(), max(_HEAD, offset + limit)
        matches = rank(depth)
        ordered = self._in_order(self._gather(matches.hits[:_HEAD], families))
        ordered += self._gather(matches.hits[_HEAD:], families)
        while len(ordered) < offset + limit and len(matches.hits) == depth < matches.total:
            depth *= 4
            matches = rank(depth)
            ordered += self._gather(matches.hits, families)
        shown = ordered[offset : offset + limit]
        self._complete(shown, families)
        shares = self._shares([page for each in shown if each.pages[1:] for page in each.pages])
        hits, variants = [], {}
        for family in shown:
            lead = self._lead(family.pages, shares)
            others = sorted(family.pages, key=self._preference, reverse=True)
            hits.append((lead.url, family.score))
            variants[lead.url] = tuple(page.url for page in others if page is not lead)
        # The matches that were not looked at are taken to have as many variants as the others.
        total = round(matches.total * len(ordered) / max(len(matches.hits), 1))
        return Folded(Matches(total, hits), variants)

    def _gather(self, hits: list[tuple[str, float]], families: _Families) -> list[_Family]:
        """Add the pages that are new, and return the families that they start."""
        scores = {url: score for url, score in hits if url not in families.of_url}
        pages = {entry.url: Variant(entry) for entry in self.read(list(scores))} if scores else {}
        joined = (families.add(pages[url], score) for url, score in scores.items() if url in pages)
        return [family for family in joined if len(family.pages) == 1]

    def _complete(self, shown: list[_Family], families: _Families) -> None:
        """Add the variants that match poorly or not at all."""
        if pages := [page for family in shown for page in family.pages]:
            labels = {family_label(page.address) for page in pages}
            translations = {url for page in pages for url in page.translations}
            related = AnyOf((Labels(tuple(labels)), Pages(tuple(translations))))
            found = self.lexicon.urls(related, len(pages) + _MOST_VARIANTS)
            self._gather([(url, 0) for url in sorted(found)], families)

    def _in_order(self, head: list[_Family]) -> list[_Family]:
        """With the preferred languages a little ahead, and the newest of a series first."""
        pinned = [family for family in head if family.pages[0].url == self.pinned]
        head = [family for family in head if family not in pinned]
        for family in head:
            if self.languages and all(map(self._is_foreign, family.pages)):
                family.score *= _OTHER_LANGUAGE
        head.sort(key=lambda family: -family.score)
        places: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for place, family in enumerate(head):
            if family.pages[0].year:
                places[family.pages[0].series].append(place)
        series = [each for each in places.values() if len(each) > 1]
        shares = self._shares([head[place].pages[0] for each in series for place in each])
        for each in series:
            rivals = {head[place].pages[0]: head[place] for place in each}
            able = self._able(list(rivals), shares, lambda page: page.year)
            first = sorted(able, key=lambda page: page.year, reverse=True)
            scores = [head[place].score for place in each]
            ranked = first + [page for page in rivals if page not in able]
            for place, page, score in zip(each, ranked, scores, strict=True):
                head[place] = rivals[page]
                head[place].score = score
        return pinned + head

    def _is_foreign(self, page: Variant) -> bool:
        return page.language is not None and page.language not in self.languages

    def _lead(self, pages: list[Variant], shares: dict[str, float]) -> Variant:
        if len(pages) == 1 or pages[0].url == self.pinned:
            return pages[0]
        able = self._able(pages, shares, lambda page: page.address.version)
        return max(able, key=self._preference)

    def _preference(self, page: Variant) -> tuple[object, ...]:
        wanted = [page.language == language for language in self.languages]
        is_html = "html" in page.type
        is_original = not page.address.names_language
        is_usual = page.language == self.lexicon.commonest_language
        return is_html, wanted, page.address.currency, is_original, is_usual, -len(page.url)

    def _able(
        self, pages: list[Variant], shares: dict[str, float], edition: Callable[[Variant], str]
    ) -> list[Variant]:
        """Those of the version or year that the query names, that have the most of its words."""
        pages = [page for page in pages if page.url in shares] or pages[:1]
        numbers = _NUMBER.findall(self.intent.text)
        pages = [page for page in pages if edition(page) in numbers] or pages
        least = _NEARLY_ALL * max(shares.get(page.url, 0) for page in pages)
        return [page for page in pages if shares.get(page.url, 0) >= least]

    def _shares(self, pages: list[Variant]) -> dict[str, float]:
        """For the pages that meet the phrases and filters, how much of the query each has.

        Scores would not tell, since they favour the shorter page and the rarer language.
        """
        urls = [page.url for page in pages]
        shares = dict.fromkeys(self.lexicon.among(urls, plan(self.intent.binding)), 0.0)
        for concept in self.intent.concepts:
            if not concept.is_minor:
                for url in self.lexicon.among(shares, anywhere(concept, self.lexicon)):
                    shares[url] += self.lexicon.rarity(concept.pages)
        return shares


def is_quoted(text: str, offset: int | None, pages: Iterable[Content]) -> bool:
    """Whether one of the pages has most of the line at this offset, as its title or an excerpt."""
    if offset is None:
        return False
    line = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
    words = analysis.words(line[:_MOST_QUOTED])
    runs = [" ".join(words[at : at + _QUOTED_RUN]) for at in range(0, len(words), _QUOTED_RUN)]
    texts = (" ".join(analysis.words(f"{each.title} {each.text[:_MOST_QUOTED]}")) for each in pages)
    return any(2 * sum(run in text for run in runs) >= len(runs) for text in texts)
