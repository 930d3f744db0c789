"""From a body to a `Reading`: hash, cache, extract, compress. Done in worker processes."""

import json
import signal
from dataclasses import replace
from typing import NamedTuple

from crawler.extract.body import extract
from crawler.extract.detect import mime_types
from crawler.extract.extraction import Extraction
from crawler.policy import soft404
from crawler.policy.options.recipe import Recipe
from crawler.policy.visit_results import Reading
from webbase import WebbaseError, content, urls
from webbase.cache import Cache, file_name
from webbase.records import (
    BUILT_AS,
    HAS_TEXT,
    META_NOARCHIVE,
    META_NOFOLLOW,
    META_NOINDEX,
    NEEDS_SCRIPTS,
    LinkKind,
    Page,
)

SECONDS = 60
"""For one body. Then the alarm ends the worker."""
_KINDS = {kind.name.lower(): kind.value for kind in LinkKind} | {"related": LinkKind.LINK.value}


class ReaderFailure(WebbaseError):
    """A body could not be read for a reason of ours, such as a broken installation."""


class Task(NamedTuple):
    url: str
    content_type: str
    charset: str | None
    recipe: Recipe
    body: bytes | None
    """None asks for the cached body, `known_file`, to be read again."""
    known_file: str | None = None
    """With a body: the file that needs no reading, should the body be the same."""
    problem: str | None = None
    """Why the body is only to be cached: an earlier try ended its worker."""
    is_probe: bool = False
    headers: str | None = None
    """See `Page.headers`."""
    links: tuple[str, ...] | None = None
    """If given, the body is only cached, and these are taken for its links."""
    built: bytes | None = None
    """The HTML that a browser built from the body. It is cached too, and read in its place."""
    built_file: str | None = None
    """The same from the cache, when `known_file` is read again."""


def reread_task(page: Page, recipe: Recipe) -> Task:
    return Task(
        url=page.url,
        content_type=page.content_type or "text/plain",
        charset=page.charset,
        recipe=recipe,
        body=None,
        known_file=page.cache_file,
        headers=page.headers,
        built_file=page.built_file,
    )


def perform(cache: Cache, task: Task, seconds: int) -> Reading | str | None:
    """A probe gives its template. None means the same body, or a cache file that is lost."""
    body = task.body
    if task.is_probe:
        found = _extract(task, body or b"", seconds)
        return soft404.template(task.url, found.title, found.text)
    if body is None:
        name = task.known_file or ""
        if (body := cache.load(name)) is None:
            return None
    else:
        name = file_name(task.url, body)
        if name != task.known_file or cache.load(name) is None:
            cache.store(name, body)
        if name == task.known_file:
            return None
    if task.built:
        cache.store(built_file := file_name(task.url, task.built), task.built)
        task = task._replace(built_file=built_file)
    elif task.built_file:
        task = task._replace(built=cache.load(task.built_file))
        if task.built is None:
            return None
    read = task.built or body
    found, clean = _extract(task, body, seconds), task.recipe.clean
    # Nearly all links have no parameter, and the test for that is cheaper than the call.
    cleaned = ((clean(u) if "?" in u or ";" in u else u, _KINDS[kind]) for u, kind in found.links)
    feeds = ((clean(url), LinkKind.FEED.value) for url in found.feeds)
    deleting = ((clean(url), LinkKind.DELETE.value) for url in found.deleting)
    links = tuple(dict.fromkeys((*cleaned, *feeds, *deleting)))
    refresh_to = found.refresh_to and clean(found.refresh_to)
    said = content.pack(found)
    details = (task.content_type, said.outline, said.metadata, found.markup_hash)
    return Reading(
        cache_file=name,
        size=len(body),
        recipe=task.recipe.number,
        content=said,
        details_hash=urls.digest(repr(details)),
        text_hash=soft404.text_hash(found.title, found.text) if found.text else urls.digest(read),
        links=links,
        links_hash=urls.digest(repr(sorted(links))) if links else None,
        canonical=found.canonical and clean(found.canonical),
        refresh_to=None if refresh_to == task.url else refresh_to,
        marks=_marks(found),
        problem=found.problem,
        needs_scripts=found.needs_scripts,
        built_file=task.built_file,
    )


def _marks(found: Extraction) -> int:
    facts = {
        HAS_TEXT: bool(found.text),
        META_NOINDEX: found.noindex,
        META_NOFOLLOW: found.nofollow,
        META_NOARCHIVE: found.noarchive,
        NEEDS_SCRIPTS: found.is_empty_shell,
    }
    return sum(mark for mark, holds in facts.items() if holds)


def _extract(task: Task, body: bytes, seconds: int) -> Extraction:
    if task.links is not None:
        return Extraction(links=tuple((url, "link") for url in task.links))
    if task.built:
        body, (content_type, charset) = task.built, BUILT_AS
        task = task._replace(content_type=content_type, charset=charset)
    if task.problem:
        # If the reader cannot even take an empty body, this worker ends too, and the page is
        # not blamed.
        _call_reader(task, b"")
        return Extraction(problem=task.problem)
    signal.alarm(seconds)
    try:
        return _call_reader(task, body)
    finally:
        signal.alarm(0)


def _call_reader(task: Task, body: bytes) -> Extraction:
    recipe = task.recipe
    headers = json.loads(task.headers) if task.headers and recipe.related_links else {}
    try:
        found = extract(
            task.url,
            body,
            task.content_type,
            task.charset,
            ignore_css=recipe.ignore_css,
            agent=recipe.agent,
            content=recipe.content,
            file_name=headers.get("file-name"),
            headers=headers,
        )
        if (
            (recipe.routes or task.built)
            and task.content_type in mime_types.HTML
            and not found.problem
        ):
            from crawler.extract.html.hash_routes import with_routes

            found = with_routes(found, task.url, body, task.charset)
    except Exception as error:
        raise ReaderFailure(f"{type(error).__name__}: {error}") from error
    if not recipe.related_links:
        links = tuple((url, kind) for url, kind in found.links if kind != "related")
        return replace(found, links=links)
    return found
