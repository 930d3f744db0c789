"""Templates, and the few ways in which values are written in them."""

import re
import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import unquote, urlencode
from zlib import crc32

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from crawler.reports.safe_output import counted
from crawler.reports.status import as_option
from crawler.web import chart_geometry
from crawler.web.parameters import LAST_PAGE
from webbase import __version__, urls
from webbase.records import utcnow

T = TypeVar("T")

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Right-to-left text needs its direction marks. These two would show any text backwards.
_OVERRIDES = re.compile("[\u202d\u202e]")
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Paged(Generic[T]):
    """The rows on one page of a long list."""

    rows: list[T]
    number: int
    has_more: bool


def paged(rows: list[T], number: int, size: int) -> Paged[T]:
    """`rows` start at this page, and go past its end if there is another."""
    return Paged(rows[:size], number, len(rows) > size and number < LAST_PAGE)


def _plain(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNPRINTABLE.sub("\ufffd", _OVERRIDES.sub("", value))
    return "" if value is None else value


def _count(number: int, noun: str = "") -> str:
    return counted(number, noun) if noun else f"{number:,}"


def _relative(moment: datetime) -> str:
    seconds = (moment - utcnow()).total_seconds()
    for unit, length in _UNITS:
        if abs(seconds) >= length:
            span = _count(round(abs(seconds) / length), unit)
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "in a moment" if seconds > 0 else "just now"


def _readable(url: str) -> str:
    """With letters in place of their escapes, unless they are not UTF-8."""
    try:
        return unquote(url, errors="strict")
    except UnicodeError:
        return url


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    finalize=_plain,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {"count": _count, "relative": _relative, "duration": _duration}
templates.filters |= {"quoted": shlex.quote, "readable": _readable}
templates.tests["linkable"] = urls.is_fetchable
templates.globals |= {"as_option": as_option, "version": __version__, "last_page": LAST_PAGE}
templates.globals |= {"statuses": chart_geometry.statuses, "status_names": chart_geometry.STATUSES}


def fill(request: Request, name: str, /, **values: Any) -> str:
    # Links are relative, so that the pages work below any path of a reverse proxy.
    root = "../" * (request.scope["path"].count("/") - 1) or "./"

    def to(path: str, /, **parameters: object) -> str:
        query = urlencode({k: v for k, v in parameters.items() if v not in (None, "")})
        return f"{root}{path}{'?' * bool(query)}{query}"

    def again(**changed: object) -> str:
        return to(request.scope["path"][1:], **{**request.query_params, **changed})

    source = request.app.state.source
    return templates.get_template(name).render(
        to=to,
        again=again,
        path=request.scope["path"],
        search_only=source.options.search_only,
        program=source.program,
        site_name=source.options.site_name,
        origins=source.options.named_origins,
        look=source.options.stylesheet and crc32(source.options.stylesheet.encode()),
        **values,
    )


def page(request: Request, name: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(fill(request, f"{name}.html", **values), code)
