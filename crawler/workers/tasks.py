"""From a body to a `Reading`: hash, cache, extract, compress. Done in worker processes."""

import signal
from typing import NamedTuple

from crawler.extract.body import extract
from crawler.extract.extraction import Extraction
from crawler.policy import soft404
from crawler.policy.recipe import Recipe
from crawler.policy.visits import Reading
from webbase import content, urls
from webbase.cache import Cache, file_name
from webbase.records import HAS_TEXT, META_NOFOLLOW, META_NOINDEX, LinkKind

_SECONDS = 62
"""Then the alarm ends the worker. A document's own process, with 60 s, should be first to act."""
_KINDS = {kind.name.lower(): kind.value for kind in LinkKind} | {"related": LinkKind.LINK.value}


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


def perform(cache: Cache, task: Task) -> Reading | str | None:
    """A probe gives its template. None means the same body, or a cache file that is lost."""
    body = task.body
    if task.is_probe:
        found = _extract(task, body or b"")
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
    found, clean = _extract(task, body), task.recipe.clean
    # Nearly all links have no parameter, and the test for that is cheaper than the call.
    cleaned = ((clean(u) if "?" in u or ";" in u else u, _KINDS[kind]) for u, kind in found.links)
    links = tuple(dict.fromkeys(cleaned))
    refresh_to = found.refresh_to and clean(found.refresh_to)
    said = content.pack(found)
    return Reading(
        cache_file=name,
        size=len(body),
        recipe=task.recipe.number,
        content=said,
        details_hash=urls.digest(repr((task.content_type, said.outline, said.metadata))),
        text_hash=soft404.text_hash(found.title, found.text) if found.text else urls.digest(body),
        links=links,
        links_hash=urls.digest(repr(sorted(links))) if links else None,
        canonical=found.canonical and clean(found.canonical),
        refresh_to=None if refresh_to == task.url else refresh_to,
        marks=HAS_TEXT * bool(found.text)
        | META_NOINDEX * found.noindex
        | META_NOFOLLOW * found.nofollow,
        problem=found.problem,
    )


def _extract(task: Task, body: bytes) -> Extraction:
    if task.problem:
        return Extraction(problem=task.problem)
    css, agent = task.recipe.ignore_css, task.recipe.agent
    signal.alarm(_SECONDS)
    try:
        return extract(task.url, body, task.content_type, task.charset, ignore_css=css, agent=agent)
    finally:
        signal.alarm(0)
