"""The tasks of worker processes: to cache a body, read it, or make Markdown of it."""

import json
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from crawler.extract.detect import mime_types
from crawler.extract.read_by_type import extract
from crawler.extract.result import Extraction
from crawler.policy import soft404
from crawler.policy.options.extraction_recipe import Recipe
from crawler.policy.visit_results import Reading
from webbase import WebbaseError, page_content, urls
from webbase.cache import Cache, file_name
from webbase.page_content import Content
from webbase.records import (
    BUILT_AS,
    HAS_TEXT,
    META_NOARCHIVE,
    META_NOFOLLOW,
    META_NOINDEX,
    NEEDS_SCRIPTS,
    UNFINISHED,
    LinkKind,
    Page,
)

R = TypeVar("R")

SECONDS = 60
"""Reading one body may take this long. Then the alarm ends the worker."""
_KINDS = {kind.name.lower(): kind.value for kind in LinkKind} | {"related": LinkKind.LINK.value}


class Greeting(NamedTuple):
    """The first message to a worker, before any task."""

    directory: Path
    cache_url: str | None
    seconds: int
    memory: int


class ReaderFailure(WebbaseError):
    """A body could not be read for a reason of ours, such as a broken installation."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC, Generic[R]):
    """A piece of work on one body, with the labels that the body came with. Its result is an R."""

    url: str
    content_type: str
    charset: str | None
    recipe: Recipe
    headers: str | None = None
    """See `Page.headers`."""
    problem: str | None = None
    """Set by the pool when the task has ended its worker, so that the body is not read again."""

    @abstractmethod
    def perform(self, cache: Cache, seconds: int) -> R:
        """Do the work, in a worker process. Reading the body may take `seconds`."""

    def _extract(self, body: bytes, built: bytes | None, seconds: int) -> Extraction:
        """What the body says, or the HTML that a browser built from it if there is any."""
        content_type, charset = BUILT_AS if built else (self.content_type, self.charset)
        # After a `problem`, the reader gets an empty body. If it cannot even take that, this
        # worker ends too, and the page is not blamed.
        source = b"" if self.problem else built or body
        recipe = self.recipe
        headers = json.loads(self.headers) if self.headers and recipe.related_links else {}
        has_routes = (recipe.routes or built) and content_type in mime_types.HTML
        try:
            with _alarm(seconds):
                found = extract(
                    self.url,
                    source,
                    content_type,
                    charset,
                    ignore_css=recipe.ignore_css,
                    agent=recipe.agent,
                    content=recipe.content,
                    layout=recipe.layout,
                    ocr=recipe.ocr,
                    file_name=headers.get("file-name"),
                    headers=headers,
                )
                if has_routes and not found.problem:
                    from crawler.extract.html.hash_routes import with_routes

                    found = with_routes(found, self.url, source, charset)
        except Exception as error:
            raise ReaderFailure(f"{type(error).__name__}: {error}") from error
        return Extraction(problem=self.problem) if self.problem else found

    def _reading(
        self, found: Extraction, body: bytes, name: str, built: bytes | None, built_file: str | None
    ) -> Reading:
        clean = self.recipe.clean
        # Nearly all links have no parameter, and the test for that is cheaper than the call.
        cleaned = (
            (clean(url) if "?" in url or ";" in url else url, _KINDS[kind])
            for url, kind in found.links
            if kind != "related" or self.recipe.related_links
        )
        feeds = ((clean(url), LinkKind.FEED.value) for url in found.feeds)
        deleting = ((clean(url), LinkKind.DELETE.value) for url in found.deleting)
        links = tuple(dict.fromkeys((*cleaned, *feeds, *deleting)))
        refresh_to = found.refresh_to and clean(found.refresh_to)
        said = page_content.pack(found)
        details = (self.content_type, said.outline, said.metadata, said.aside, found.markup_hash)
        text_hash = soft404.text_hash(found.title, found.text) if found.text else None
        if text_hash and found.is_mostly_unread:
            text_hash = urls.digest(text_hash + body)
        return Reading(
            cache_file=name,
            size=len(body),
            recipe=self.recipe.number(self.content_type),
            content=said,
            details_hash=urls.digest(repr((*details, text_hash))),
            text_hash=text_hash or urls.digest(built or body),
            links=links,
            links_hash=urls.digest(repr(sorted(links))) if links else None,
            canonical=found.canonical and clean(found.canonical),
            refresh_to=None if refresh_to == self.url else refresh_to,
            marks=_marks(found) | (UNFINISHED if _is_cut_pdf(body) else 0),
            problem=found.problem,
            needs_scripts=found.needs_scripts,
            built_file=built_file,
            furniture=found.furniture,
        )


@dataclass(frozen=True, kw_only=True)
class ReadBody(Task[Reading | None]):
    """Cache a body that has just come, and read it. Gives None if it is `known_file`."""

    body: bytes
    known_file: str | None = None
    """The cache file that has been read under these labels and this recipe."""
    built: bytes | None = None
    """The HTML that a browser built from the body. It is cached too, and read in its place."""
    links: tuple[str, ...] | None = None
    """The body's links, if a middleware has found them. Nothing else is then read."""

    def perform(self, cache: Cache, seconds: int) -> Reading | None:
        name = file_name(self.url, self.body)
        if name != self.known_file or cache.load(name) is None:
            cache.store(name, self.body)
        if name == self.known_file:
            return None
        built_file = None
        if self.built:
            cache.store(built_file := file_name(self.url, self.built), self.built)
        if self.links is None:
            found = self._extract(self.body, self.built, seconds)
        else:
            found = Extraction(links=tuple((url, "link") for url in self.links))
        return self._reading(found, self.body, name, self.built, built_file)

    def as_probe(self) -> "Probe":
        return Probe(
            url=self.url,
            content_type=self.content_type,
            charset=self.charset,
            recipe=self.recipe,
            headers=self.headers,
            body=self.body,
        )


@dataclass(frozen=True, kw_only=True)
class Reread(Task[Reading | None]):
    """Read a cached body again. Gives None if a cache file is lost."""

    cache_file: str
    built_file: str | None = None
    """The cached HTML that a browser built from the body, which is read in its place."""

    @classmethod
    def of(cls, page: Page, recipe: Recipe) -> Self:
        return cls(
            url=page.url,
            content_type=page.content_type or "text/plain",
            charset=page.charset,
            recipe=recipe,
            headers=page.headers,
            cache_file=page.cache_file or "",
            built_file=page.built_file,
        )

    def perform(self, cache: Cache, seconds: int) -> Reading | None:
        body = cache.load(self.cache_file)
        built = cache.load(self.built_file) if self.built_file else None
        if body is None or (self.built_file and built is None):
            return None
        found = self._extract(body, built, seconds)
        return self._reading(found, body, self.cache_file, built, self.built_file)


@dataclass(frozen=True, kw_only=True)
class Probe(Task[str | None]):
    """Learn a site's not-found page from the answer to a made-up URL. Nothing is cached."""

    body: bytes

    @classmethod
    def of_built(cls, url: str, recipe: Recipe, markup: bytes) -> Self:
        """The probe of a page as a browser built it."""
        content_type, charset = BUILT_AS
        return cls(url=url, content_type=content_type, charset=charset, recipe=recipe, body=markup)

    def perform(self, cache: Cache, seconds: int) -> str | None:
        found = self._extract(self.body, None, seconds)
        return soft404.template(self.url, found.title, found.text)


@dataclass(frozen=True, kw_only=True)
class MakeMarkdown(Task[tuple[Content, list[str]] | None]):
    """Convert a page of HTML. Gives what `read_markdown` does."""

    body: bytes

    def perform(self, cache: Cache, seconds: int) -> tuple[Content, list[str]] | None:
        from crawler.extract.html.markdown import read_markdown

        if self.problem:
            raise ReaderFailure(self.problem)
        with _alarm(seconds):
            return read_markdown(
                self.url,
                self.body,
                self.content_type,
                self.charset,
                ignore_css=self.recipe.ignore_css,
                content=self.recipe.content,
                layout=self.recipe.layout,
            )


@contextmanager
def _alarm(seconds: int) -> Iterator[None]:
    """End the worker if the block takes longer."""
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def _is_cut_pdf(body: bytes) -> bool:
    """The reader mends such a file, and gives what is left of its text."""
    return body.startswith(b"%PDF") and b"%%EOF" not in body[-2048:]


def _marks(found: Extraction) -> int:
    facts = {
        HAS_TEXT: bool(found.text),
        META_NOINDEX: found.noindex,
        META_NOFOLLOW: found.nofollow,
        META_NOARCHIVE: found.noarchive,
        NEEDS_SCRIPTS: found.is_empty_shell,
        UNFINISHED: found.is_unfinished,
    }
    return sum(mark for mark, holds in facts.items() if holds)
