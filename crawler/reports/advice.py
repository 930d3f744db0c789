"""What the summary and `-status` suggest for a site that is crawled, but not well."""

from collections.abc import Iterable, Iterator

from crawler.reports.waste import waste_of
from crawler.state.homes import Home, Homes
from webbase.tx import Tx, chunks


def advice_for(tx: Tx, home: Home) -> Iterator[str]:
    if home.rules.depth == 0:
        return
    if waste := waste_of(tx, home.start, home.rules):
        yield waste.advice(home.start.url)


def after_run(tx: Tx, homes: Homes, start_ids: Iterable[int]) -> Iterator[str]:
    for ids in chunks(sorted(start_ids)):
        for _, home in sorted(homes.load(tx, ids).items()):
            yield from (f"{home.start.url}: {advice}" for advice in advice_for(tx, home))
