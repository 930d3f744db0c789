"""Reading a document of any format. The calling process sets the limits on time and memory."""

from importlib import import_module

from crawler.extract.detect import mime_types
from crawler.extract.documents.text_builder import Draft, File
from crawler.extract.extraction import Extraction, Unreadable

_READERS = {
    mime_types.PDF: "pdf",
    mime_types.DOCX: "docx_pptx",
    mime_types.PPTX: "docx_pptx",
    mime_types.XLSX: "xlsx",
    mime_types.XLSM: "xlsx",
    mime_types.ODT: "open_document",
    mime_types.ODS: "open_document",
    mime_types.ODP: "open_document",
    mime_types.DOC: "legacy_office",
    mime_types.PPT: "legacy_office",
    mime_types.XLS: "legacy_office",
    mime_types.XLSB: "legacy_office",
    mime_types.RTF: "rtf",
    mime_types.EPUB: "epub",
    mime_types.CSV: "csv",
    mime_types.MARKDOWN: "markdown",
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
