"""RTF, by striprtf."""

import re

from striprtf.striprtf import rtf_to_text

from crawler.extract.documents.docx_pptx import FIELD_LINK
from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.result import Unreadable

_REWRITES = [
    # Pictures are most of a file, and the library would walk through them digit by digit.
    (re.compile(r"(?:[0-9a-fA-F]{64,}+\r?\n?){2,}+"), " "),
    # It would drop text boxes and footnotes, and put a bar between cells.
    (re.compile(r"\\\*\\shpinst(?![a-z])|\\shp(?:grp)?(?![a-z])"), r"\\relax"),
    (re.compile(r"(?:\\\*)?\\(?:shptxt|footnote)(?![a-z])"), r"\\par"),
    (re.compile(r"\\(?:nest)?cell(?![a-z])"), r"\\tab"),
    # Its pattern for links can swallow the text between two of them.
    (FIELD_LINK, ""),
]
_TITLE = re.compile(r"\{\\title ([^{}]*)\}")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")


def read(file: File, builder: TextBuilder) -> None:
    # Bytes beyond ASCII should be escaped. Where they are not, they are mostly Western.
    source = file.body.decode("cp1252", "replace").removeprefix("ï»¿").strip(" \t\r\n\0")
    if not source.startswith("{\\rtf"):
        raise Unreadable("damaged")
    for link in FIELD_LINK.findall(source):
        builder.add_link(link)
    if title := _TITLE.search(source):
        code_page = _CODE_PAGE.search(source)
        builder.properties.title = _text(f"{code_page[0]} {title[1]}" if code_page else title[1])
    for pattern, replacement in _REWRITES:
        source = pattern.sub(replacement, source)
    builder.add(_text(source))
    if not source.endswith("}"):
        raise Unreadable("damaged")


def _text(source: str) -> str:
    try:
        # The group makes the library decode escapes at the very end too.
        text = rtf_to_text(f"{{{source}}}", errors="replace")  # type: ignore[no-untyped-call]
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise Unreadable("damaged") from error
    # RTF writes a character beyond 16 bits as two surrogates.
    return str(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
