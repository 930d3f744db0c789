"""DOC, PPT, XLS and XLSB, by office-oxide."""

from collections.abc import Iterator
from typing import Any

import office_oxide

from crawler.extract.detect import mime_types
from crawler.extract.documents import number_formats
from crawler.extract.documents.text_builder import File, Properties, TextBuilder
from crawler.extract.result import Unreadable

Node = dict[str, Any]
"""A part of the library's tree: a section, a block, a row, a cell or a run of text."""

_FORMATS: dict[str, Any] = {
    mime_types.DOC: "doc",
    mime_types.PPT: "ppt",
    mime_types.XLS: "xls",
    mime_types.XLSB: "xlsx",
}
_MAX_TREE_ROWS = 10_000
"""The tree leaves out the later rows of a sheet."""
_MAX_TREE_CELLS = 100_000
"""Each cell takes some kilobytes in the tree."""
_CHILDREN = ("elements", "content", "items", "nested", "rows", "cells", "speaker_notes")
_MARGINS = ("header", "footer")


def read(file: File, builder: TextBuilder) -> None:
    is_workbook = file.content_type in (mime_types.XLS, mime_types.XLSB)
    try:
        with office_oxide.Document.from_bytes(file.body, _FORMATS[file.content_type]) as document:
            text = document.plain_text()
            if not _fits_tree(text, is_workbook):
                builder.add(number_formats.without_binary_error(text) if is_workbook else text)
                return
            tree = document.to_ir()
    except office_oxide.OfficeOxideError as error:
        raise Unreadable(_problem(str(error))) from error
    builder.properties = _properties(tree)
    for section in tree["sections"]:
        if is_workbook:
            builder.add_sheet_name(section.get("title") or "")
        _add_blocks(section, builder)
    # After all the rest, so that no header becomes the title.
    for section in tree["sections"]:
        for name, margin in section.items():
            if name.endswith(_MARGINS) and margin:
                _add_blocks(margin, builder)
    if tree["metadata"].get("text_truncated"):
        raise Unreadable("damaged")


def _fits_tree(text: str, is_workbook: bool) -> bool:
    rows = text.count("\n")
    if is_workbook and rows >= _MAX_TREE_ROWS:
        return False
    return rows + text.count("\t") <= _MAX_TREE_CELLS


def _problem(message: str) -> str:
    """The library has one exception for all causes."""
    if "encrypted" in message:
        return "encrypted"
    return "too_big" if "limit exceeded" in message else "damaged"


def _properties(tree: Node) -> Properties:
    declared = {name: value for name, value in tree["metadata"].items() if value}
    # Where the file declares no title, the library gives that of the first sheet or section.
    borrowed = [section.get("title") for section in tree["sections"]]
    return Properties(
        title="" if declared.get("title") in borrowed else declared.get("title", ""),
        language=declared.get("language", ""),
        description=declared.get("description", ""),
        keywords=",".join(declared.get("keywords", [])),
        created=declared.get("created", ""),
        modified=declared.get("modified", ""),
    )


def _children(node: Node) -> Iterator[Node]:
    for name in _CHILDREN:
        children = node.get(name) or []
        yield from children if isinstance(children, list) else [children]


def _add_blocks(parent: Node, builder: TextBuilder) -> None:
    for node in _children(parent):
        if node.get("type") == "heading":
            builder.add_heading(_text(node, builder), node["level"])
        elif node.get("type") == "paragraph":
            builder.add(_text(node, builder))
        elif "cells" in node:
            builder.add_row([number_formats.without_binary_error(_text(node, builder))])
        else:
            _add_blocks(node, builder)


def _text(node: Node, builder: TextBuilder) -> str:
    """All the text within a node. Its links go to the builder."""
    if link := node.get("hyperlink"):
        builder.add_link(link)
    if node.get("type") == "text":
        return str(node["text"])
    if node.get("type") == "line_break":
        return "\n"
    inner = "".join(_text(child, builder) for child in _children(node))
    return f"{inner}\n" if inner else ""
