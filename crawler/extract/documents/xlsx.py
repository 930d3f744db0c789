"""XLSX and XLSM: a line for each row."""

import re
from collections.abc import Iterator

from crawler.extract.documents import number_formats
from crawler.extract.documents.docx_pptx import read_part
from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.documents.zip_package import Package
from crawler.extract.result import Unreadable

_MAIN = "xl/workbook.xml"
_READING_AIDS = frozenset({"rPh"})
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")


def read(file: File, builder: TextBuilder) -> None:
    package = Package(file.body)
    builder.properties = package.properties("docProps/core.xml")
    workbook = _Workbook(package)
    for part, name in _sheets(package).items():
        builder.add_sheet_name(name)
        for row in workbook.rows(part):
            builder.add_row(_ESCAPED_CONTROL.sub(" ", cell) for cell in row)
        for link in package.targets(part, "hyperlink"):
            builder.add_link(link)
        for drawing in package.targets(part, "drawing"):
            read_part(package, drawing, builder, levels={})


def _sheets(package: Package) -> dict[str, str]:
    """The name of each sheet, by its part."""
    related = package.relationships(_MAIN)
    sheets = {
        related[sheet.get("id")].target: sheet.get("name")
        for sheet in package.elements(_MAIN, "sheet")
        if sheet.get("id") in related
    }
    sheets = sheets or dict.fromkeys(package.numbered(r"xl/worksheets/sheet(\d*)\.xml"), "")
    if not any(part in package for part in sheets):
        raise Unreadable("damaged")
    return sheets


class _Workbook:
    """The strings, number formats and calendar that the cells of all sheets refer to."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._strings = list(_shared_strings(package))
        self._formats = {str(style): code for style, code in enumerate(_formats(package))}
        self._from_1904 = any(
            each.get("date1904") in ("1", "true") for each in package.elements(_MAIN, "workbookPr")
        )

    def rows(self, part: str) -> Iterator[list[str]]:
        row: list[str] = []
        cell: dict[str, str] = {}
        stored, in_value = "", False
        for kind, value, attributes in self._package.events(part, _READING_AIDS):
            if kind == "text":
                if in_value:
                    stored += value
                continue
            in_value = kind == "start" and value in ("t", "v")
            if value == "c" and kind == "start":
                cell, stored = attributes, ""
            elif value == "c" and stored:
                row.append(self._shown(stored, cell.get("t", "n"), cell.get("s", "0")))
            elif value == "row" and row:
                yield row
                row = []

    def _shown(self, stored: str, cell_type: str, style: str) -> str:
        if cell_type == "n":
            return number_formats.shown(
                stored, self._formats.get(style, ""), from_1904=self._from_1904
            )
        if cell_type == "b":
            return "FALSE" if stored == "0" else "TRUE"
        if cell_type != "s":
            return stored
        try:
            return self._strings[int(stored)]
        except (ValueError, IndexError) as error:
            raise Unreadable("damaged") from error


def _shared_strings(package: Package) -> Iterator[str]:
    text, in_text = "", False
    for kind, value, _ in package.events("xl/sharedStrings.xml", _READING_AIDS):
        if kind != "text":
            in_text = kind == "start" and value == "t"
        elif in_text:
            text += value
        if kind == "end" and value == "si":
            yield text
            text = ""


def _formats(package: Package) -> Iterator[str]:
    """The number format of each style of cell."""
    codes = dict(number_formats.BUILT_IN_FORMATS)
    for event in package.events("xl/styles.xml", frozenset({"cellStyleXfs", "dxfs"})):
        if event.kind == "start" and event.value == "numFmt":
            codes[event.get("numFmtId")] = event.get("formatCode")
        elif event.kind == "start" and event.value == "xf":
            yield codes.get(event.get("numFmtId"), "")
