"""Links as they were written, for `netloc_bug` and `normalize_uri`.

The extractor resolves links as a browser does. To have them another way, the markup is altered
before it is read.
"""

import codecs
import re

from crawler.extract.read_by_type import extract
from webbase import urls

_DOT = "webbase-dot-"
_DOT_SEGMENT = re.compile(r"""(?<![^/"'=(\s])(?=\.\.?(?![^/"')\s>?#]))""")
_NETLOC = re.compile(
    r"""((?:[\s"'](?:href|src|srcset|action|formaction|data|poster|background)\s*+=
        |[\s;]url\s*+=|\burl\()\s*+["']?\s*+)/++(?=[^/])""",
    re.IGNORECASE | re.VERBOSE,
)


def links(
    url: str, body: bytes, content_type: str, charset: str | None, *, netloc: bool, dots: bool
) -> list[tuple[str, str]]:
    """A page's links and their kinds. Without `netloc`, `//a/b` is a path; `dots` keeps `..`."""
    if dots or not netloc:
        if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            body = body.decode("utf-16", "replace").encode("utf-8-sig")
        markup = body.decode("latin-1")
        if not netloc:
            markup = _NETLOC.sub(r"\1/", markup)
        body = (_DOT_SEGMENT.sub(_DOT, markup) if dots else markup).encode("latin-1")
    found = extract(url, body, content_type, charset)
    pairs = [(target, kind) for target, kind in found.links if kind != "related"]
    if found.refresh_to:
        pairs.append((found.refresh_to, "link"))
    return [(target.replace(_DOT, "") if dots else target, kind) for target, kind in pairs]


def resolve(reference: str, base: str | None, *, netloc: bool, dots: bool) -> str | None:
    """Resolve one reference, with `netloc` and `dots` as in `links`."""
    if not netloc and reference.startswith("//"):
        reference = "/" + reference.lstrip("/")
    if not dots:
        return urls.normalize(reference, base)
    url = urls.normalize(_DOT_SEGMENT.sub(_DOT, reference), base)
    return url and url.replace(_DOT, "")
