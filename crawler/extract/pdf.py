"""The title and text of a PDF."""

from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from crawler.extract.extraction import Unreadable


def read_pdf(body: bytes, content_type: str) -> tuple[str, Iterator[str]]:
    try:
        document = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY)
        raise Unreadable("encrypted" if locked else "damaged") from error
    try:
        title = document.get_metadata_value("Title")
    except UnicodeDecodeError:
        title = ""
    return title, _pages(document)


def _pages(document: pypdfium2.PdfDocument) -> Iterator[str]:
    damaged = False
    for number in range(len(document)):
        try:
            with closing(document[number]) as page, closing(page.get_textpage()) as text:
                yield text.get_text_range() + "\n"
        except pypdfium2.PdfiumError:
            damaged = True
    if damaged:
        raise Unreadable("damaged")
