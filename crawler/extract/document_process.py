"""The process that reads one document: bytes on stdin, JSON on stdout."""

import json
import os
import resource
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from crawler.extract import types
from crawler.extract.extraction import Unreadable
from crawler.extract.text import fold_lines, fold_title

MAX_CHARACTERS = 32 * 1024 * 1024

Reader = Callable[[bytes, str], tuple[str, Iterator[str]]]
"""From a body and its type to the title, and the text in pieces."""


def main(content_type: str, memory: int, watched: int) -> None:
    threading.Thread(target=_die_with_parent, args=[watched], daemon=True).start()
    reader = _reader(content_type)
    for limit, value in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        # This fails where a lower limit is already in force.
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (value, value))
    try:
        result = _read(reader, sys.stdin.buffer.read(), content_type)
    except MemoryError:
        result = {"problem": "too_big"}
    sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode())


def _die_with_parent(watched: int) -> None:
    os.read(watched, 1)
    os._exit(1)


def _reader(content_type: str) -> Reader:
    if content_type == types.PDF:
        from crawler.extract.pdf import read_pdf

        return read_pdf
    from crawler.extract.office import read_office

    return read_office


def _read(reader: Reader, body: bytes, content_type: str) -> dict[str, str | None]:
    """What was read before a fault is kept."""
    title, pieces, size, problem = "", [], 0, None
    try:
        title, text = reader(body, content_type)
        for piece in text:
            pieces.append(piece[: MAX_CHARACTERS - size])
            size += len(piece)
            if size > MAX_CHARACTERS:
                raise Unreadable("too_big")
    except Unreadable as error:
        problem = str(error)
    except MemoryError:
        raise
    except Exception:
        # The libraries for zip, XML and PDF have many ways to say this.
        problem = "damaged"
    return {"title": fold_title(title), "text": fold_lines("".join(pieces)), "problem": problem}


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
