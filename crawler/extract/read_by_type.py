"""Reading any body, by its type."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from crawler.extract import css, file_names
from crawler.extract.detect import language, mime_types, sniff
from crawler.extract.detect.encoding import declared_in_css, decode
from crawler.extract.link_refresh_headers import with_headers
from crawler.extract.links import Links
from crawler.extract.normalize_text import fold_lines
from crawler.extract.result import Extraction
from crawler.extract.site_layout import NO_LAYOUT, Layout

log = logging.getLogger(__name__)

_NOT_CONTROLS = bytes(range(0x20, 0x100)) + b"\t\n\f\r"
_SAMPLE_BYTES = 1024
_KINDS_OF_CONTROLS = 12
"""Overstrikes, colours and separators take a few. Compressed data has them all."""


def extract(
    url: str,
    body: bytes,
    content_type: str,
    charset: str | None,
    *,
    ignore_css: str | None = None,
    agent: str = "webbase",
    content: str = "all",
    layout: Layout = NO_LAYOUT,
    ocr: str | None = None,
    file_name: str | None = None,
    headers: Mapping[str, str] = MappingProxyType({}),
) -> Extraction:
    """What a body says. A body that cannot be read gives a `problem`.

    An exception means that the fault is ours, and that the body should be read again later.
    `content` is `all`, `main` or a CSS selector. Of `headers`, whose names are in lower case,
    `link`, `refresh` and `content-language` count.
    """
    if content_type == "text/plain" or content_type in mime_types.DOCUMENTS:
        # A cached body keeps the type that it was given, perhaps by a release that knew fewer.
        kind = sniff.sniff(content_type, body)
        content_type = kind if kind in mime_types.DOCUMENTS else content_type
    if content_type == "text/plain":
        content_type = sniff.text_type(file_name or file_names.name_in(url))
    # Imports come before the `try`: whatever they raise, the page did not cause it.
    read: Callable[[], Extraction]
    if _is_mislabelled_binary(body, content_type, charset):
        read = Extraction
    elif content_type in mime_types.HTML:
        from crawler.extract.html.page import read_html

        read = partial(
            read_html,
            url,
            body,
            charset,
            xhtml=content_type != "text/html",
            ignore_css=ignore_css,
            agent=agent,
            content=content,
            layout=layout,
        )
    elif content_type in mime_types.DOCUMENTS:
        from crawler.extract.documents import read_document
        from crawler.extract.documents.text_builder import File

        read = partial(read_document, File(body, content_type, url, file_name, charset, ocr))
    else:
        read = partial(_read_plain, url, body, content_type, charset)
    try:
        return _with_language(with_headers(read(), url, headers), url, headers)
    except MemoryError:
        return Extraction(problem="too_big")
    except (ImportError, OSError):
        # The body is in memory, so what is missing is a part of the installation.
        raise
    except Exception:
        if content_type in mime_types.DOCUMENTS:
            # Their readers name every fault of a file themselves.
            raise
        # One page must not end a crawl, whatever it does to a parser.
        log.debug("could not read %s", url, exc_info=True)
        return Extraction(problem="unreadable")


def _with_language(found: Extraction, url: str, headers: Mapping[str, str]) -> Extraction:
    if not found.text:
        return found
    declared = found.metadata.language or language.primary_tag(headers.get("content-language"))
    tag = language.of_text(found.text, declared, url)
    return replace(found, metadata=replace(found.metadata, language=tag))


def _read_plain(url: str, body: bytes, content_type: str, charset: str | None) -> Extraction:
    if content_type == mime_types.GOPHER_MENU:
        from crawler.extract.gophermap import read_menu

        return read_menu(url, body)
    if content_type == "text/css":
        sheet, encoding = decode(body, charset, declared_in_css)
        links = Links(url, "utf-8" if body.isascii() else encoding)
        links.add((each.value for each in css.references(sheet)), "embed")
        return Extraction(links=links.pairs(), problem=links.problem)
    if content_type.startswith("text/"):
        return Extraction(text=fold_lines(decode(body, charset).text))
    return Extraction()


def _is_mislabelled_binary(body: bytes, content_type: str, charset: str | None) -> bool:
    is_text = content_type.startswith("text/") or content_type in mime_types.HTML
    # The bytes of UTF-16 may look like noise where its characters do not.
    return is_text and _is_noise(body) and _is_noise(decode(body, charset).text.encode())


def _is_noise(body: bytes) -> bool:
    """Whether it is binary data, both at its start and in its middle."""
    middle = max(len(body) - _SAMPLE_BYTES, 0) // 2
    samples = (body[start : start + _SAMPLE_BYTES] for start in (0, middle))
    return all(
        len(set(sample.translate(None, _NOT_CONTROLS))) >= _KINDS_OF_CONTROLS for sample in samples
    )
