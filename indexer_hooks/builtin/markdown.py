"""`-hook markdown+file:///DIR`: one Markdown file for each indexed page.

A file's path follows from its URL alone, so the folder needs no list of what is ours.
"""

import contextlib
import fcntl
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from indexer_hooks.hook import Document, Hook
from webbase import files, urls
from webbase.base import Base
from webbase.pages import pages

PREFIX = "markdown+file:"

_OWNER = ".webbase"
"""The file that holds the id of the base that the folder belongs to."""
_MOST_FOLDERS = 8
_LONGEST_NAME = 80
_OUR_NAME = re.compile(r".+\.[0-9a-f]{12}\.md")
_HEAD = re.compile(
    rb'---\nurl: ("(?:[ !#-\[\]-~]|\\["\\])+")\nrevision: (\d+)\nchecksum: "(\w+)"\n'
    rb'(?:base: "(\w+)"\n)?'
)
# JSON leaves these as they are, but YAML refuses them or takes them for the end of a line.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def folder_of(name: str) -> Path:
    """The folder that a hook's name means. Raises ValueError."""
    if not name.startswith(f"{PREFIX}///"):
        raise ValueError(f"give an absolute path after two slashes, as in {PREFIX}///srv/pages")
    folder = Path(unquote(name.removeprefix(f"{PREFIX}//")))
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return folder


class MarkdownFolder(Hook):
    """Keeps a folder with one Markdown file for each indexed page of one base."""

    def __init__(self, folder: Path, base: Base) -> None:
        """Take the folder for this base. Raises ValueError if it is another's."""
        self._folder, self._base = folder, base
        self._unsynced: set[Path] = set()
        if not self._claim():
            raise ValueError(
                f"{folder} belongs to another base; give this one a folder of its own,"
                " or delete that folder first"
            )

    def _claim(self) -> bool:
        owner = self._folder / _OWNER
        if not owner.exists():
            # Release 1.1.0 named no owner, so the files that are there decide.
            if any(self._files()) and not any(self.revisions()):
                return False
            self._folder.mkdir(parents=True, exist_ok=True)
            owner.touch()
        with owner.open("r+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if found := file.read().strip():
                return found == self._base.id
            file.write(f"{self._base.id}\n")
        return True

    def put(self, document: Document) -> None:
        path = self._path(document.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(path, _draft(path)) as file:
            file.write(_file(document, self._base.id))
        self._unsynced |= {path, path.parent}

    def delete(self, url: str) -> None:
        path = self._path(url)
        _draft(path).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            path.unlink()
            self._unsynced.add(self._remove_if_empty(path.parent))

    def commit(self) -> None:
        while self._unsynced:
            # It may have been deleted again since.
            with contextlib.suppress(FileNotFoundError):
                files.sync(self._unsynced.pop())

    def revisions(self) -> Iterator[tuple[str, int]]:
        """List only this base's files, since `-rehook` deletes those that it does not expect."""
        for url, revision, base_id in self._files():
            # Release 1.1.0 wrote no id, and let two bases share a folder.
            if base_id == self._base.id or (not base_id and self._base.db.read(pages.find, [url])):
                yield url, revision

    def _files(self) -> Iterator[tuple[str, int, str]]:
        """The URL, revision and base of each file. One that is edited or damaged has revision 0."""
        for path in self._folder.rglob("*.md"):
            if not _OUR_NAME.fullmatch(path.name) or not path.is_file():
                continue
            data = path.read_bytes()
            if head := _HEAD.match(data):
                url = json.loads(head[1])
                is_whole = head[3].decode() == _checksum(data[head.end() :])
                # Anywhere else it is a copy that the user made.
                if path == self._path(url):
                    yield url, int(head[2]) if is_whole else 0, (head[4] or b"").decode()

    def _path(self, url: str) -> Path:
        _, host, rest = urls.split(url)
        segments = [_slug(unquote(each)) for each in rest.partition("?")[0].split("/") if each]
        name = segments.pop() if segments else "index"
        site = ".".join(map(_slug, host.split(".")))[:_LONGEST_NAME].rstrip(".")
        # The hash tells apart the URLs that the slugs do not.
        file = f"{name}.{urls.digest(url).hex()[:12]}.md"
        return self._folder.joinpath(site, *segments[:_MOST_FOLDERS], file)

    def _remove_if_empty(self, folder: Path) -> Path:
        """Remove empty folders, whose names could betray a takedown. Returns the nearest left."""
        while folder != self._folder and not any(folder.iterdir()):
            folder.rmdir()
            folder = folder.parent
        return folder


def _slug(segment: str) -> str:
    """A name that any file system takes. It has no dot, so no folder is named like a file."""
    plain = re.sub(r"[\W_]+", "-", segment.lower())
    return plain.encode()[:_LONGEST_NAME].decode(errors="ignore").strip("-") or "_"


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.new")


def _checksum(data: bytes) -> str:
    return urls.digest(data).hex()


def _file(document: Document, base_id: str) -> bytes:
    about = {
        "title": document.title,
        "description": document.description,
        "language": document.language,
        "content_type": document.content_type,
        "tags": document.tags,
        "published_at": document.published_at,
        "changed_at": document.changed_at,
    }
    fields = "".join(f"{name}: {_yaml(value)}\n" for name, value in about.items() if value)
    checked = f"{fields}---\n\n{document.markdown.rstrip()}\n".encode()
    head = f"---\nurl: {_yaml(document.url)}\nrevision: {document.revision}\n"
    return f'{head}checksum: "{_checksum(checked)}"\nbase: "{base_id}"\n'.encode() + checked


def _yaml(value: object) -> str:
    if isinstance(value, datetime):
        return value.replace(tzinfo=UTC).isoformat(timespec="seconds")
    text = json.dumps(value, ensure_ascii=False)
    return _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
