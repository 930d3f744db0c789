"""Reading a document of any format. The calling process sets the limits on time and memory."""

from importlib import import_module

from crawler.extract.detect import mime_types
from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.result import Extraction, Unreadable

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
"""Modules with a `read(file, builder)`. Each is loaded on first use, with its library."""


def read_document(file: File) -> Extraction:
    """A fault of the file gives a `problem`, with what was read before it.

    An exception means that the fault is ours, so that nothing is known about the file.
    """
    reader = import_module(f"{__name__}.{_READERS[file.content_type]}")
    builder = TextBuilder(file)
    try:
        reader.read(file, builder)
    except Unreadable as error:
        return builder.finish(problem=str(error))
    except MemoryError:
        return Extraction(problem="too_big")
    return builder.finish()
