"""How a body is to be read, and how its links are to be spelt."""

import re
from dataclasses import astuple, dataclass, replace
from fnmatch import translate
from functools import lru_cache
from urllib.parse import unquote
from zlib import crc32

from crawler.extract.detect import mime_types
from crawler.extract.result import VERSION
from crawler.extract.site_layout import NO_LAYOUT, Layout
from crawler.policy.traps.tokens import is_token
from webbase import urls

USUALLY_DROPPED = f"phpsessid jsessionid aspsessionid* sessionid cfid cftoken {urls.TRACKING}"
"""The default of `-drop_params`."""
_ESCAPES = re.compile(r"(?:%(?!2[0356b]|3d|[01][0-9a-f])[0-9a-f]{2})+", re.IGNORECASE)


@dataclass(frozen=True)
class Recipe:
    """All that decides what is read out of a body."""

    ignore_css: str | None
    agent: str
    drop_params: str
    unescape: bool
    content: str = "main"
    related_links: bool = True
    """Links in headers and documents count, and so do translations and viewers' files."""
    routes: bool = False
    """Links to hash routes count."""
    ocr: str | None = None
    layout: Layout = NO_LAYOUT
    tokens: tuple[str, ...] = ()
    """Further parameters to drop, which were learnt."""

    def number(self, content_type: str | None) -> int:
        """Stored with a page. If it differs, the page's cached body is read again."""
        return _number(self, content_type == mime_types.PDF)

    def clean(self, url: str) -> str:
        """A found link without its session and tracking parameters."""
        if ("?" not in url and ";" not in url) or not url.startswith("http"):
            return url
        dropped = any_of(self.drop_params).match

        def kept(parameter: str) -> bool:
            name, _, value = parameter.partition("=")
            if name.lower() == "sessionid" and self.drop_params == USUALLY_DROPPED:
                # It may also name a sitting of a council, or a talk at a conference.
                return not is_token(value)
            return not dropped(name) and name not in self.tokens

        def without(match: re.Match[str]) -> str:
            return match[0] if kept(match[1]) else ""

        path, mark, query = url.partition("?")
        path = re.sub(r";([^;/]*)", without, path)
        groups = ([*filter(kept, group.split(";"))] for group in query.split("&"))
        parameters = [";".join(group) for group in groups if group]
        if query and not parameters:
            mark = ""
        query = "&".join(parameters)
        if self.unescape:
            query = _ESCAPES.sub(_unescape, query)
        cleaned = path + mark + query
        return url if cleaned == url else urls.normalize_page(cleaned) or url


@lru_cache(maxsize=1024)
def _number(recipe: Recipe, is_pdf: bool) -> int:
    # OCR takes long, so an option that only bears on HTML must not have it done again.
    of_pdf = replace(recipe, ignore_css=None, agent="", content="", routes=False, layout=NO_LAYOUT)
    return crc32(f"{VERSION} {astuple(of_pdf if is_pdf else replace(recipe, ocr=None))}".encode())


def _unescape(match: re.Match[str]) -> str:
    # Bytes above ASCII would only be escaped again.
    return re.sub(r"%[2-7].", lambda escape: unquote(escape[0]), match[0])


@lru_cache(maxsize=256)
def any_of(patterns: str) -> re.Pattern[str]:
    """Matches a name that fits one of these shell patterns, in any case."""
    either = "|".join(map(translate, patterns.replace(",", " ").split()))
    return re.compile(either or r"(?!)", re.IGNORECASE)
