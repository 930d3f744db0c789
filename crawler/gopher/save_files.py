"""The crawled files, written to a folder by selector."""

import os
from collections.abc import Collection
from pathlib import Path

from crawler.gopher.record_replies import selector_of
from crawler.mirror import paths
from crawler.mirror.folder import Folder
from webbase import urls
from webbase.base import Base
from webbase.pages import pages


def save(base: Base, files: Collection[str], folder: Path) -> dict[str, str]:
    """Write the cached bodies of these URLs. Returns the cause of each failure, by selector."""

    def is_blocked(name: str, as_folder: bool) -> bool:
        path, fits = folder / name, os.path.isdir if as_folder else os.path.isfile
        return os.path.lexists(path) and (os.path.islink(path) or not fits(path))

    names = paths.PathAllocator(is_blocked=is_blocked).assign({url: _wanted(url) for url in files})
    known, errors = base.db.read(pages.find, files), {}
    for url, name in names.items():
        cache_file = known[url].cache_file if url in known else None
        body = base.cache.load(cache_file) if cache_file else None
        if body is None:
            errors[selector_of(url)] = "not_saved: the scratch copy is lost"
            continue
        try:
            Folder(folder).write(name, body)
        except OSError as error:
            errors[selector_of(url)] = f"not_saved: {error.strerror or error}"
    return errors


def _wanted(url: str) -> list[str]:
    *folders, file = paths.unquote_segments(urls.split(url)[2][2:])
    return [*map(paths.safe, folders), paths.safe(file)]
