"""The tags of HTML source, for the jobs that come before there is a tree."""

import re
from collections.abc import Iterator

RAW_TEXT = (b"script", b"style", b"title", b"textarea", b"iframe", b"xmp", b"noembed")

_NAME = rb"[^\s/>][^\s/>=]*+"
_VALUE = rb"""(?:"[^"]*+"?+|'[^']*+'?+|[^\s>]*+)"""
ATTRIBUTE = re.compile(rb"(%b)(?:\s*=\s*(%b))?" % (_NAME, _VALUE))
_TOKEN = re.compile(
    rb"<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?][^>]*+"
    rb"|<(?P<slash>/?)(?P<name>[a-z][^\s/>]*+)"
    rb"(?P<attributes>(?:[\s/]*+%b(?:\s*+=\s*+%b)?+)*+)[\s/]*+(?P<end>>?)" % (_NAME, _VALUE),
    re.I | re.S,
)
_RAW_END = {name: re.compile(rb"</%b[\s/>]" % name, re.I) for name in RAW_TEXT}


def scan(source: bytes, *, skip_raw_text: bool = True) -> Iterator[re.Match[bytes]]:
    """Each whole tag outside comments, with the groups `slash`, `name` and `attributes`."""
    position = 0
    while token := _TOKEN.search(source, position):
        position = token.end()
        if not token["end"]:
            continue
        yield token
        raw_end = _RAW_END.get(token["name"].lower()) if skip_raw_text else None
        if raw_end and not token["slash"] and not token[0].endswith(b"/>"):
            end = raw_end.search(source, position)
            position = end.start() if end else len(source)


def attributes(tag: re.Match[bytes]) -> dict[bytes, bytes]:
    """A tag's attributes by lower-case name. Character references are left as they are."""
    found: dict[bytes, bytes] = {}
    for name, value in ATTRIBUTE.findall(tag["attributes"]):
        found.setdefault(name.lower(), value[1:-1] if value[:1] in (b'"', b"'") else value)
    return found
