"""nDCG@10 and the share of queries with no hits, on a judged collection such as SciFact.

python -m benchmarks.search.relevance FOLDER

The folder has corpus.jsonl (_id, title, text), queries.jsonl (_id, text) and qrels.tsv (a header,
then query, document, grade).
"""

import json
import math
from collections import defaultdict
from html import escape
from pathlib import Path
from statistics import mean

from benchmarks.search import bases
from crawler import Crawler
from indexer_hooks.engines.query import MAX_LENGTH

DEPTH = 10


def rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def judged_queries(folder):
    """Each query that has a relevant document: its text, and the grade of each such document."""
    grades = defaultdict(dict)
    for line in (folder / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        if int(grade) > 0:
            grades[query][document] = int(grade)
    queries = rows(folder / "queries.jsonl")
    return [(q["text"][:MAX_LENGTH], grades[q["_id"]]) for q in queries if q["_id"] in grades]


def ndcg(ranked, grades):
    def gain(values):
        return sum(value / math.log2(place + 2) for place, value in enumerate(values[:DEPTH]))

    best = sorted(grades.values(), reverse=True)
    return gain([grades.get(each, 0) for each in ranked]) / gain(best)


def build_site(corpus, site):
    """A page for each document, and a home page that leads to all and stays out of the index."""
    site.mkdir(parents=True, exist_ok=True)
    for row in corpus:
        title, text = escape(row["title"]), escape(row["text"])
        page = (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
            f"<body><h1>{title}</h1>\n<p>{text}</p></body></html>"
        )
        (site / f"{row['_id']}.html").write_text(page, encoding="utf-8")
    links = "".join(f'<a href="{row["_id"]}.html">.</a>\n' for row in corpus)
    home = f'<!doctype html><meta name="robots" content="noindex"><title>All</title>{links}'
    (site / "index.html").write_text(home)


def main():
    parser = bases.arguments(__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    name, corpus = options.folder.name, rows(options.folder / "corpus.jsonl")
    with bases.workspace(options) as work:
        build_site(corpus, work / name)
        for index in bases.engines(options):
            scores, empty = [], []
            with Crawler(
                dir=bases.crawled(work, name, index, [work / name], options.meaning)
            ) as base:
                indexed = sum(1 for _ in base.documents())
                for text, grades in judged_queries(options.folder):
                    hits = bases.asker(base, options)(text, DEPTH).hits
                    scores.append(ndcg([Path(hit.url).stem for hit in hits], grades))
                    empty.append(not hits)
            print(
                f"{index}: {indexed} of {len(corpus)} pages indexed, {len(scores)} queries,"
                f" nDCG@10 {mean(scores):.3f}, no hits {mean(empty):.1%}"
            )


if __name__ == "__main__":
    main()
