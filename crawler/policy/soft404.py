"""Recognising a site's not-found page when it is sent as 200."""

import json
import os
from urllib.parse import unquote

from webbase import urls

PROBE = "webbase-probe-"
_MAX_TEMPLATE = 60_000
_URL, _PATH, _BARE_PATH, _NAME = "\x01", "\x02", "\x03", "\x04"


def probe_url(base: str) -> str:
    return f"{base}{PROBE}{os.urandom(6).hex()}"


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


def matches(stored: str | None, url: str, hashed: bytes | None) -> bool:
    """Whether the page with this text hash is the template, filled in with its own URL."""
    if stored is None:
        return False
    page: str = json.loads(stored)
    bare = url.partition("?")[0]
    for spelling in {url, bare, unquote(url), unquote(bare)}:
        path = urls.split(spelling)[2]
        filled = page.replace(_URL, spelling).replace(_PATH, path).replace(_BARE_PATH, path[1:])
        for name in {path[1:], path.rstrip("/").rpartition("/")[2]}:
            if urls.digest(filled.replace(_NAME, name)) == hashed:
                return True
    return False
