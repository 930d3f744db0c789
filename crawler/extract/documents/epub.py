"""EPUB: the chapters in reading order, each read as HTML."""

import posixpath
from urllib.parse import unquote

from crawler.extract.body import extract
from crawler.extract.documents.text_builder import Draft, File
from crawler.extract.documents.zip_package import Package
from crawler.extract.extraction import Unreadable

_INSIDE = "http://book.invalid/"
"""Stands for the book itself, so that links between its chapters can be told from others."""


def read(file: File, draft: Draft) -> None:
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
    draft.properties = package.properties(roots[0], date_is="created")
    for chapter in chapters:
        page = extract(
            _INSIDE, b"".join(package.chunks(chapter)), "application/xhtml+xml", None, content="all"
        )
        draft.add_html(page)
        for url, kind in page.links:
            if kind == "link" and not url.startswith(_INSIDE):
                draft.add_link(url)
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
