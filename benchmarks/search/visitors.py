"""success@5 and the share with no hits, for visitors' queries on three manuals.

python -m benchmarks.search.visitors QUERIES.jsonl [-misses]

Each line has `site`, `kind`, `query` and `answers`. Each manual has a base of its own. The kind
`plain` is a control, and is left out of the row `visitors`.
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.search import bases
from benchmarks.search.relevance import rows
from crawler import Crawler


class Outcome(NamedTuple):
    is_answered: bool
    is_empty: bool


def outcomes(work, index, options):
    found = defaultdict(list)
    for site, folder in bases.MANUALS.items():
        with Crawler(dir=bases.crawled(work, site, index, [folder], options.meaning)) as base:
            for query in (each for each in rows(options.queries) if each["site"] == site):
                hits = bases.asker(base, options)(query["query"], 5).hits
                paths = [bases.path_of(hit.url) for hit in hits]
                outcome = Outcome(bool(set(query["answers"]) & set(paths)), not paths)
                found[query["kind"]].append(outcome)
                if options.misses and not outcome.is_answered:
                    print(f"{site} {query['kind']} {query['query']!r}: {paths}")
    visitors = [each for kind, own in found.items() if kind != "plain" for each in own]
    return found | {"visitors": visitors}


def main():
    parser = bases.arguments(__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("-misses", action="store_true", help="print each query that fails")
    options = parser.parse_args()
    with bases.workspace(options) as work:
        for index in bases.engines(options):
            found = outcomes(work, index, options)
            print(f"{index:9} queries  success@5  no hits")
            for kind, own in found.items():
                answered = mean(each.is_answered for each in own)
                empty = mean(each.is_empty for each in own)
                print(f"{kind:9} {len(own):7} {answered:10.1%} {empty:8.1%}")


if __name__ == "__main__":
    main()
