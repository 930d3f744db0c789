"""What the summary and `-status` suggest for a site that is crawled in part, or not well."""

from collections.abc import Collection, Iterable, Iterator

from crawler.policy.options.spelling import advised
from crawler.reports.wasted_requests import filter_advice
from crawler.state.homes import Home, Homes
from crawler.state.sitemaps import subscriptions
from webbase import urls
from webbase.db.transaction import Tx, chunks
from webbase.pages import links, members, sitemaps
from webbase.records import Reason, Start
from webbase.registry import starts

_SAMPLE = 1000


def advice_for(tx: Tx, homes: Homes, home: Home) -> Iterator[str]:
    if home.rules.depth == 0:
        return
    if advice := filter_advice(tx, home.start, home.rules):
        yield advice
    if not home.rules.nositemaps:
        yield from _useless_sitemaps(tx, homes, home)


def _useless_sitemaps(tx: Tx, homes: Homes, home: Home) -> Iterator[str]:
    """A site that was copied from its staging host often names that one in its sitemap."""
    named = links.find(tx, subscriptions.named(tx, homes, home))
    found = []
    for url, sitemap_id in sorted(named.items()):
        parts = subscriptions.with_nested(tx, {sitemap_id})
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
            f"the sitemap {url}{more} lists only URLs outside the base, such as {example};"
            f" {remedy} admits them, if they are wanted"
        )


def after_run(tx: Tx, homes: Homes, start_ids: Iterable[int], requests: int) -> Iterator[str]:
    """Advice reads a whole site, so a run that asked for little of a large one gives none."""
    most_pages = _SAMPLE + 5 * requests
    for ids in chunks(sorted(start_ids)):
        for _, home in sorted(homes.load(tx, ids).items()):
            if home.rules.depth != 0 and not members.has_more_than(tx, home.id, most_pages):
                yield from (f"{home.start.url}: {line}" for line in advice_for(tx, homes, home))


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
