"""What an HTML page says: its title, text, links and instructions to robots."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qs
from zlib import crc32

from lxml import etree

from crawler.extract import css
from crawler.extract.detect import language, mime_types
from crawler.extract.detect.encoding import declared_in_html, decode
from crawler.extract.html import (
    block_paths,
    blocks,
    furniture,
    furniture_fingerprint,
    metadata,
    source_repair,
    tree,
)
from crawler.extract.html.delete_labels import deleting_links
from crawler.extract.html.tree import Element
from crawler.extract.link_refresh_headers import parse_refresh
from crawler.extract.links import Links, is_related
from crawler.extract.normalize_text import MAX_TITLE, fold_title
from crawler.extract.result import Extraction
from crawler.extract.site.robots import agent_token, directives
from crawler.extract.site_layout import NO_LAYOUT, Layout, Sample
from webbase import urls
from webbase.page_content import Heading

ALL, MAIN = "all", "main"
"""The values of `-content` that are no selector."""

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
_FEED_TYPE = r"application/(?:rss|atom|rdf)\+xml"
_PLAIN_TYPE = r"text/(?!html)|application/(?:rss|atom|json|xml)"
"""A page's copy as plain text, data or a feed is not followed. A PDF may say more, and is."""
_SCRIPT_TYPE = re.compile(r"|module|.*(?:java|ecma)script.*").fullmatch
_DOCUMENT_NAME = re.compile(
    r"[^?#]*\.(?:pdf|docx?|xls[xbm]?|pptx?|od[tsp]|rtf|epub|csv)(?:[?#]|$)", re.I
).match
_MOST_TRANSLATIONS = 60
_NEXT_TO_NO_TEXT = 50
"""So many characters hold a site's name and "Loading", and not a sentence more."""
_IS_PLACEHOLDER = re.compile(r"\W*(?:(?:loading|please wait)(?: \w+)?\W*)*", re.I).fullmatch
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]|\([^)]*+\)?)*+)", re.ASCII)
_OPENING = re.compile(rb"<html|<!doctype", re.I).search
_CLOSING = re.compile(rb"</(?:body|html)", re.I).search
_STYLES = etree.XPath("descendant::*/@style", smart_strings=False)


def read_html(
    url: str,
    body: bytes,
    charset: str | None,
    *,
    xhtml: bool,
    ignore_css: str | None,
    agent: str,
    content: str,
    layout: Layout,
) -> Extraction:
    page, encoding = parse_page(body, charset, xhtml=xhtml, ignore_css=ignore_css, content=content)
    elements = page.elements
    if _BACKGROUND(page.source):
        elements |= {tag: list(page.root.iter(tag)) for tag in _TABLE_PARTS}

    links = Links(base_of(page, url), encoding)
    canonical = next(_targets(elements["link"], links, "canonical"), None)
    reference, at_once = meta_refresh(page)
    refresh = None if reference is None else links.target(reference)
    if refresh == url:
        refresh = None
    for target in (canonical, None if at_once else refresh):
        if target:
            links.add_url(target, "link")
    formats = set(_targets(elements["link"], links, "alternate", _PLAIN_TYPE))
    links.add(
        (each for each in page.anchors if not formats or links.target(each) not in formats), "link"
    )
    references = _references(elements)
    sheets = [style.text or "" for style in elements["style"]]
    if b"url(" in page.source:
        sheets += dict.fromkeys(_STYLES(page.root))
    references["embed"] += [each.value for sheet in sheets for each in css.references(sheet)]
    for kind, found in references.items():
        links.add(found, kind)
    # A feed or a `rel=next` page that no anchor names is still part of a mirror.
    named = [e.get("href", "") for e in elements["link"] if not _HINT_REL.search(e.get("rel", ""))]
    links.add(named, "embed", unless="link")
    links.add(_related(elements, links), "related", unless="link")
    if any(not form.get("action", "").partition("#")[0].strip() for form in elements["form"]):
        links.add_url(url, "form")

    directed = _robots(elements["meta"], agent)
    feeds = dict.fromkeys(_targets(elements["link"], links, "alternate", _FEED_TYPE))
    little = _little_beside_scripts(page)
    title, declared = _title(elements["title"]), metadata.declared(page)
    declared = replace(declared, translations=_translations(elements["link"], links))
    deleting, around = (
        deleting_links(page.root, links),
        furniture_fingerprint.of_furniture(page.root),
    )
    said, aside = read_content(page, content, layout)
    own = _own_language(elements["link"], links, url)
    if own and not (declared.language == "en" and language.is_english(said.text)):
        declared = replace(declared, language=own)
    if title == layout.title:
        title = _heading(said) or title
    return Extraction(
        title=title,
        text=said.text,
        aside=layout.aside(url, aside),
        outline=said.outline,
        anchors=said.anchors,
        metadata=metadata.with_content(declared, page),
        links=links.pairs(),
        deleting=deleting,
        markup_hash=_markup_hash(page.root),
        canonical=canonical,
        refresh_to=refresh if at_once else None,
        noindex="noindex" in directed,
        nofollow="nofollow" in directed,
        noarchive="noarchive" in directed,
        needs_scripts=little is not None,
        is_empty_shell=little is not None and bool(_IS_PLACEHOLDER(little)),
        furniture=around,
        is_unfinished=_is_unfinished(body),
        feeds=tuple(filter(None, feeds)),
        problem=links.problem,
    )


def parse_page(
    body: bytes, charset: str | None, *, xhtml: bool, ignore_css: str | None, content: str
) -> tuple[tree.Tree, str]:
    """The tree, and the encoding that the body was in."""
    markup, encoding = decode(body, charset, declared_in_html)
    source = (source_repair.unwrap_cdata(markup) if xhtml else markup).encode()
    return tree.parse(source, _WANTED, ignore_css, whole=content not in (ALL, MAIN)), encoding


def read_content(page: tree.Tree, content: str, layout: Layout) -> tuple[blocks.Blocks, list[str]]:
    """The text that `-content` asks for, and the lines that `main` sets aside.

    All but that text is emptied, so read the links first.
    """
    chosen = [] if content in (ALL, MAIN) else tree.select(page.root, content)
    tree.hide(page, sparing=chosen)
    if chosen:
        page.keep_only(chosen)
        furniture.drop_marks(page.root)
    elif content != ALL:
        return _read_main(page, furniture.drop_marks(page.root), layout)
    return blocks.read(page.root), []


def _read_main(
    page: tree.Tree, classified: furniture.Classified, layout: Layout
) -> tuple[blocks.Blocks, list[str]]:
    block_paths.drop_layout(page, layout)
    furniture.keep_main(page, classified)
    said = blocks.read(page.root)
    kept = {"", *said.text.split("\n")}
    return said, [line for line in blocks.lines(page.aside) if line not in kept]


def read_sample(body: bytes, charset: str | None, *, xhtml: bool, ignore_css: str | None) -> Sample:
    """What the page can teach of its site's layout."""
    page, _ = parse_page(body, charset, xhtml=xhtml, ignore_css=ignore_css, content=MAIN)
    title = _title(page.elements["title"])
    tree.hide(page, sparing=())
    classified = furniture.drop_marks(page.root)
    by_place = block_paths.texts(page.root)
    said, aside = _read_main(page, classified, NO_LAYOUT)
    headings = tuple(_heading_line(said, each) for each in said.outline)
    return Sample(title, headings, said.text, "\n".join(aside), by_place)


def _heading(said: blocks.Blocks) -> str | None:
    """The words of the first heading of the highest rank."""
    top = min(said.outline, key=lambda heading: heading.level, default=None)
    return _heading_line(said, top) if top else None


def _heading_line(said: blocks.Blocks, heading: Heading) -> str:
    return said.text[heading.offset : heading.offset + MAX_TITLE].partition("\n")[0].rstrip()


def _is_unfinished(body: bytes) -> bool:
    # Nearly every page is closed in its last bytes, which saves reading the rest.
    return not (_CLOSING(body[-200:]) or _CLOSING(body)) and bool(_OPENING(body))


def _markup_hash(root: Element) -> int:
    """A checksum of the targets of links and images, and of the indentation of code."""
    shown = [
        tree.text_of(each) if each.tag == "pre" else each.get("href") or each.get("src", "")
        for each in root.iter("a", "img", "pre")
    ]
    return crc32("\n".join(shown).encode())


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


def _related(elements: tree.Elements, links: Links) -> Iterator[str]:
    """Translations, the next and previous page, and the documents shown inside this one."""
    for link in elements["link"]:
        if is_related(dict(link.items())):
            yield link.get("href", "")
    for tag, attribute in (("object", "data"), ("embed", "src")):
        for element in elements[tag]:
            reference = element.get(attribute, "")
            if element.get("type", "").lower() in mime_types.DOCUMENTS or _DOCUMENT_NAME(reference):
                yield reference
    for viewer, kind in links.pairs():
        if "file=" in viewer and kind != "form":
            yield from _viewed(viewer)


def _translations(elements: list[Element], links: Links) -> tuple[str, ...]:
    named = (e for e in elements if e.get("hreflang") and is_related(dict(e.items())))
    targets = filter(None, (links.target(link.get("href", "")) for link in named))
    return tuple(sorted(set(targets))[:_MOST_TRANSLATIONS])


def _own_language(elements: list[Element], links: Links, url: str) -> str | None:
    """The one language under which the page lists itself among its translations."""
    own = (e for e in elements if e.get("hreflang") and links.target(e.get("href", "")) == url)
    tags = {language.primary_tag(link.get("hreflang")) for link in own} - {None}
    return tags.pop() if len(tags) == 1 else None


def _viewed(viewer: str) -> Iterator[str]:
    """The document that a page such as PDF.js's `viewer.html?file=...` would load."""
    address, _, query = viewer.partition("?")
    is_viewer = "viewer" in address.lower()
    for file in parse_qs(query).get("file", ()):
        # The `file=` of a download script names a file on the server's disk, and no URL.
        is_url = file.startswith(("/", "http://", "https://"))
        if (is_viewer and (is_url or _DOCUMENT_NAME(file))) or (
            "://" in file and _DOCUMENT_NAME(file)
        ):
            yield urls.normalize(file, viewer) or ""


def _targets(
    elements: list[Element], links: Links, relation: str, media_type: str = ""
) -> Iterator[str | None]:
    """Where the `link` elements lead that have this relation, and a type that fits the pattern."""
    for link in elements:
        is_meant = relation in link.get("rel", "").lower().split()
        if is_meant and re.match(media_type, link.get("type", "").strip().lower()):
            yield links.target(link.get("href", ""))


def _little_beside_scripts(page: tree.Tree) -> str | None:
    """The text of a page that has scripts, if it is next to none."""
    types_of_scripts = (each.get("type", "").strip().lower() for each in page.elements["script"])
    if not any(map(_SCRIPT_TYPE, types_of_scripts)):
        return None
    return tree.shown_without_scripts(page.root, _NEXT_TO_NO_TEXT)


def base_of(page: tree.Tree, url: str) -> str:
    """The URL against which the page's references resolve."""
    for element in page.elements["base"]:
        if (href := element.get("href")) is not None:
            base = urls.normalize(href, url)
            usable = base and len(base) <= urls.MAX_BYTES and urls.resolve("x", base)
            return base if base and usable else url
    return url


def _title(titles: list[Element]) -> str:
    for title in titles:
        if not tree.is_inside(title, "svg", "template"):
            return fold_title(title.text or "")
    return ""


def meta_refresh(page: tree.Tree) -> tuple[str | None, bool]:
    """What the first meta refresh refers to, and whether a browser goes there within a second."""
    for meta in page.elements["meta"]:
        if meta.get("http-equiv", "").strip().lower() != "refresh":
            continue
        if refresh := parse_refresh(meta.get("content", "")):
            # A browser that runs scripts shows the page itself.
            return refresh.reference, refresh.is_prompt and not tree.is_inside(meta, "noscript")
    return None, False


def _robots(metas: list[Element], agent: str) -> set[str]:
    names = ("robots", agent_token(agent))
    ours = [m.get("content", "") for m in metas if m.get("name", "-").strip().lower() in names]
    return directives(",".join(ours))
