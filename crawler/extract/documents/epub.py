"""EPUB: the chapters in reading order, each read as HTML."""

import posixpath
from urllib.parse import unquote

from crawler.extract.documents.text_builder import File, TextBuilder
from crawler.extract.documents.zip_package import Package
from crawler.extract.read_by_type import extract
from crawler.extract.result import Unreadable

_INSIDE = "http://book.invalid/"
"""Stands for the book itself, so that links between its chapters can be told from others."""


def read(file: File, builder: TextBuilder) -> None:
    package = Package(file.body)
    roots = [
        each.get("full-path") for each in package.elements("META-INF/container.xml", "rootfile")
    ]
    if not roots or not (chapters := _chapters(package, roots[0])):
        raise Unreadable("damaged")
    # Fonts are often listed here in books that anyone may read.
    locked = package.elements("META-INF/encryption.xml", "CipherReference")
    if any(unquote(each.get("URI")) in chapters for each in locked):
        raise Unreadable("encrypted")
    builder.properties = package.properties(roots[0], date_is="created")
    for chapter in chapters:
        markup = b"".join(package.chunks(chapter))
        page = extract(_INSIDE, markup, "application/xhtml+xml", None, content="all")
        builder.add_html(page, internal=_INSIDE)
    if not all(chapter in package for chapter in chapters):
        raise Unreadable("damaged")


def _chapters(package: Package, root: str) -> list[str]:
    folder = posixpath.dirname(root)
    parts = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href"))))
        for item in package.elements(root, "item")
    }
    order = dict.fromkeys(each.get("idref") for each in package.elements(root, "itemref"))
    return [parts[each] for each in order if each in parts]
