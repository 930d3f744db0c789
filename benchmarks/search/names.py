"""Mean reciprocal rank of the names in the Python manual's objects.inv, on a crawled base.

python -m benchmarks.search.names
"""

from statistics import mean

from benchmarks.search import bases
from benchmarks.search.ranking import DEPTH, KINDS, read_inventory, reciprocal_rank
from crawler import Crawler


def main():
    options = bases.arguments(__doc__).parse_args()
    manual = bases.MANUALS["python"]
    known = read_inventory(manual)
    with bases.workspace(options) as work:
        for index in bases.engines(options):
            ranks = {kind: [] for kind in KINDS.values()}
            with Crawler(
                dir=bases.crawled(work, "python", index, [manual], options.meaning)
            ) as base:
                for kind, own in ranks.items():
                    for name, url in known[kind]:
                        hits = bases.asker(base, options)(name, DEPTH).hits
                        paths = [bases.path_of(hit.url) for hit in hits]
                        own.append(reciprocal_rank(paths, bases.path_of(url)))
            ranks = {"modules and functions": ranks["modules"] + ranks["functions"]} | ranks
            print(f"{index}:", ", ".join(f"{kind} {mean(own):.3f}" for kind, own in ranks.items()))


if __name__ == "__main__":
    main()
