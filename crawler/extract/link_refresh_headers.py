"""The headers of an answer that count as elements of its page would: `Link` and `Refresh`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from crawler.extract.links import Links, is_related
from crawler.extract.result import Extraction

_REFRESH = re.compile(
    r"\s*([0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[\s;,]+(?:url\s*=\s*)?(.*))?", re.I | re.S
)
_LINK = re.compile(r'<([^<>]*+)>((?:[^,"<]|"[^"]*+")*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s;]*+))')


class Refresh(NamedTuple):
    """Where a `Refresh` header or element sends the browser."""

    reference: str
    is_prompt: bool
    """Whether a browser goes there within a second."""


def parse_refresh(value: str) -> Refresh | None:
    """The value of a `Refresh` header, or of the `meta` element that stands for one."""
    match = _REFRESH.fullmatch(value)
    if not match:
        return None
    reference = match[2] or ""
    if reference.startswith(("'", '"')):
        reference = reference[1:].partition(reference[0])[0]
    return Refresh(reference, is_prompt=float(match[1]) <= 1)


def with_headers(found: Extraction, url: str, headers: Mapping[str, str]) -> Extraction:
    """Add what the headers say. They come before the body, and so outrank it."""
    if "link" not in headers and "refresh" not in headers:
        return found
    links = Links(url)
    for target, kind in found.links:
        links.add_url(target, kind)

    canonical = None
    for reference, parameters in _links(headers.get("link", "")):
        if "canonical" in parameters.get("rel", "").lower().split():
            canonical = canonical or links.target(reference)
        elif is_related(parameters):
            links.add([reference], "related", unless="link")
    if canonical:
        links.add_url(canonical, "link")

    refresh_to = found.refresh_to
    refresh = parse_refresh(headers.get("refresh", ""))
    if refresh and (destination := links.target(refresh.reference)) and destination != url:
        if refresh.is_prompt:
            refresh_to = destination
        else:
            links.add_url(destination, "link")
    return replace(
        found,
        links=links.pairs(),
        canonical=canonical or found.canonical,
        refresh_to=refresh_to,
        problem=found.problem or links.problem,
    )


def _links(header: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each reference of a `Link` header that is about this page, with its parameters."""
    for reference, rest in _LINK.findall(header):
        parameters: dict[str, str] = {}
        for name, quoted, bare in _PARAMETER.findall(rest):
            parameters.setdefault(name.lower(), quoted or bare)
        if "anchor" not in parameters:
            yield reference, parameters
