"""What was typed into a form, and forms that only Adobe's viewer can show."""

import ctypes
import re
from collections.abc import Callable, Iterator

import pypdfium2
from pypdfium2 import raw

_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PLEASE_WAIT = re.compile(r"\s*Please wait\W+If this message is not eventually replaced")
_ASKS_FOR_A_VIEWER = re.compile(r"Please wait|Adobe|Acrobat")


def is_placeholder(document: pypdfium2.PdfDocument, text: str) -> bool:
    """Whether the only page stands in for an XFA form, which the viewer is to draw."""
    is_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    says_so = _ASKS_FOR_A_VIEWER.search(text) if is_xfa else _PLEASE_WAIT.match(text)
    return len(document) == 1 and says_so is not None


def entries(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    """What the page shows in its fields, and in boxes that were typed over it."""
    form = document.formenv
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        try:
            if raw.FPDFAnnot_GetFlags(note) & _UNSEEN:
                continue
            if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_FREETEXT:
                yield _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
            elif form and raw.FPDFAnnot_GetFormFieldType(form, note) in _TYPED:
                flags = raw.FPDFAnnot_GetFormFieldFlags(form, note)
                if not flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
                    yield _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
        finally:
            raw.FPDFPage_CloseAnnot(note)


def _string(get: Callable[..., int], *arguments: object) -> str:
    size = get(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    get(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", errors="replace")
