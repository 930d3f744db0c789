"""Mends the head of an HTTP/1 response, so that h11 takes what a browser would."""

import re
from typing import NamedTuple

from crawler.fetch.failure import FetchError
from crawler.fetch.network.connection import Connection

MAX_HEAD_BYTES = 256 << 10
_MAX_INTERIM = 20

TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_START = re.compile(rb"[\s\0]*(?:\xef\xbb\xbf)?HTTP/", re.IGNORECASE)
_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(r"([0-9](?:\.[0-9])?)[ \t]+([1-9][0-9][0-9])(?![0-9])[^\n]*\n?[ \t]*")
_FOLD_OR_ODD_SPACE = re.compile(r"\r?\n[ \t]+|[\0\r\v\f]")
_FIELD = re.compile(rf"^({TOKEN})[ \t]*:(.*)", re.MULTILINE)


def is_field(name: str, value: str) -> bool:
    """Whether this can be sent as one header line."""
    return bool(re.fullmatch(TOKEN, name)) and not CONTROL.search(value)


class Head(NamedTuple):
    code: int
    mended: bytes
    is_chunked: bool
    length: int | None


async def read_head(connection: Connection) -> Head:
    """The head of the final response. What follows it stays in the connection."""
    for _ in range(_MAX_INTERIM):
        head = await _read_one(connection)
        if head.code >= 200:
            return head
    raise FetchError("bad_response", "interim responses without end")


async def _read_one(connection: Connection) -> Head:
    data, searched = connection.unread, 0
    while True:
        start = _START.match(data)
        if start is None:
            if len(data.lstrip(b"\0\t\n\r ")) >= 8 or len(data) > 1024:
                raise FetchError("not_http", "the reply is not HTTP")
        elif end := _END.search(data, max(start.end(), searched), MAX_HEAD_BYTES):
            return _mend((await connection.read(end.end()))[start.end() :])
        elif len(data) > MAX_HEAD_BYTES:
            raise FetchError("bad_response", f"headers of over {MAX_HEAD_BYTES >> 10} KiB")
        searched = len(data) - 2
        if not await connection.receive():
            break
    if not connection.answered:
        raise FetchError("closed", "the server closed without answering", server_down=True)
    # Only a success has a body that matters, so any other answer can do without the blank line.
    if start and data.endswith(b"\n") and (head := _mend(data[start.end() :])).code >= 300:
        return head
    raise FetchError("cut_off", "the response ended within its headers")


def _mend(raw: bytes | bytearray) -> Head:
    text = raw.decode("latin-1")
    status = _STATUS.match(text)
    if status is None:
        raise FetchError("bad_response", "the status line has no code")
    code = int(status[2])
    lines = [f"HTTP/1.1 {code}" if status[1] == "1.1" else f"HTTP/1.0 {code}"]
    framing: dict[str, list[str]] = {"content-length": [], "transfer-encoding": []}
    for name, value in _FIELD.findall(_FOLD_OR_ODD_SPACE.sub(" ", text[status.end() :])):
        if name.lower() in framing:
            framing[name.lower()] += value.lower().replace(",", " ").split()
        else:
            lines.append(f"{name}:{value}")
    codings = framing["transfer-encoding"]
    # h11 knows no transfer coding but chunks. The others are undone like those of the content.
    lines += [f"Content-Encoding: {coding}" for coding in codings if coding != "chunked"]
    lengths = {int(word) for word in framing["content-length"] if re.fullmatch("[0-9]{1,19}", word)}
    length = None
    if "chunked" in codings:
        lines.append("Transfer-Encoding: chunked")
    elif len(lengths) == 1:
        length = lengths.pop()
        lines.append(f"Content-Length: {length}")
    elif lengths and code < 300:
        raise FetchError("bad_response", "Content-Length has several different values")
    mended = "\r\n".join(lines) + "\r\n\r\n"
    return Head(code, mended.encode("latin-1"), "chunked" in codings, length)
