"""Recognising a site's not-found page when it is sent as 200."""

import json
import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from crawler.extract.site_layout import Layout
from crawler.policy.notice_pages import without_numbers
from webbase import urls
from webbase.page_content import Content

PROBE = "webbase-probe-"
_MAX_TEMPLATE = 60_000
_LONGEST_REFERENCE = 60
_DIGIT = re.compile(r"\d")
_URL, _PATH, _BARE_PATH, _NAME = "\x01", "\x02", "\x03", "\x04"


def probe_url(base_url: str) -> str:
    return f"{base_url}{PROBE}{os.urandom(6).hex()}"


def text_hash(title: str, text: str) -> bytes:
    return urls.digest(f"{title}\n{text}")


def template(probe_url: str, title: str, text: str) -> str | None:
    """The answer to a made-up URL, with gaps where it quotes that URL."""
    page = f"{title}\n{text}"
    path = urls.split(probe_url)[2]
    for quoted, gap in ((probe_url, _URL), (path, _PATH), (path[1:], _BARE_PATH)):
        if gap != _BARE_PATH or "/" in quoted:
            page = page.replace(quoted, gap).replace(unquote(quoted), gap)
    stored = json.dumps(page.replace(path.rpartition("/")[2], _NAME), ensure_ascii=False)
    return stored if text and len(stored.encode()) <= _MAX_TEMPLATE else None


def content_of(stored: str) -> Content:
    """What a template says, apart from its gaps."""
    gaps = str.maketrans("", "", _URL + _PATH + _BARE_PATH + _NAME)
    title, _, text = json.loads(stored).translate(gaps).partition("\n")
    return Content(title, text)


def is_same(one: str | None, other: str | None) -> bool:
    """Whether two templates differ by a reference number at most."""
    if one is None or other is None:
        return one == other
    return without_numbers(json.loads(one)) == without_numbers(json.loads(other))


def is_read_anew(known: str | None, other: str | None) -> bool:
    """Whether one template has all the words of the other, as after a change of `-content`."""
    if known is None or other is None:
        return False
    old, new = (set(without_numbers(json.loads(each))) for each in (known, other))
    return old <= new or new <= old


def under_layout(stored: str, layout: Layout) -> str:
    """The template as it reads now, if it was taken before the site's layout was learnt."""
    title, *lines = json.loads(stored).split("\n")
    lines = [line for line in lines if line not in layout.lines] or lines
    if title == layout.title:
        # A template has no outline, and a page opens with its heading as a rule.
        title = lines[0]
    return json.dumps("\n".join([title, *lines]), ensure_ascii=False)


def matches(stored: str, url: str, hashed: bytes | None, said: Callable[[], Content]) -> bool:
    """Whether a page is the template, filled in with its own URL and reference number."""
    template: str = json.loads(stored)
    fillings = set(_fillings(template, url))
    if hashed in {urls.digest(each) for each in fillings}:
        return True
    if not _DIGIT.search(template):
        return False
    content = said()
    page = f"{content.title}\n{content.text}"
    near = [each for each in fillings if abs(len(each) - len(page)) <= _LONGEST_REFERENCE]
    return bool(near) and without_numbers(page) in map(without_numbers, near)


def _fillings(template: str, url: str) -> Iterator[str]:
    bare = url.partition("?")[0]
    for spelling in {url, bare, unquote(url), unquote(bare)}:
        path = urls.split(spelling)[2]
        page = template.replace(_URL, spelling).replace(_PATH, path).replace(_BARE_PATH, path[1:])
        # An application quotes a hash route without what comes before the `#`.
        own_path = path.rpartition("#")[2]
        for name in {own_path.partition("/")[2], path.rstrip("/").rpartition("/")[2]}:
            yield page.replace(_NAME, name)
