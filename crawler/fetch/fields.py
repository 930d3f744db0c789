"""What the values of response headers mean."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache

from crawler.fetch.head import TOKEN, Head
from webbase import urls

_MAX_VALIDATOR = 1000
_MAX_BANNER = 200
_MAX_RETRY_SECONDS = 366 * 86400.0

_TYPE = re.compile(rf"(?:^|,)[ \t\"]*({TOKEN}/{TOKEN})(?=$|[ \t;,\"])")
_CHARSET = re.compile(r"[;,\s]charset\s*=\s*[\"']?([\w.:+-]{1,40})", re.ASCII | re.IGNORECASE)
_VALIDATOR = re.compile(rf"[ -~\x80-\xff]{{1,{_MAX_VALIDATOR}}}")
_RAW_BYTE = re.compile(r"[^\t -~]")
_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]*)?")
_RANGE = re.compile(r"bytes[ =]0-([0-9]{1,19})/([0-9]{1,19})")


def media_type(head: Head) -> tuple[str | None, str | None]:
    """The bare type and the charset. Of several types the last counts, as in browsers."""
    return _media_type(",".join(head.every("content-type"))[:1000])


@lru_cache(maxsize=256)
def _media_type(value: str) -> tuple[str | None, str | None]:
    kinds = [kind for kind in _TYPE.findall(value) if "*" not in kind and len(kind) <= 127]
    charsets = _CHARSET.findall(f";{value}")
    return kinds[-1].lower() if kinds else None, charsets[0].lower() if charsets else None


def validator(value: str | None) -> str | None:
    """An ETag or Last-Modified value, if it is fit to be stored and sent back."""
    return value if value and _VALIDATOR.fullmatch(value) else None


def banner(head: Head) -> str | None:
    value = head.first("server")
    if value and not value.isprintable():
        value = "".join(filter(str.isprintable, value))
    return value[:_MAX_BANNER] if value else None


def location(head: Head, base: str) -> str | None:
    value = head.first("location")
    if not value or not 300 <= head.code < 400 or head.code == 304:
        return None
    # Raw bytes go back to the server as they came, whichever encoding it had in mind.
    return urls.normalize(_RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", value), base)


def retry_after(head: Head) -> float | None:
    value = head.first("retry-after")
    if not value:
        return None
    if _SECONDS.fullmatch(value):
        return min(float(value), _MAX_RETRY_SECONDS)
    then = timestamp(value)
    if then is None:
        return None
    # The server's clock may be off, so the wait is measured on that clock where it is shown.
    now = timestamp(head.first("date") or "") or time.time()
    return min(max(then - now, 0.0), _MAX_RETRY_SECONDS)


def is_fragment(head: Head) -> bool:
    """Whether this is only a part of the body, although no range is ever asked for."""
    if head.code != 206:
        return False
    whole = _RANGE.fullmatch(head.first("content-range") or "")
    return whole is None or int(whole[1]) + 1 < int(whole[2])


def timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
