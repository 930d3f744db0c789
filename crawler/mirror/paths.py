"""A file name of its own for every URL, which stays the same once it is given."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from urllib.parse import quote, unquote

from webbase import urls

INDEX = "_index.html"
STATE = ".gromit"

_MOST_NAME_BYTES = 200
_MOST_PATH_BYTES = 800
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f/\\<>:"|?*\udc80-\udcff]'
    # Names that programs take orders from, and so must not come from a server.
    r"|^\.(?=gromit|git\Z|ht)"
    r"|[. ]\Z",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z0-9]{1,8}\Z")
_EXTENSIONS = {"text/html": ".html", "text/css": ".css", "image/svg+xml": ".svg"}


def safe(segment: str) -> str:
    """One name that any file system takes, and that means neither this folder nor its parent."""
    name = _UNSAFE.sub(_escape, segment) or "_"
    return name if len(name.encode()) <= _MOST_NAME_BYTES else _marked(name, name)


def _escape(match: re.Match[str]) -> str:
    return "%2E" if match[0] == "." else quote(match[0], safe="", errors="surrogateescape")


def _marked(name: str, owner: str, extension: str | None = None) -> str:
    """The name with a mark that is its owner's alone, before the extension."""
    own = found[0] if (found := _EXTENSION.search(name)) else ""
    extension = extension or own
    stem = name.removesuffix(extension).encode()[:100].decode(errors="ignore")
    return f"{stem}~{urls.digest(owner).hex()[:8]}{extension}"


def natural(url: str, content_type: str | None = None) -> list[str]:
    """The folders and the file that a URL gets unless another has them: host, port, path."""
    _, authority, rest = urls.split(url)
    host, (path, has_query, _) = urls.hostname(url), rest.partition("?")
    port = authority[len(host) + 1 :]
    *folders, file = unquote_segments(path)
    name = safe(file or INDEX)
    if has_query:
        # From disk, a browser knows a file's type by its extension alone.
        name = _marked(name, url, _EXTENSIONS.get(content_type or ""))
    return [*map(safe, [host, *filter(None, [port]), *folders]), name]


def unquote_segments(path: str) -> list[str]:
    return [unquote(each, errors="surrogateescape") for each in path.removeprefix("/").split("/")]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()


class PathAllocator:
    """Hands out relative paths, no two of which clash even where case does not count."""

    def __init__(
        self,
        given: Iterable[str] = (),
        is_blocked: Callable[[str, bool], bool] = lambda path, as_folder: False,
    ) -> None:
        """`is_blocked` tells if something else stands where a folder or a file is wanted."""
        self._is_blocked = is_blocked
        self._taken: dict[str, str | None] = {}
        """By folded path: how a folder is spelt, or None for a file."""
        for path in given:
            self._taken[_folded(path)] = None
            while (path := path.rpartition("/")[0]) and _folded(path) not in self._taken:
                self._taken[_folded(path)] = path

    def assign(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """A new path for each owner, as near as can be to its list of `safe` names."""
        # Folders go first, since one renamed file does less harm than a renamed folder.
        folders = {owner: self._folder(wanted[owner][:-1]) for owner in sorted(wanted)}
        return {owner: self._file(at, wanted[owner][-1], owner) for owner, at in folders.items()}

    def _folder(self, names: Sequence[str]) -> str:
        parent = ""
        for name in names:
            if len((parent + name).encode()) > _MOST_PATH_BYTES:
                break
            path = parent + name
            for attempt in count():
                if self._taken.get(_folded(path)) == path or self._is_free(path, as_folder=True):
                    break
                path = parent + _marked(name, f"{name}/{attempt}")
            self._taken[_folded(path)] = path
            parent = path + "/"
        return parent

    def _file(self, parent: str, name: str, owner: str) -> str:
        path = parent + name
        for attempt in count():
            if self._is_free(path, as_folder=False):
                break
            path = parent + _marked(name, f"{owner} {attempt}")
        self._taken[_folded(path)] = None
        return path

    def _is_free(self, path: str, as_folder: bool) -> bool:
        return _folded(path) not in self._taken and not self._is_blocked(path, as_folder)
