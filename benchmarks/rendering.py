"""The rendering benchmark: `python -m benchmarks.rendering [--turns N]`

A first crawl and two refreshes of a React site, in turns with Crawlee's PlaywrightCrawler. Prints
the medians as JSON. It needs Linux, the extra `bench`, Chromium, nginx and npm.
"""

import argparse
import ctypes
import json
import resource
import shlex
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from benchmarks import rendering_site
from benchmarks.measure import measure
from crawler.render.find_browser import find_browser
from tests.support.nginx import Nginx

_PR_SET_CHILD_SUBREAPER = 36


class CountedBrowser:
    """A script that notes each start, and then becomes Chromium."""

    def __init__(self, folder):
        self.path, self._log = folder / "browser", folder / "starts"
        log, chromium = shlex.quote(str(self._log)), shlex.quote(find_browser(None))
        self.path.write_text(f'#!/bin/sh\necho >> {log}\nexec {chromium} "$@"\n')
        self.path.chmod(0o755)
        self._log.touch()

    @property
    def starts(self):
        return len(self._log.read_text())


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _run(browser, folder, *words):
    """What a command and all of its processes cost, and the JSON that it printed."""
    ours, cpu, starts = set(psutil.Process().children()), _cpu_seconds(), browser.starts
    cost = measure(*words, cwd=folder, timeout=900)
    # Some of Chromium's processes outlive their parent. Their time counts once they are reaped.
    psutil.wait_procs(set(psutil.Process().children()) - ours, timeout=10)
    figures = {
        "seconds": cost.seconds,
        "cpu_seconds": _cpu_seconds() - cpu,
        "megabytes": cost.megabytes,
        "private": cost.private,
        "browsers": browser.starts - starts,
    }
    return figures, cost.json


def _webbase(browser, folder, url, is_first):
    command = ["crawler", "-dir", folder, "-json", "-browser", browser.path]
    first = ["-render", "auto", "-robot_delay", 0, "-depth", -1, url]
    work = first if is_first else ["-update", "-noheuristics"]
    figures, summary = _run(browser, folder, *command, *work)
    return figures | {"rendered": summary["rendered"]}


def _crawlee(browser, folder, url, is_first):
    """It has no refresh, so each run is a first crawl."""
    peer = Path(__file__).parent / "peer_crawlers/rendering_peer.py"
    figures, texts = _run(browser, folder, sys.executable, peer, browser.path, url)
    return figures | {"rendered": len(texts)}


def _turn(crawl, browser, nginx):
    rendering_site.write_data(nginx.root)
    time.sleep(2)  # The crawler does not trust the date of a file that is being written.
    with tempfile.TemporaryDirectory() as folder:
        first = crawl(browser, folder, nginx.url(), is_first=True)
        assert first["rendered"] == rendering_site.ROUTES, first
        yield "first crawl", first
        yield "nothing changed", crawl(browser, folder, nginx.url(), is_first=False)
        rendering_site.edit(nginx.root)
        yield "one file changed", crawl(browser, folder, nginx.url(), is_first=False)


def _medians(runs):
    return {key: round(statistics.median(run[key] for run in runs), 2) for key in runs[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        www, browser = rendering_site.build(Path(folder)), CountedBrowser(Path(folder))
        with Nginx(www, rendering_site.FALLBACK) as nginx:
            for _ in range(turns):
                for name, crawl in {"webbase": _webbase, "Crawlee": _crawlee}.items():
                    for work, figures in _turn(crawl, browser, nginx):
                        print(name, work, figures, file=sys.stderr)
                        results[work][name].append(figures)
    for work, by_name in results.items():
        print(json.dumps({work: {name: _medians(runs) for name, runs in by_name.items()}}))


if __name__ == "__main__":
    main()
