"""A first crawl and an all-304 refresh of three real sites, in turns with Scrapy and wget2."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.measure import ScratchBase, measure, median
from tests.support.nginx import Nginx, copy_debian_docs

CONNECTIONS = 8
# Without it Scrapy's cache would guess that the pages are fresh, and ask for none.
REVALIDATE = 'add_header Cache-Control "max-age=0";'


def _webbase(server, index, urls):
    with ScratchBase(server, index) as base:
        yield base.run("-robot_delay", 0, "-depth", -1, "-connections", CONNECTIONS, *urls)
        yield base.run("-update", "-noheuristics")


def _twice(command):
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            yield measure(*command(folder), cwd=folder, codes=(0, 8))


def run(server, turns=3):
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as root, Nginx(Path(root), REVALIDATE) as nginx:
        urls = [nginx.url(path) for path in copy_debian_docs(nginx.root)]
        spider = [sys.executable, Path(__file__).with_name("spider.py")]
        wget = ["wget2", "-q", "-r", "-l", 0, "-np", "-N", f"--max-threads={CONNECTIONS}"]
        wget += ["--follow-tags=a/href", "--ignore-tags=img,script,link,object"]

        def scrapy(variant):
            return _twice(lambda cache: [*spider, variant, cache, CONNECTIONS, *urls])

        crawlers = {
            "Scrapy": lambda: scrapy("stock"),
            "Scrapy, tuned": lambda: scrapy("tuned"),
            "webbase, Whoosh": lambda: _webbase(server, "whoosh", urls),
            "webbase, Tantivy": lambda: _webbase(server, "tantivy", urls),
            "wget2": lambda: _twice(lambda _: [*wget, *urls]),
        }
        for _ in range(turns):
            for name in crawlers:
                for work, cost in zip(("first crawl", "refresh"), crawlers[name](), strict=True):
                    status = 200 if work == "first crawl" else 304
                    paths = {path for code, _, path in nginx.answers() if code == status}
                    results[work][name].append((cost, sum(p.endswith(".html") for p in paths)))
    return {
        work: {
            name: median([cost for cost, _ in runs])
            | {"turns": [round(cost.seconds, 1) for cost, _ in runs]}
            | {"pages": min(n for _, n in runs)}
            for name, runs in by_name.items()
        }
        for work, by_name in results.items()
    }


def start_up(turns=21):
    """`crawler -status` on a small base, beside the import that it cannot do without."""
    with tempfile.TemporaryDirectory() as folder:
        measure("crawler", "-dir", folder, "-set", "http://127.0.0.1:9/")
        commands = {
            "crawler -status": ["crawler", "-dir", folder, "-status"],
            "import sqlalchemy": [sys.executable, "-c", "import sqlalchemy"],
        }
        costs = [[measure(*words) for words in commands.values()] for _ in range(turns)]
    return {
        name: median(own)["seconds"]
        for name, own in zip(commands, zip(*costs, strict=True), strict=True)
    }
