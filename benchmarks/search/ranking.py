"""Mean reciprocal rank of known-item queries on a Sphinx site, beside each library's defaults.

python -m benchmarks.search.ranking [FOLDER] [-opensearch]
"""

import argparse
import re
import tempfile
import warnings
import zlib
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from crawler.extract.read_by_type import extract
from indexer_hooks import Document
from indexer_hooks.engines.query import parse
from indexer_hooks.engines.registry import open_engine

SITE = "http://docs.test/"
DEPTH = 10
KINDS = {"py:module": "modules", "py:function": "functions", "py:class": "classes"}
ENTRY = re.compile(r"(?P<name>.+?) (?P<kind>\S+:\S+) -?\d+ (?P<page>[^#\s]*)")


def read_pages(folder):
    for path in sorted(folder.rglob("*.html")):
        url = SITE + path.relative_to(folder).as_posix()
        page = extract(url, path.read_bytes(), "text/html", None)
        yield Document(url, 1, page.title, page.text, "text/html", (), datetime.now(UTC))


def read_inventory(folder):
    """For each kind of object, its names and the page that defines each."""
    *_, packed = (folder / "objects.inv").read_bytes().split(b"\n", 4)
    known = defaultdict(list)
    for entry in map(ENTRY.match, zlib.decompress(packed).decode().splitlines()):
        if entry and entry["kind"] in KINDS:
            known[KINDS[entry["kind"]]].append((entry["name"], SITE + entry["page"]))
    return known


@contextmanager
def ours(spec, folder, pages):
    with open_engine(spec, folder, create=True) as engine:
        for page in pages:
            engine.put(page)
        engine.commit()
        yield lambda text: [url for url, _ in engine.search(parse(text), DEPTH, 0).hits]


@contextmanager
def stock_whoosh(folder, pages):
    with warnings.catch_warnings(action="ignore"):
        from whoosh import fields, index, qparser

    schema = fields.Schema(url=fields.ID(stored=True), title=fields.TEXT, text=fields.TEXT)
    stock = index.create_in(folder, schema)
    with stock.writer() as writer:
        for page in pages:
            writer.add_document(url=page.url, title=page.title, text=page.text)
    parser = qparser.MultifieldParser(["title", "text"], schema)
    with stock.searcher() as searcher:
        yield lambda text: [hit["url"] for hit in searcher.search(parser.parse(text), limit=DEPTH)]


@contextmanager
def stock_tantivy(folder, pages):
    import tantivy

    builder = tantivy.SchemaBuilder().add_text_field("url", stored=True, tokenizer_name="raw")
    stock = tantivy.Index(
        builder.add_text_field("title").add_text_field("text").build(), str(folder)
    )
    with stock.writer(num_threads=1) as writer:
        for page in pages:
            writer.add_document(tantivy.Document(url=page.url, title=page.title, text=page.text))
    stock.reload()
    searcher = stock.searcher()

    def search(text):
        query, _ = stock.parse_query_lenient(text, ["title", "text"])
        return [
            searcher.doc(address)["url"][0] for _, address in searcher.search(query, DEPTH).hits
        ]

    yield search


@contextmanager
def stock_opensearch(server, folder, pages):
    for page in pages:
        server.request(
            "POST", "/stock/_doc", {"url": page.url, "title": page.title, "text": page.text}
        )
    server.request("POST", "/stock/_refresh")

    def search(text):
        query = {"multi_match": {"query": text, "fields": ["title", "text"]}}
        body = {"query": query, "size": DEPTH, "_source": ["url"]}
        hits = server.request("POST", "/stock/_search", body)["hits"]["hits"]
        return [hit["_source"]["url"] for hit in hits]

    yield search


def reciprocal_rank(hits, wanted):
    return 1 / (hits.index(wanted) + 1) if wanted in hits else 0


def report(name, setup, pages, known):
    with tempfile.TemporaryDirectory() as folder, setup(Path(folder), pages) as search:
        ranks = {
            kind: [reciprocal_rank(search(text), url) for text, url in known[kind]]
            for kind in KINDS.values()
        }
    columns = [ranks["modules"] + ranks["functions"], *ranks.values()]
    print(f"| {name} |", *(f"{sum(r) / max(len(r), 1):.3f} |" for r in columns), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="/usr/share/doc/python3.11/html")
    parser.add_argument("-opensearch", action="store_true", help="start a scratch server too")
    options = parser.parse_args()
    pages, known = list(read_pages(options.folder)), read_inventory(options.folder)
    print(f"{len(pages)} pages;", ", ".join(f"{len(known[k])} {k}" for k in KINDS.values()))
    print(
        "\n| Set-up | Modules and functions | Modules | Functions | Classes |\n" + "|---" * 5 + "|"
    )
    measure = partial(report, pages=pages, known=known)
    measure("Whoosh, webbase", partial(ours, "whoosh"))
    measure("Whoosh, defaults", stock_whoosh)
    measure("Tantivy, webbase", partial(ours, "tantivy"))
    measure("Tantivy, defaults", stock_tantivy)
    if options.opensearch:
        from tests.support.opensearch import OpenSearchServer

        with OpenSearchServer() as server:
            measure("OpenSearch, webbase", partial(ours, server.spec()))
            measure("OpenSearch, defaults", partial(stock_opensearch, server))


if __name__ == "__main__":
    main()
