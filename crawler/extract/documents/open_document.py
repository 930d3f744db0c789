"""ODT, ODS and ODP. They store each cell's text as it is shown."""

from contextlib import closing

from crawler.extract.detect import mime_types
from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.documents.xml_lines import Lines
from crawler.extract.documents.zip_package import Package
from crawler.extract.result import Unreadable

# Deleted text, the marks of notes, reading aids, stand-ins for page numbers, and pictures.
_SKIPPED = frozenset(
    {"tracked-changes", "note-citation", "ruby-text", "page-number", "page-count", "binary-data"}
)


def read(file: File, builder: TextBuilder) -> None:
    package = Package(file.body)
    if any(package.elements("META-INF/manifest.xml", "encryption-data")):
        raise Unreadable("encrypted")
    if "content.xml" not in package:
        raise Unreadable("damaged")
    builder.properties = package.properties("meta.xml")
    _read_part(package, "content.xml", builder, has_sheets=file.content_type == mime_types.ODS)
    # Headers and footers. Those of sheets and slides hold little but stand-ins.
    if file.content_type == mime_types.ODT:
        _read_part(package, "styles.xml", builder, has_sheets=False)


def _read_part(package: Package, part: str, builder: TextBuilder, *, has_sheets: bool) -> None:
    open_paragraphs, is_slide_title, in_comment_head = 0, False, False
    with closing(Lines(builder)) as lines:
        for event in package.events(part, _SKIPPED):
            match event.kind, event.value:
                case "text", text if open_paragraphs and not in_comment_head:
                    lines.write(text)
                case "start", "p" | "h":
                    open_paragraphs += 1
                    if event.value == "h" or is_slide_title or event.get("style-name") == "Title":
                        level = event.get("outline-level")
                        lines.start_heading(int(level[0]) if level.isdecimal() else 1)
                    else:
                        lines.break_paragraph()
                    is_slide_title = in_comment_head = False
                case "end", "p" | "h":
                    open_paragraphs -= 1
                    lines.break_paragraph()
                case (("start" | "end"), "annotation"):  # opens with who wrote it, and when
                    in_comment_head = event.kind == "start"
                case "start", "frame":
                    is_slide_title = event.get("class") == "title"
                case "start", "table" if has_sheets:
                    builder.add_sheet_name(event.get("name"))
                case "start", "table-row":
                    lines.start_row()
                case "end", "table-row":
                    lines.end_row()
                case "start", "line-break":
                    lines.break_line()
                case (("start" | "end"), "s" | "tab" | "title" | "desc"):
                    lines.write(" ")
                case "start", "a":
                    # A relative link starts from inside the package, as if that were a folder.
                    builder.add_link(event.get("href").removeprefix("../"))
