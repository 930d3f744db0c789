"""The protocol between the base and whatever keeps a copy of its pages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Document:
    """A page as the index should hold it."""

    url: str
    revision: int
    """Grows whenever anything else here changes."""
    title: str
    text: str
    content_type: str
    tags: tuple[str, ...]
    changed_at: datetime
    """When the title or text last changed, in UTC."""
    language: str | None = None
    """The primary tag, such as `en`."""
    description: str | None = None
    published_at: datetime | None = None
    keywords: tuple[str, ...] = ()
    """Words that the text does not show: declared keywords, alt texts, a file's name."""


class Hook(ABC):
    """Receives every indexed page.

    Delivery is at least once, in order for each URL, and counts when `commit` returns.
    """

    @abstractmethod
    def put(self, document: Document) -> None:
        """Add the document, or replace the one with its URL."""

    @abstractmethod
    def delete(self, url: str) -> None:
        """Remove the document with this URL. There may be none."""

    @abstractmethod
    def commit(self) -> None:
        """Make all that was put and deleted durable."""

    def revisions(self) -> Iterable[tuple[str, int]]:
        """The URL and revision of each document held. Optional: it lets `-rehook` compare."""
        raise NotImplementedError
