"""PDF, by PDFium."""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2
from pypdfium2 import raw

from crawler.extract.documents.pdf import accents_and_rtl, forms, ocr, scans
from crawler.extract.documents.text_builder import MAX_CHARACTERS, File, Properties, TextBuilder
from crawler.extract.normalize_text import fold_lines
from crawler.extract.result import Unreadable

# PDFium joins a line that ends in a hyphen to the next, and puts a mark in the hyphen's place.
_MARKS = "\x02\ufffe"
_BROKEN_WORD = re.compile(rf"(?<![\w-])([\w-]++)[{_MARKS}]([\w-]++)")
_LINE_END_HYPHEN = re.compile(r"(?<=\w)-\n(?=\w)")
_WORD = re.compile(rf"[\w{_MARKS}-]+")
_TIME = re.compile(r"(?:D:)?(\d{8})(\d{6}|\d{4})?(?:([+-]\d\d)'?(\d\d)?)?")


def read(file: File, builder: TextBuilder) -> None:
    try:
        document = pypdfium2.PdfDocument(file.body)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("encrypted" if locked else "damaged") from error
    pages: dict[int, str] = {}
    with closing(document):
        document.init_forms()
        builder.properties = _properties(document)
        builder.page_count = len(document)
        problem = _read_pages(document, pages, builder)
        if forms.is_placeholder(document, pages.get(1, "")):
            builder.add_names()
            raise Unreadable("needs_viewer")
        if file.ocr and builder.pages_without_text:
            failure = _recognise(document, file.ocr, pages, builder)
            problem = failure if problem in (None, "gibberish") else problem
    words = {word for text in pages.values() for word in _WORD.findall(text.lower())}
    for number, text in pages.items():
        builder.add_page(_mended(text, words), number)
    if problem:
        raise Unreadable(problem)


def _read_pages(
    document: pypdfium2.PdfDocument, pages: dict[int, str], builder: TextBuilder
) -> str | None:
    """Fill `pages` with the text that each has of its own. Returns the problem, if any."""
    size, problem = 0, None
    for number in range(1, len(document) + 1):
        try:
            with closing(document[number - 1]) as page, closing(page.get_textpage()) as characters:
                text = accents_and_rtl.text_of(characters)
                if scans.is_gibberish(characters, text):
                    text, problem = "", problem or "gibberish"
                if scans.is_scan(page, text):
                    builder.pages_without_text.append(number)
                pages[number] = "\n".join((text, *forms.entries(document, page)))
                for link in _links(document, page):
                    builder.add_link(link)
            size += len(pages[number])
        except pypdfium2.PdfiumError:
            problem = "damaged"
        if size > MAX_CHARACTERS:
            return "too_big"
    return problem


def _recognise(
    document: pypdfium2.PdfDocument, languages: str, pages: dict[int, str], builder: TextBuilder
) -> str | None:
    """Add to `pages` what OCR finds on those without text. Returns the problem, if any."""
    # Tesseract itself would carry on without a language that has been uninstalled.
    ocr.check(languages)
    builder.is_recognised = True
    deadline, problem = time.monotonic() + ocr.FILE_SECONDS, None
    for number in builder.pages_without_text:
        if time.monotonic() > deadline:
            return "too_slow"
        try:
            with closing(document[number - 1]) as page:
                found = fold_lines(ocr.recognise(page, languages))
        except pypdfium2.PdfiumError:
            problem = "damaged"
        except Unreadable as error:
            problem = str(error)
        else:
            own = fold_lines(pages.get(number, "")).split("\n")
            missed = (line for line in own if line not in found)
            pages[number] = "\n".join((_LINE_END_HYPHEN.sub(_MARKS[0], found), *missed))
    return problem


def _mended(text: str, words: set[str]) -> str:
    """`compen-sation` and `third-party` look alike at a line's end.

    Where the document's other words do not tell which it is, a last line has the other spelling.
    """
    others = []

    def mend(broken: re.Match[str]) -> str:
        left, right = broken.groups()
        joined, hyphenated = left + right, f"{left}-{right}"
        if joined.lower() in words:
            return joined
        if hyphenated.lower() in words:
            return hyphenated
        is_compound = right[0].isupper() and not left.isupper()
        others.append(joined if is_compound else hyphenated)
        return hyphenated if is_compound else joined

    mended = _BROKEN_WORD.sub(mend, text)
    return f"{mended}\n{' '.join(dict.fromkeys(others))}"


def _links(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if size := raw.FPDFAction_GetURIPath(document, action, None, 0):
            target = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(document, action, target, size)
            yield target.value.decode(errors="replace")


def _properties(document: pypdfium2.PdfDocument) -> Properties:
    def value(key: str) -> str:
        with suppress(UnicodeDecodeError):
            return str(document.get_metadata_value(key))
        return ""

    return Properties(
        title=value("Title"),
        description=value("Subject"),
        keywords=value("Keywords"),
        created=_iso_time(value("CreationDate")),
        modified=_iso_time(value("ModDate")),
    )


def _iso_time(written: str) -> str:
    """A PDF's time, such as `D:20240315093000+01'00'`, in ISO 8601."""
    if not (match := _TIME.match(written)):
        return ""
    day, clock, zone_hours, zone_minutes = match.groups("")
    return f"{day}T{clock}{zone_hours}{zone_minutes}" if clock else day
