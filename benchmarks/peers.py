"""A first crawl and an all-304 refresh of three real sites, in turns with other crawlers."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import ScratchBase, measure, median
from tests.support.nginx import Nginx, copy_debian_docs

CONNECTIONS = 8
# Without it Scrapy's cache would guess that the pages are fresh, and ask for none.
REVALIDATE = 'add_header Cache-Control "max-age=0";'


def _webbase(server, index, urls):
    with ScratchBase(server, index) as base:
        yield base.run("-robot_delay", 0, "-depth", -1, "-connections", CONNECTIONS, *urls)
        yield base.run("-update", "-noheuristics")


def _in_one_folder(command, runs):
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            yield measure(*command(folder), cwd=folder, codes=(0, 8))


def run(server, turns=3):
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as root, Nginx(Path(root), REVALIDATE) as nginx:
        urls = [nginx.url(path) for path in copy_debian_docs(nginx.root)]
        wget = ["wget2", "-q", "-r", "-l", 0, "-np", "-N", f"--max-threads={CONNECTIONS}"]
        wget += ["--follow-tags=a/href", "--ignore-tags=img,script,link,object"]

        def peer(script, runs):
            command = [sys.executable, Path(__file__).parent / "peer_crawlers" / script]
            return _in_one_folder(lambda folder: [*command, folder, CONNECTIONS, *urls], runs)

        crawlers = {
            "Scrapy": lambda: peer("scrapy_peer.py", runs=2),
            # It keeps no validators, so it has no refresh but another first crawl.
            "Crawlee": lambda: peer("crawlee_peer.py", runs=1),
            "webbase, Whoosh": lambda: _webbase(server, "whoosh", urls),
            "webbase, Tantivy": lambda: _webbase(server, "tantivy", urls),
            "wget2": lambda: _in_one_folder(lambda _: [*wget, *urls], runs=2),
        }
        for _ in range(turns):
            for name in crawlers:
                for work, cost in zip(("first crawl", "refresh"), crawlers[name](), strict=False):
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


def floor(turns=3):
    """What lxml alone needs for the text and links of the same pages, on one core."""
    with tempfile.TemporaryDirectory() as root:
        copy_debian_docs(Path(root))
        script = Path(__file__).parent / "peer_crawlers" / "floor.py"
        return median([measure(sys.executable, script, root) for _ in range(turns)])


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
