"""What is read out of a body."""

from dataclasses import dataclass

from webbase.page_content import Content

VERSION: int = 7
"""Raise this when the same body would give another result, so that cached ones are read again."""


@dataclass(frozen=True, slots=True)
class Extraction(Content):
    """What a page says, and what it tells a crawler."""

    links: tuple[tuple[str, str], ...] = ()
    """Distinct pairs of a URL in stored form and its kind: `link`, `related`, `embed` or `form`.

    A crawl follows a `related` link like any other, and a mirror does not.
    """
    deleting: tuple[str, ...] = ()
    """The URLs of the links whose label is a word for deleting."""
    markup_hash: int = 0
    """A hash of what the Markdown shows and the text does not, so hooks learn of a new link."""
    canonical: str | None = None
    refresh_to: str | None = None
    """The target of a refresh of at most a second, which makes the page a redirect."""
    noindex: bool = False
    nofollow: bool = False
    noarchive: bool = False
    needs_scripts: bool = False
    """The page has scripts, and next to no text outside `noscript`."""
    is_empty_shell: bool = False
    """It has scripts, and no text outside `noscript` but a placeholder such as "Loading"."""
    furniture: bytes | None = None
    """See `Page.furniture`."""
    is_unfinished: bool = False
    """It begins an HTML document and does not end it, as a body does that was cut off."""
    feeds: tuple[str, ...] = ()
    """The URLs of the RSS and Atom feeds that the page announces."""
    is_mostly_unread: bool = False
    """The text is a mere stamp, cover or name, so only the bytes tell this file from another."""
    problem: str | None = None
    """Why there is no text, or not all of it: `damaged`, `encrypted`, `too_many_links`..."""


class Unreadable(Exception):
    """Raised by a document's reader, with the `problem` as its message."""
