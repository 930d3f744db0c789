"""The tokens that a login leaves in the browser, and that pages then send in headers.

A page's request is kept with a name in place of each token, and sent with the token of the latest
login. So none is stored, and the request can be repeated in a later session.
"""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from webbase import urls

Headers = tuple[tuple[str, str], ...]

_SECRET_NAME = re.compile(r"auth|token|key|session|secret|srf|nonce|jwt", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(?=[\w.+/=-]*\d)[\w.+/=-]{20}")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&])([^=&]*(?:token|jwt|secret|session|api.?key|nonce)[^=&]*|auth)=[^&]{12,}",
    re.IGNORECASE,
)
_NEVER_SECRET = ("accept", "content-type", "origin")
_NAME = re.compile(r"\{token:\S*\}$")
_DEEPEST = 6


class Tokens:
    """Swaps the tokens in a request's headers for their names, and back."""

    def __init__(self) -> None:
        self._latest: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By origin and name."""
        self._names: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By origin and token. A page may still be at work with that of an earlier login."""

    def learn(self, origin: str, stores: Mapping[str, object]) -> None:
        """Any text in the browser's stores may be a token, at any depth of JSON."""
        latest = self._latest[origin] = dict(_texts("", stores, _DEEPEST))
        self._names[origin] |= {token: name for name, token in latest.items()}

    def hidden(self, url: str, headers: Headers) -> Headers:
        names = self._names[urls.origin(url)]

        def hide(value: str) -> str:
            scheme, space, token = value.rpartition(" ")
            return scheme + space + names.get(token, token)

        return tuple((name, hide(v) if _is_secret(name, v) else v) for name, v in headers)

    def filled(self, url: str, headers: Mapping[str, str]) -> dict[str, str]:
        latest = self._latest[urls.origin(url)]
        return {
            name: _NAME.sub(lambda found: latest.get(found[0], found[0]), value)
            for name, value in headers.items()
        }

    def can_fill(self, url: str, headers: Headers) -> bool:
        return not any(map(_NAME.search, self.filled(url, dict(headers)).values()))


def shows_token(headers: Iterable[tuple[str, str]]) -> bool:
    """Whether one seems to hold a token that is not hidden, and so will not outlast the session."""
    return any(_is_secret(name, value) and not _NAME.search(value) for name, value in headers)


def redacted(url: str) -> str:
    """Without the long values of parameters that are named like tokens."""
    return _SECRET_PARAMETER.sub(r"\1=", url)


def without_tokens(headers: Headers) -> Headers:
    return tuple(pair for pair in headers if not (_is_secret(*pair) or _NAME.search(pair[1])))


def _is_secret(name: str, value: str) -> bool:
    seems_so = _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
    return bool(seems_so) and name not in _NEVER_SECRET


def _texts(path: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value:
        yield f"{{token:{path}}}", value
        value = unquote(value)  # as cookies are written
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
        if isinstance(value, str) and value:
            yield f"{{token:{path}/}}", value
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from _texts(f"{path}/{quote(key, safe='', errors='replace')}", inner, depth - 1)
