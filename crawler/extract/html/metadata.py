"""What an HTML page says about itself: language, description, keywords and dates."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from crawler.extract.date_formats import parse_date
from crawler.extract.detect.language import primary_tag
from crawler.extract.html.tree import Element, Tree, text_of
from crawler.extract.normalize_text import fold_keywords, fold_title
from webbase.page_content import Metadata

MAX_KEYWORDS = 4000
"""A page's keywords may have so many characters together."""
_MOST_TIMES, _LONGEST_TIME = 100, 80
_CUSTOM_TIME = re.compile(rb"<([a-z]+-[a-z-]+)\s[^<>]*\bdatetime=")
"""An element that stands in for `time`, such as `relative-time`."""
_FIRST_YEAR = 1000
"""An earlier date stands for none, and MySQL cannot hold it."""

# The names of `meta` elements, the most trusted first.
_DESCRIPTION = ("description", "og:description", "twitter:description", "dc.description")
_LANGUAGE = ("content-language", "dc.language", "dcterms.language", "og:locale")
_KEYWORDS = ("keywords", "news_keywords", "dc.subject")
_PUBLISHED = (
    "article:published_time",
    "datepublished",
    "dcterms.issued",
    "dc.date.issued",
    "citation_publication_date",
    "dcterms.created",
    "dc.date.created",
    "dcterms.date",
    "dc.date",
    "date",
)
_MODIFIED = (
    "article:modified_time",
    "datemodified",
    "og:updated_time",
    "dcterms.modified",
    "dc.date.modified",
)
# JSON-LD is often not valid JSON, and two strings are all that is wanted of it.
_LINKED_DATE = re.compile(r'"date(Published|Modified)"\s*+:\s*+"([^"]{4,40})"')
_HAS_CLOCK = re.compile(rb":(?<=\d:)\d\d").search
_HAS_MOMENT = re.compile(r"\d\d.{1,6}\d:\d\d").search


def declared(page: Tree) -> Metadata:
    """What the page states for machines. Read it before anything is emptied."""
    metas = _metas(page)
    linked = _linked_dates(page)

    def values(names: Iterable[str]) -> list[str]:
        return [metas[name] for name in names if name in metas]

    body = page.root.find("body")
    tags = [page.root.get("lang"), page.root.get("xml:lang")]
    tags += [None if body is None else body.get("lang"), *values(_LANGUAGE)]
    return Metadata(
        language=next(filter(None, map(primary_tag, tags)), None),
        description=next(filter(None, map(fold_title, values(_DESCRIPTION))), None),
        keywords=tuple(word for each in values(_KEYWORDS) for word in each.split(",")),
        published_at=_first_date([*values(_PUBLISHED), *linked["Published"]]),
        modified_at=_first_date([*values(_MODIFIED), *linked["Modified"]]),
    )


def with_content(metadata: Metadata, page: Tree) -> Metadata:
    """Add the alt texts and dates of what was kept as content. A side bar has its own."""
    alts, times, moments = [], [], []
    with_tooltips = ("a", "span", "abbr") if _HAS_CLOCK(page.source) else ()
    names = _CUSTOM_TIME.findall(page.source) if b"datetime" in page.source else ()
    custom = {name.decode() for name in names}
    for element in page.root.iter("img", "time", *custom, *with_tooltips):
        if (tag := element.tag) == "img":
            alts.append(element.get("alt", ""))
        elif tag == "time" or tag in custom:
            times.append(element)
            moments.append((element.get("datetime"), _words(element)))
        elif _HAS_MOMENT(title := element.get("title", "")) and _is_duration(element):
            # Before there was `time`, a bare "10 minutes" had its moment in a tooltip.
            moments.append((fold_title(title), _words(element)))
    worded = dict.fromkeys(f"{moment}\n{words}" for moment, words in moments if moment and words)
    return replace(
        metadata,
        keywords=fold_keywords([*metadata.keywords, *alts], MAX_KEYWORDS),
        times=tuple(each for each in worded if len(each) <= _LONGEST_TIME)[:_MOST_TIMES],
        published_at=metadata.published_at or _only_date(times, "published", "post-date"),
        modified_at=metadata.modified_at or _only_date(times, "modified", "updated"),
    )


def _is_duration(element: Element) -> bool:
    from crawler.extract.ages import is_duration  # Its patterns take long to compile.

    return is_duration(_words(element))


def _words(element: Element) -> str:
    return fold_title(text_of(element))


def _metas(page: Tree) -> dict[str, str]:
    found: dict[str, str] = {}
    for meta in page.elements["meta"]:
        if content := meta.get("content", "").strip():
            for attribute in ("name", "property", "itemprop", "http-equiv"):
                if name := meta.get(attribute):
                    found.setdefault(name.strip().lower(), content)
    return found


def _linked_dates(page: Tree) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"Published": [], "Modified": []}
    for script in page.elements["script"]:
        if "ld+json" in script.get("type", ""):
            for which, date in _LINKED_DATE.findall(script.text or ""):
                found[which].append(date)
    return found


def _first_date(texts: Iterable[str]) -> datetime | None:
    dates = filter(None, map(parse_date, texts))
    return next((date.replace(microsecond=0) for date in dates if date.year >= _FIRST_YEAR), None)


def _only_date(times: list[Element], *words: str) -> datetime | None:
    """The date of the `time` elements so named. A list of posts has many, and none is its own."""
    dates = set()
    for time in times:
        parent = time.getparent()
        around = "" if parent is None else parent.get("class", "")
        names = f"{time.get('itemprop', '')} {time.get('class', around)}".lower()
        if any(word in names for word in words):
            dates.add(time.get("datetime") or time.text or "")
    return _first_date(dates) if len(dates) == 1 else None
