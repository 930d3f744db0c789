"""Reading a document of any format. The calling process sets the limits on time and memory."""

from importlib import import_module

from crawler.extract import types
from crawler.extract.documents.draft import Draft, File
from crawler.extract.extraction import Extraction, Unreadable

_READERS = {
    types.PDF: "pdf",
    types.DOCX: "office",
    types.PPTX: "office",
    types.XLSX: "workbook",
    types.XLSM: "workbook",
    types.ODT: "open_document",
    types.ODS: "open_document",
    types.ODP: "open_document",
    types.DOC: "binary",
    types.PPT: "binary",
    types.XLS: "binary",
    types.XLSB: "binary",
    types.RTF: "rtf",
    types.EPUB: "epub",
    types.CSV: "delimited",
    types.MARKDOWN: "markdown",
}
"""Modules with a `read(file, draft)`. Each is loaded on first use, with its library."""


def read_document(
    body: bytes,
    content_type: str,
    *,
    url: str = "",
    file_name: str | None = None,
    charset: str | None = None,
) -> Extraction:
    """A fault of the file gives a `problem`, with what was read before it.

    An exception means that the fault is ours, so that nothing is known about the file.
    """
    reader = import_module(f"{__name__}.{_READERS[content_type]}")
    file = File(body, content_type, url, file_name, charset)
    draft = Draft(file)
    try:
        reader.read(file, draft)
    except Unreadable as error:
        return draft.finish(problem=str(error))
    except MemoryError:
        return Extraction(problem="too_big")
    return draft.finish()
