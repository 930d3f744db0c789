"""Links to hash routes, such as `/#/fees`, which are pages only to a browser."""

import re
from dataclasses import replace
from urllib.parse import unquote

from crawler.extract.detect.encoding import declared_in_html, decode
from crawler.extract.html import tree
from crawler.extract.html.page import base_of, meta_refresh
from crawler.extract.links import MAX_LINKS
from crawler.extract.result import Extraction
from webbase import urls

_MAY_HAVE_ROUTES = re.compile(rb"#!?/").search
_NAMES_AN_ID = re.compile(r"([^#]*#!?/[^?]*)\?id=([^&]+)").fullmatch


def with_routes(found: Extraction, url: str, body: bytes, charset: str | None) -> Extraction:
    """What a page of HTML says once its links keep their routes."""
    if urls.is_route(url) and found.canonical == urls.document(url):
        # It stands in the HTML that all routes share, so it says nothing of this one.
        found = replace(found, canonical=None)
    if not _MAY_HAVE_ROUTES(body):
        return found
    markup = decode(body, charset, declared_in_html).text
    page = tree.parse(markup.encode(), ("base", "meta"), None, whole=True)
    base = base_of(page, url)
    ids = {element.get("id") for element in page.root.iterfind(".//*[@id]")}

    def resolve(reference: str) -> str | None:
        target = urls.normalize_page(reference, base)
        if target is None or len(target) > urls.MAX_BYTES:
            return None
        anchor = _NAMES_AN_ID(target)
        is_here = anchor and urls.normalize_page(anchor[1]) == url
        return url if anchor and is_here and ids & {anchor[2], unquote(anchor[2])} else target

    targets = (resolve(each) for each in dict.fromkeys(page.anchors) if "#" in each)
    routes = [(target, "link") for target in targets if target and target != url]
    links = tuple(dict.fromkeys([*found.links, *routes]))[:MAX_LINKS]
    found = replace(found, links=links)
    reference, at_once = meta_refresh(page)
    if at_once and reference and "#" in reference:
        found = replace(found, refresh_to=resolve(reference))
    return found
