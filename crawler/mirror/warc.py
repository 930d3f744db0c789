"""The cached bodies as a WARC file."""

import contextlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from warcio.warcwriter import WARCWriter

from crawler.mirror.export import Written
from webbase import WebbaseError, __version__
from webbase.base import Base
from webbase.files import replacing
from webbase.registry.starts import Selection
from webbase.reports import cached_pages


def write_warc(base: Base, path: Path, selection: Selection) -> Written:
    """One `resource` record a page: a `response` would need the headers, and none are kept."""
    written, cache = Written(), base.cache
    with _replacing(path) as file:
        writer = WARCWriter(file, gzip=path.name.lower().endswith(".gz"), warc_version="1.1")
        about = {
            "software": f"webbase/{__version__}",
            "format": "WARC File Format 1.1",
            "description": "Cached bodies after transfer decoding, without their HTTP headers.",
        }
        name = path.name.encode("ascii", "backslashreplace").decode()
        writer.write_record(writer.create_warcinfo_record(" ".join(name.split()), about))
        for copy in cached_pages.every(base.db, selection):
            if (body := cache.load(copy.cache_file)) is None:
                written.lost.append(copy.url)
                continue
            content_type, charset = copy.content_type, copy.charset or ""
            if charset.isascii() and charset.replace("-", "").replace("_", "").isalnum():
                content_type += f"; charset={charset}"
            record = writer.create_warc_record(
                copy.url,
                "resource",
                payload=BytesIO(body),
                length=len(body),
                warc_content_type=content_type,
                warc_headers_dict={"WARC-Date": f"{copy.confirmed_at:%Y-%m-%dT%H:%M:%SZ}"},
            )
            writer.write_record(record)
            written.pages += 1
    return written


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An older file stays until the new one is whole. A pipe is written to as it is."""
    try:
        is_pipe = path.exists() and not path.is_file()
        with path.open("wb") if is_pipe else replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        raise WebbaseError(f"cannot write {path}: {error.strerror}") from error
