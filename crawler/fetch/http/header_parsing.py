"""Which headers may be sent, and what those of a response mean."""

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from email.utils import parsedate_to_datetime

from crawler.fetch.messages import Answer
from webbase import urls

_MAX_VALIDATOR = 1000
_MAX_BANNER = 200
_MAX_RETRY_SECONDS = 366 * 86400.0

TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_TYPE = re.compile(rf"(?:^|,)[ \t\"]*({TOKEN}/{TOKEN})(?=$|[ \t;,\"])")
_CHARSET = re.compile(r"[;,\s]charset\s*=\s*[\"']?([\w.:+-]{1,40})", re.ASCII | re.IGNORECASE)
_VALIDATOR = re.compile(rf"[ -~\x80-\xff]{{1,{_MAX_VALIDATOR}}}")
_RAW_BYTE = re.compile(r"[^\t -~]")
_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]*)?")
_RANGE = re.compile(r"bytes[ =]0-([0-9]{1,19})/([0-9]{1,19})")
_CODED_ETAG = re.compile(r'(.+)-(?:gzip|br)"')


def answer(code: int, raw: Iterable[tuple[bytes, bytes]], url: str) -> Answer:
    """All that a response says before its body."""
    head = Answer(code, headers=tuple((k.decode("latin-1"), v.decode("latin-1")) for k, v in raw))
    content_type, charset = _media_type(joined(head, "content-type")[:1000])
    is_redirect = 300 <= code < 400 and code != 304
    return replace(
        head,
        content_type=content_type,
        charset=charset,
        etag=validator(head.header("etag")),
        last_modified=validator(head.header("last-modified")),
        location=_location(head.header("location") or "", url) if is_redirect else None,
        retry_after=_retry_after(head.header("retry-after") or "", head.header("date") or ""),
        banner="".join(filter(str.isprintable, head.header("server") or ""))[:_MAX_BANNER] or None,
        robots_tags=head.header_values("x-robots-tag"),
        set_cookies=head.header_values("set-cookie"),
    )


def joined(answer: Answer, name: str) -> str:
    """A header's values as one list with commas. It is empty if the header is missing."""
    return ", ".join(answer.header_values(name))


def is_field(name: str, value: str) -> bool:
    """Whether this can be sent as one header line."""
    return bool(re.fullmatch(TOKEN, name)) and not CONTROL.search(value)


def validator(value: str | None) -> str | None:
    """An ETag or Last-Modified value, if it is fit to be stored and sent back."""
    return value if value and _VALIDATOR.fullmatch(value) else None


def etag_forms(etag: str) -> str:
    """Apache adds `-gzip` to the ETag that it sends, but compares with the plain one."""
    coded = _CODED_ETAG.fullmatch(etag)
    return f'{coded[1]}", {etag}' if coded else etag


def is_whole_range(content_range: str) -> bool:
    """Some servers answer 206 although no range is ever asked for."""
    found = _RANGE.fullmatch(content_range)
    return found is not None and int(found[1]) + 1 >= int(found[2])


def _media_type(value: str) -> tuple[str | None, str | None]:
    """The bare type and the charset. Of several types the last counts, as in browsers."""
    kinds = [kind for kind in _TYPE.findall(value) if "*" not in kind and len(kind) <= 127]
    charsets = _CHARSET.findall(f";{value}")
    return kinds[-1].lower() if kinds else None, charsets[0].lower() if charsets else None


def _location(value: str, base: str) -> str | None:
    # Raw bytes go back to the server as they came, whichever encoding it had in mind.
    escaped = _RAW_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", value)
    return urls.normalize(escaped, base) if value else None


def _retry_after(value: str, date: str) -> float | None:
    if _SECONDS.fullmatch(value):
        return min(float(value), _MAX_RETRY_SECONDS)
    if not value or (then := _timestamp(value)) is None:
        return None
    # The server's clock may be off, so the wait is measured on that clock where it is shown.
    now = _timestamp(date) or time.time()
    return min(max(then - now, 0.0), _MAX_RETRY_SECONDS)


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
