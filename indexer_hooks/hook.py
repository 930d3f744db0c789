"""The protocol between the base and whatever keeps a copy of its pages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING


@dataclass(frozen=True, slots=True)
class Section:
    """A page from one heading to the next, or one page of a PDF."""

    anchor: str | None
    """The fragment that leads there, without its `#`."""
    headings: tuple[str, ...]
    """From the top level down to its own. What precedes the first heading has none."""
    markdown: str
    """It begins with its own heading."""
    hash: str
    """Of `markdown`, so it changes only when this section does."""


class _MarkdownOnDemand:
    """Leaves a document's `markdown` and `sections` unset until one of them is read."""

    __slots__ = ("_make",)

    def _defer(self, make: Callable[[], tuple[str, tuple[Section, ...]]]) -> None:
        object.__setattr__(self, "_make", make)
        object.__delattr__(self, "markdown")
        object.__delattr__(self, "sections")

    # A type checker that saw this would accept any misspelt field.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in ("markdown", "sections"):
                markdown, sections = self._make()
                object.__setattr__(self, "sections", sections)
                object.__setattr__(self, "markdown", markdown)
            return object.__getattribute__(self, name)


@dataclass(frozen=True, slots=True)
class Document(_MarkdownOnDemand):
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
    headings: tuple[str, ...] = field(default=(), kw_only=True)
    aside: str = field(default="", kw_only=True)
    """The lines that `-content main` sets aside, less those that the site repeats."""
    withheld: bool = field(default=False, kw_only=True)
    """The public must not see it: it is private, or is held and now says `noindex`."""
    markdown: str = field(default="", compare=False, repr=False)
    """Made when it is first read, as `sections` are. Comparing documents does not make them."""
    sections: tuple[Section, ...] = field(default=(), compare=False, repr=False)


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
