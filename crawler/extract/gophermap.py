"""Gopher menus (RFC 1436), and the URLs of their items (RFC 4266)."""

import re
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from crawler.extract.detect.encoding import decode
from crawler.extract.links import Links
from crawler.extract.normalize_text import fold_lines, fold_title
from crawler.extract.result import Extraction
from webbase import urls

REQUESTED_TYPES = frozenset("01h95Ig")
MAX_MALFORMED = 1000

_TEXT_TYPES = frozenset("i3")
_HOST = re.compile(r"[\w.-]+|\[[0-9a-fA-F:.]+\]|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*")


class MenuItem(NamedTuple):
    """One line of a Gopher menu."""

    name: str
    url: str | None = None
    """In stored form. None for the lines that are only text: `i`, and `3` for an error."""
    requested: bool = False
    """Whether a crawl may ask for it."""
    is_web_link: bool = False


class Menu(NamedTuple):
    """The items of a Gopher menu, and the lines that were skipped as malformed."""

    items: tuple[MenuItem, ...]
    malformed: tuple[str, ...]


def parse_menu(body: bytes) -> Menu:
    encoding = decode(body, None).encoding
    items: list[MenuItem] = []
    malformed: list[str] = []
    for line in body.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.rstrip() == b".":
            break
        if item := _item(line, encoding):
            items.append(item)
        elif line.strip() and len(malformed) < MAX_MALFORMED:
            fields = _decode(line[:1000], encoding).split("\t")
            malformed.append("\t".join(map(fold_title, fields)))
    return Menu(tuple(items), tuple(malformed))


def read_menu(url: str, body: bytes) -> Extraction:
    menu = parse_menu(body)
    links = Links(url)
    for item in menu.items:
        # No crawl follows a form, whatever its options are.
        if item.url and not links.add_url(item.url, "link" if item.requested else "form"):
            break
    return Extraction(
        text=fold_lines("\n".join(item.name for item in menu.items)),
        links=links.pairs(),
        problem=links.problem or ("malformed_line" if menu.malformed else None),
    )


def _item(line: bytes, encoding: str) -> MenuItem | None:
    fields = line.split(b"\t", 4)
    if len(fields) < 3 or not fields[0] or not 0x20 < line[0] < 0x7F:
        return None
    kind, name = chr(line[0]), _decode(fields[0][1:], encoding)
    selector, host = _decode(fields[1], encoding), _decode(fields[2], encoding).strip()
    if kind in _TEXT_TYPES:
        return MenuItem(name)
    is_web_link = selector.startswith(("URL:", "/URL:"))
    if is_web_link and (url := urls.normalize(selector.partition(":")[2])):
        return MenuItem(name, url, is_web_link=True)
    port = _port(fields[3] if len(fields) > 3 else b"")
    if port is None or not _HOST.fullmatch(host):
        return None
    # The selector's own bytes go into the URL, since the server must get them back unchanged.
    path = quote_from_bytes(line[:1] + fields[1], safe="/!$&'()*+,:;=@")
    authority = f"[{host}]" if ":" in host and "[" not in host else host
    url = urls.normalize(f"gopher://{authority}:{port}/{_keep_dots(path)}")
    requested = kind in REQUESTED_TYPES and not is_web_link
    return MenuItem(name, url, requested, is_web_link) if url else None


def _keep_dots(path: str) -> str:
    """A selector is opaque, but URL parsers fold `/./` and `/../` unless the slash is escaped."""
    return re.sub(r"/(?=\.\.?(?:/|$))", "%2F", path)


def _port(field: bytes) -> int | None:
    field = field.strip() or b"70"
    return int(field) if field.isdigit() and len(field) <= 5 and int(field) < 65536 else None


def _decode(field: bytes, encoding: str) -> str:
    return field.decode("utf-8" if encoding == "utf-8" else "cp1252", "replace")
