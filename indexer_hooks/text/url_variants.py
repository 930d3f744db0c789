"""What a page's address says of its version, language and format."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from webbase import urls

_CURRENT = ("stable", "current", "", "latest")
"""The best first. Where a site has both, `latest` is not yet released."""
_UNRELEASED = ("next", "dev", "devel", "main", "master", "nightly", "beta", "unstable")
_NAMED = "|".join(filter(None, _CURRENT + _UNRELEASED))
# A version is a folder with something in it, since `/releases/3.1/` is a page about a version.
# A plain number is more often an item's, so it counts only at the top or in a manual's folder.
_VERSION = re.compile(
    rf"/({_NAMED})(?=/)"
    r"|/(?:v|version-|release-)?"
    r"(\d{1,4}(?:\.(?:\d{1,3}|x))+(?:[-.]?(?:a|b|rc|alpha|beta|dev)\.?\d*)?)(?=/.)"
    r"|/v(\d{1,3})(?=/.)"
    r"|(?:^|(?<=/doc)|(?<=/docs)|(?<=/manual))/([1-9]\d?)(?=/.)"
)
_SOURCE_FOLDER = re.compile(r"/_sources(?=/)")
_VERSION_PARAMETER = re.compile(r"version=v?(\d[\d.x]*)")
_FORMAT = re.compile(
    r"(?:\.(?:x?html?|php|md|mdx|rst|txt|ipynb|pdf|docx?|odt|rtf|epub))+$|(?<=.)/(?:amp|print)/?$"
)
_FORMAT_PARAMETER = re.compile(r"(?:format|output|print|printable|amp)(?:=.*)?")


class PageAddress(NamedTuple):
    """A URL, taken apart into what a page shares with its variants and what it does not."""

    family: str
    """The URL without its version, language and format."""
    version: str
    names_language: bool

    @property
    def currency(self) -> tuple[float, ...]:
        """Greater for the version that a visitor is likelier to want."""
        if self.version in _CURRENT:
            return (2, -_CURRENT.index(self.version))
        if not re.fullmatch(r"[\d.x]+", self.version):
            return (0,)
        # `3` and `3.x` stand for the newest of their line, so they come before `3.12`.
        return (1, *map(int, re.findall(r"\d+", self.version)), math.inf)


@lru_cache(maxsize=4096)
def parse(url: str, language: str | None) -> PageAddress:
    """Only the page's own language is taken for one: `/it/` may be the computer department."""
    _, host, rest = urls.split(url)
    rest, _, route = rest.partition("#")
    path, _, query = rest.partition("?")
    parameters = [each for each in query.split("&") if not _FORMAT_PARAMETER.fullmatch(each)]
    path = _FORMAT.sub("", _SOURCE_FOLDER.sub("", path))
    before = path, parameters
    if language:
        tag = rf"{re.escape(language)}(?:[-_][A-Za-z]{{2,4}})?"
        path = re.sub(rf"/{tag}(?=/|$)|\.{tag}$", "", path, count=1)
        parameter = re.compile(rf"(?:lang|language|locale|hl)={tag}")
        parameters = [each for each in parameters if not parameter.fullmatch(each)]
    names_language = (path, parameters) != before
    version = ""
    if found := _VERSION.search(path):
        version = "".join(found.groups(""))
        path = path[: found.start()] + path[found.end() :]
    elif found := next(filter(None, map(_VERSION_PARAMETER.fullmatch, parameters)), None):
        version = found[1]
        parameters.remove(found[0])
    path = path.removesuffix("/index").rstrip("/")
    return PageAddress(f"{host}{path}?{'&'.join(parameters)}#{route}", version, names_language)
