"""What the summary and `-status` suggest for a site that is crawled in part, or not well."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from crawler.policy.options.names_in_advice import advised
from crawler.reports.safe_output import counted
from crawler.state.home_scopes import Home, Homes
from crawler.state.sitemaps import sitemaps_to_read
from webbase import urls
from webbase.db.transaction import Tx, chunks
from webbase.pages import links, members, pages, sitemaps
from webbase.pages.lessons import Lesson, LessonKind
from webbase.records import NOFOLLOW, Page, Reason, Start
from webbase.registry import starts

_SAMPLE = 1000
_MOST_LINKS = 20_000
_MOST_PATTERNS = 5
_MANY = {"pages": 10, "documents": 5}
_IS_DOCUMENT = re.compile(r"[^?]*\.(pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|epub)(\?|$)", re.I).match


def advice_for(tx: Tx, homes: Homes, home: Home, is_asked: bool = True) -> Iterator[str]:
    """Unless it `is_asked` for, only the first pass tells what lies outside the base URL."""
    if home.rules.depth == 0:
        return
    *_, front = pages.redirect_chain(tx, home.start.url_id)
    if is_asked or _is_first_pass(home, front):
        yield from _outside_the_base(tx, home)
        if front.marks & NOFOLLOW and front.links_hash and homes.context.obeys_robots(front.url):
            yield "it says nofollow to robots, so its links are not followed"
    if not home.rules.nositemaps:
        yield from _useless_sitemaps(tx, homes, home)


def _is_first_pass(home: Home, front: Page) -> bool:
    began = home.start.pass_started_at
    return bool(began and front.indexed_at and front.indexed_at >= began)


def _outside_the_base(tx: Tx, home: Home) -> Iterator[str]:
    """The folders with many linked documents, and with more linked pages than the crawl has."""
    server = urls.server(home.start.base)
    found: dict[str, Counter[str]] = {kind: Counter() for kind in _MANY}
    for url in filter(urls.is_fetchable, links.unfollowed(tx, home.id, _MOST_LINKS)):
        refusal = home.scope.refusal(url, 2, 0)
        if refusal and refusal.reason == Reason.SCOPE and not urls.is_route(url):
            top, slash, _ = urls.split(url)[2].partition("?")[0][1:].partition("/")
            folder = f"{urls.origin(url)}/{top + slash if slash else ''}"
            if _IS_DOCUMENT(url):
                found["documents"][folder] += 1
            elif urls.server(url) == server:
                found["pages"][folder] += 1
    for kind, folders in found.items():
        for folder, count in sorted(folders.items(), key=lambda pair: (-pair[1], pair[0]))[:2]:
            # Every part of a large site links to the rest of it.
            is_minor = kind == "pages" and members.has_more_than(tx, home.id, count)
            if count >= _MANY[kind] and not is_minor:
                yield (
                    f"{count:,} linked {kind} lie outside the base URL, under {folder};"
                    f" {_admitting(home, folder)} takes them"
                )


def _admitting(home: Home, folder: str) -> str:
    """The option that adds a folder to what the home page has."""
    if urls.server(folder) == urls.server(home.start.base):
        paths = f"{home.rules.allow} {urls.split(folder)[2]}".strip()
        return advised(home.start.sites_file, "allow", paths)
    return advised(home.start.sites_file, "include", [*home.rules.include, folder])


def _useless_sitemaps(tx: Tx, homes: Homes, home: Home) -> Iterator[str]:
    """A site that was copied from its staging host often names that one in its sitemap."""
    named = links.find(tx, sitemaps_to_read.named(tx, homes, home))
    found = []
    for url, sitemap_id in sorted(named.items()):
        parts = sitemaps_to_read.with_nested(tx, {sitemap_id})
        if sitemaps.lists_a_member(tx, parts, home.id):
            continue
        sample = sitemaps.some_pages(tx, parts, _SAMPLE)
        refusals = (home.scope.refusal(page, 2, 0) for page in sample)
        if sample and all(refusal and refusal.reason == Reason.SCOPE for refusal in refusals):
            found.append((url, sample[0]))
    if found:
        (url, example), *others = found
        more = f" (and {len(others):,} more)" if others else ""
        prefixes = [*home.rules.include, f"{urls.origin(example)}/"]
        remedy = advised(home.start.sites_file, "include", prefixes)
        yield (
            f"the sitemap {url}{more} lists only URLs outside the base URL, such as {example};"
            f" {remedy} admits them, if they are wanted"
        )


def after_run(tx: Tx, homes: Homes, start_ids: Iterable[int], requests: int) -> Iterator[str]:
    """Advice reads a whole site, so a run that asked for little of a large one gives none."""
    most_pages = _SAMPLE + 5 * requests
    for ids in chunks(sorted(start_ids)):
        for _, home in sorted(homes.load(tx, ids).items()):
            if home.rules.depth != 0 and not members.has_more_than(tx, home.id, most_pages):
                for line in advice_for(tx, homes, home, is_asked=False):
                    yield f"{home.start.url}: {line}"


def lessons_in_words(learnt: Collection[Lesson]) -> Iterator[str]:
    """A family may have a pattern for each page of a site, so only the first few are named."""
    patterns = [lesson for lesson in learnt if lesson.kind == LessonKind.ENDLESS]
    yield from map(_lesson_in_words, patterns[:_MOST_PATTERNS])
    if unnamed := len(patterns[_MOST_PATTERNS:]):
        yield f"the same goes for {counted(unnamed, 'further pattern')}, which -explain URL names"
    yield from (_lesson_in_words(lesson) for lesson in learnt if lesson.kind != LessonKind.ENDLESS)


def _lesson_in_words(lesson: Lesson) -> str:
    if lesson.kind == LessonKind.ENDLESS:
        return (
            f"{lesson.subject} has no end, so its further URLs are left out, such as"
            f" {lesson.example} (-allow exempts them)"
        )
    fate = (
        "is dropped from links"
        if lesson.kind == LessonKind.TOKEN
        else "is kept for the server's sake"
    )
    return f"the parameter {lesson.subject} only carries a token, and {fate}"


def depth_notes(tx: Tx, run_id: int, named: Collection[int]) -> Iterator[str]:
    """Only for home pages that were named or grew: a limit that was chosen is no news each hour."""
    homes = starts.load(tx, {*named, *starts.grown_in(tx, run_id)}).values()
    if full := [home for home in homes if home.full and home.depth > 0]:
        yield f"-depth stopped the crawl of {_where(full)}, and {_no_limit(full)} takes all"
    if single := [home for home in homes if home.depth == 0]:
        yield (
            f"links were not followed from {_where(single)}, where -depth is 0:"
            f" {_no_limit(single)} takes all"
        )


def _no_limit(homes: list[Start]) -> str:
    return advised(min(homes, key=lambda home: home.id).sites_file, "depth", -1)


def _where(homes: list[Start]) -> str:
    first = min(homes, key=lambda home: home.id).url
    return first if len(homes) == 1 else f"{first} and {len(homes) - 1:,} more"
