"""Reading a PDF or an office document. The calling process sets the limits on time and memory."""

from collections.abc import Callable, Iterator

from crawler.extract import types
from crawler.extract.extraction import Extraction, Unreadable
from crawler.extract.text import fold_lines, fold_title

MAX_CHARACTERS = 32 * 1024 * 1024

Reader = Callable[[bytes, str], tuple[str, Iterator[str]]]
"""From a body and its type to the title, and the text in pieces."""


def read_document(
    body: bytes,
    content_type: str,
    *,
    url: str = "",
    file_name: str | None = None,
    charset: str | None = None,
) -> Extraction:
    """What was read before a fault is kept."""
    reader = _reader(content_type)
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
        return Extraction(problem="too_big")
    except Exception:
        # The libraries for zip, XML and PDF have many ways to say this.
        problem = "damaged"
    return Extraction(fold_title(title), fold_lines("".join(pieces)), problem=problem)


def _reader(content_type: str) -> Reader:
    if content_type == types.PDF:
        from crawler.extract.pdf import read_pdf

        return read_pdf
    from crawler.extract.office import read_office

    return read_office
