"""The status line and header fields of a response, read as leniently as a browser does."""

import re
from dataclasses import dataclass

from crawler.fetch.connection import Connection
from crawler.fetch.failure import FetchError

MAX_HEAD_BYTES = 256 << 10
_MAX_INTERIM = 20

TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_NAME = re.compile(TOKEN)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_START = re.compile(rb"[\s\0]*(?:\xef\xbb\xbf)?HTTP/", re.IGNORECASE)
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"([0-9](?:\.[0-9])?)[ \t]+([1-9][0-9][0-9])(?![0-9])")
_FOLD = re.compile(r"\r?\n[ \t]+")
_FIELD = re.compile(rf"\n({TOKEN})[ \t]*:([^\n]*)")


def is_field(name: str, value: str) -> bool:
    """Whether this can be sent as one header line."""
    return bool(_NAME.fullmatch(name)) and not _CONTROL.search(value)


@dataclass(slots=True)
class Head:
    """Its text is Latin-1, so that each character stands for one byte."""

    version: str
    code: int
    fields: tuple[tuple[str, str], ...]
    _by_name: dict[str, list[str]]

    def first(self, name: str) -> str | None:
        values = self._by_name.get(name)
        return values[0] if values else None

    def every(self, name: str) -> tuple[str, ...]:
        return tuple(self._by_name.get(name, ()))

    def words(self, name: str) -> list[str]:
        """The members of a comma-separated field, in lower case."""
        values = self._by_name.get(name)
        return ",".join(values).lower().replace(",", " ").split() if values else []


async def read_head(connection: Connection) -> Head:
    """The head of the final response. What follows it stays in the connection."""
    for _ in range(_MAX_INTERIM):
        head = await _read_one(connection)
        if head.code >= 200:
            return head
    raise FetchError("bad_response", "interim responses without end")


async def _read_one(connection: Connection) -> Head:
    data, searched = b"", 0
    start = None
    while more := await connection.read():
        data += more
        start = start or _START.match(data)
        if start is None:
            if len(data.lstrip(b"\0\t\n\r ")) >= 8 or len(data) > 1024:
                raise FetchError("not_http", "the reply is not HTTP")
            continue
        if end := _END.search(data, max(start.end(), searched), MAX_HEAD_BYTES):
            connection.put_back(data[end.end() :])
            return _parse(data[start.end() : end.start()])
        if len(data) > MAX_HEAD_BYTES:
            raise FetchError("bad_response", f"headers of over {MAX_HEAD_BYTES >> 10} KiB")
        searched = len(data) - 2
    if not connection.answered:
        raise FetchError("closed", "the server closed without answering", server_down=True)
    # Only a success has a body that matters, so any other answer can do without the blank line.
    if start and data.endswith(b"\n") and (head := _parse(data[start.end() :])).code >= 300:
        return head
    raise FetchError("cut_off", "the response ended within its headers")


def _parse(raw: bytes) -> Head:
    text = raw.decode("latin-1")
    status = _STATUS.match(text)
    if status is None:
        raise FetchError("bad_response", "the status line has no code")
    if "\n " in text or "\n\t" in text:
        # A line below the status line continues nothing.
        line, _, rest = text.partition("\n")
        text = line + "\n" + _FOLD.sub(" ", rest.lstrip(" \t"))
    fields = []
    by_name: dict[str, list[str]] = {}
    for name, padded in _FIELD.findall(text):
        value = padded.strip(" \t\r")
        fields.append((name, value))
        by_name.setdefault(name.lower(), []).append(value)
    return Head(status[1], int(status[2]), tuple(fields), by_name)
