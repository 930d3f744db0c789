"""DOCX and PPTX, and the drawings that XLSX shares with them."""

import re
from contextlib import closing

from crawler.extract.detect import mime_types
from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.documents.xml_lines import Lines
from crawler.extract.documents.zip_package import Package
from crawler.extract.result import Unreadable

FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
"""Word's older way to write a link, in RTF too."""

# Second renderings of the same content, moved text, reading aids, and the number of a slide.
_SKIPPED = frozenset({"Fallback", "moveFrom", "pPrChange", "rt", "fld"})
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)
_SLIDE_TITLES = ("title", "ctrTitle")


def read(file: File, builder: TextBuilder) -> None:
    package = Package(file.body)
    builder.properties = package.properties("docProps/core.xml")
    parts = _word_parts(package) if file.content_type == mime_types.DOCX else _slide_parts(package)
    levels = _heading_levels(package)
    for part in parts:
        read_part(package, part, builder, levels)


def read_part(package: Package, part: str, builder: TextBuilder, levels: dict[str, int]) -> None:
    """Add a part's text and links, and those of the diagrams and charts that it shows."""
    _read_paragraphs(package, part, builder, levels)
    for link in package.targets(part, "hyperlink"):
        builder.add_link(link)
    for drawing in package.targets(part, "diagramData", "chart"):
        _read_paragraphs(package, drawing, builder, levels)


def _word_parts(package: Package) -> list[str]:
    if not (main := package.numbered(r"word/document(\d*)\.xml")):
        raise Unreadable("damaged")
    return main + package.numbered(r"word/(?:footnotes|endnotes|header|footer)(\d*)\.xml")


def _slide_parts(package: Package) -> list[str]:
    """The slides in the order they are shown, each followed by its notes."""
    main = "ppt/presentation.xml"
    related = package.relationships(main)
    # Beside `r:id`, each has an `id` that names no relationship.
    ids = [value for each in package.elements(main, "sldId") for value in each.attributes.values()]
    slides = [related[each].target for each in ids if each in related]
    slides = slides or package.numbered(r"ppt/slides/slide(\d*)\.xml")
    if not slides and main not in package:
        raise Unreadable("damaged")
    return [part for slide in slides for part in (slide, *package.targets(slide, "notesSlide"))]


def _heading_levels(package: Package) -> dict[str, int]:
    """The level of each heading style, by its id. Ids are translated, while names are English."""
    levels, style = {}, ""
    for event in package.events("word/styles.xml"):
        if event.kind != "start":
            continue
        if event.value == "style":
            style = event.get("styleId")
        elif event.value == "name" and (heading := _HEADING_STYLE.fullmatch(event.get("val"))):
            levels[style] = int(heading[1] or 1)
    return levels


def _read_paragraphs(
    package: Package, part: str, builder: TextBuilder, levels: dict[str, int]
) -> None:
    holder, is_slide_title = "", False
    field_codes: list[str] = []
    with closing(Lines(builder)) as lines:
        for event in package.events(part, _SKIPPED):
            match event.kind, event.value:
                case "text", text if holder == "t":
                    lines.write(text)
                case "text", text if holder == "v":  # a label or a value of a chart
                    lines.write(f"{text} ")
                case "text", text if holder == "instrText":
                    field_codes.append(text)
                case "start", "fldSimple":
                    field_codes.append(event.get("instr"))
                case "start", "ph":
                    is_slide_title = event.get("type") in _SLIDE_TITLES
                case "start", "p" if is_slide_title:
                    lines.start_heading(1)
                    is_slide_title = False
                case "start", "pStyle" if event.get("val") in levels:
                    lines.start_heading(levels[event.get("val")])
                case (("start" | "end"), "p") | ("end", "ser"):
                    lines.break_paragraph()
                case "start", "tr":
                    lines.start_row()
                case "end", "tr":
                    lines.end_row()
                case "start", "br" | "cr":
                    lines.break_line()
                case "start", "tab" | "ptab":
                    lines.write(" ")
                case "start", "noBreakHyphen":
                    lines.write("-")
            if event.kind != "text":
                holder = event.value if event.kind == "start" else ""
    for link in FIELD_LINK.findall("".join(field_codes)):
        builder.add_link(link)
