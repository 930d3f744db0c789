"""What an HTML page says: its title, text, links and instructions to robots."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lxml import etree

from crawler.extract import css, mend, tree
from crawler.extract.encoding import declared_in_html, decode
from crawler.extract.extraction import Extraction
from crawler.extract.links import Links
from crawler.extract.robots import agent_token, directives
from crawler.extract.text import fold_title
from webbase import urls

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_TABLE_PARTS = ("table", "tr", "td", "th")
URL_ATTRIBUTES = {
    "area": [("href", "link")],
    "frame": [("src", "link")],
    "iframe": [("src", "link")],
    "img": [("src", "embed"), ("srcset", "embed")],
    "source": [("src", "embed"), ("srcset", "embed")],
    "script": [("src", "embed")],
    "audio": [("src", "embed")],
    "video": [("src", "embed"), ("poster", "embed")],
    "track": [("src", "embed")],
    "embed": [("src", "embed")],
    "object": [("data", "embed")],
    "body": [("background", "embed")],
    "input": [("src", "embed"), ("formaction", "form")],
    "button": [("formaction", "form")],
    "form": [("action", "form")],
    **{tag: [("href", "embed"), ("xlink:href", "embed")] for tag in ("use", "image")},
    **{tag: [("background", "embed")] for tag in _TABLE_PARTS},
}
"""Beside `a` and `link`: each element's attributes that hold URLs, and their kind."""

_WANTED = ("base", "link", "meta", "style", *(t for t in URL_ATTRIBUTES if t not in _TABLE_PARTS))
_BACKGROUND = re.compile(rb"background\s*=").search
_EMBEDDING_REL = re.compile(r"stylesheet|icon|preload|manifest")
_HINT_REL = re.compile(r"canonical|dns-prefetch|preconnect", re.I)
_REFRESH = re.compile(
    r"\s*([0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[\s;,]+(?:url\s*=\s*)?(.*))?", re.I | re.S
)
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]|\([^)]*+\)?)*+)", re.ASCII)
_STYLES = etree.XPath("descendant::*/@style", smart_strings=False)


def read_html(
    url: str, body: bytes, charset: str | None, *, xhtml: bool, ignore_css: str | None, agent: str
) -> Extraction:
    markup, encoding = decode(body, charset, declared_in_html)
    source = (mend.unwrap_cdata(markup) if xhtml else markup).encode()
    page = tree.parse(source, _WANTED, ignore_css)
    elements = page.elements
    if _BACKGROUND(page.source):
        elements |= {tag: list(page.root.iter(tag)) for tag in _TABLE_PARTS}

    links = Links(_base(url, elements["base"]), encoding)
    canonical = _canonical(elements["link"], links)
    refresh, at_once = _refresh(elements["meta"], links)
    if refresh == url:
        refresh = None
    for target in (canonical, None if at_once else refresh):
        if target:
            links.add_url(target, "link")
    links.add(page.anchors, "link")
    references = _references(elements)
    sheets = [style.text or "" for style in elements["style"]]
    if b"url(" in page.source:
        sheets += dict.fromkeys(_STYLES(page.root))
    references["embed"] += [each.value for sheet in sheets for each in css.references(sheet)]
    for kind, found in references.items():
        links.add(found, kind)
    # A feed or a `rel=next` page that no anchor names is still part of a mirror.
    related = [
        e.get("href", "") for e in elements["link"] if not _HINT_REL.search(e.get("rel", ""))
    ]
    links.add(related, "embed", unless="link")
    if any(not form.get("action", "").partition("#")[0].strip() for form in elements["form"]):
        links.add_url(url, "form")

    noindex, nofollow = _robots(elements["meta"], agent)
    return Extraction(
        title=_title(elements["title"]),
        text=tree.text_of(page),
        links=links.pairs(),
        canonical=canonical,
        refresh_to=refresh if at_once else None,
        noindex=noindex,
        nofollow=nofollow,
        problem=links.problem,
    )


def srcset_urls(srcset: str) -> Iterator[tuple[int, str]]:
    """Each URL of a `srcset`, after its offset."""
    for candidate in _CANDIDATE.finditer(srcset):
        yield candidate.start(), candidate[1].rstrip(",")


def _references(elements: tree.Elements) -> dict[str, list[str]]:
    references: dict[str, list[str]] = {"link": [], "embed": [], "form": []}
    for link in elements["link"]:
        if _EMBEDDING_REL.search(link.get("rel", "").lower()):
            references["embed"].append(link.get("href", ""))
    for tag, attributes in URL_ATTRIBUTES.items():
        for element in elements.get(tag, ()):
            for attribute, kind in attributes:
                value = element.get(attribute)
                if value and attribute == "srcset":
                    references[kind] += [url for _, url in srcset_urls(value)]
                elif value:
                    references[kind].append(value)
    return references


def _is_inside(element: "Element", *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def _base(url: str, bases: list["Element"]) -> str:
    for element in bases:
        if (href := element.get("href")) is not None:
            base = urls.normalize(href, url)
            usable = base and len(base) <= urls.MAX_BYTES and urls.resolve("x", base)
            return base if base and usable else url
    return url


def _title(titles: list["Element"]) -> str:
    for title in titles:
        if not _is_inside(title, "svg", "template"):
            return fold_title(title.text or "")
    return ""


def _canonical(elements: list["Element"], links: Links) -> str | None:
    for link in elements:
        if "canonical" in link.get("rel", "").lower().split():
            return _target(link.get("href", ""), links)
    return None


def _refresh(metas: list["Element"], links: Links) -> tuple[str | None, bool]:
    """The target of the first meta refresh, and whether a browser goes there within a second."""
    for meta in metas:
        if meta.get("http-equiv", "").strip().lower() != "refresh":
            continue
        if match := _REFRESH.fullmatch(meta.get("content", "")):
            reference = match[2] or ""
            if reference.startswith(("'", '"')):
                reference = reference[1:].partition(reference[0])[0]
            # A browser that runs scripts shows the page itself.
            at_once = float(match[1]) <= 1 and not _is_inside(meta, "noscript")
            return _target(reference, links), at_once
    return None, False


def _target(reference: str, links: Links) -> str | None:
    url = links.resolve(reference.partition("#")[0])
    return url if url and len(url) <= urls.MAX_BYTES else None


def _robots(metas: list["Element"], agent: str) -> tuple[bool, bool]:
    names = ("robots", agent_token(agent))
    ours = [m.get("content", "") for m in metas if m.get("name", "-").strip().lower() in names]
    return directives(",".join(ours))
