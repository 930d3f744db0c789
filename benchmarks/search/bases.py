"""Bases for the search benchmarks: folders served on loopback, and crawled by the command."""

import argparse
import functools
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CRAWLER = Path(sys.executable).with_name("crawler")
MANUALS = {
    "python": Path("/usr/share/doc/python3.11/html"),
    "postgresql": Path("/usr/share/doc/postgresql-doc-15/html"),
    "sqlite": Path("/usr/share/doc/sqlite3"),
}


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def guess_type(self, path):
        return "text/html; charset=utf-8" if path.endswith(".html") else super().guess_type(path)

    def log_message(self, *_):
        pass


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("-index", action="append", help="repeatable; default: whoosh and tantivy")
    parser.add_argument("-meaning", help="also search by meaning, with this model or `default`")
    parser.add_argument("-keep", type=Path, help="keep the bases here, and use those kept before")
    parser.add_argument("-exact", action="store_true", help="ask with `search`, not `find`")
    return parser


def engines(options):
    return options.index or ["whoosh", "tantivy"]


def asker(base, options):
    return base.search if options.exact else base.find


@contextmanager
def workspace(options):
    with tempfile.TemporaryDirectory() as folder:
        yield options.keep or Path(folder)


def crawled(work, name, index, sites, meaning=None):
    """The data directory of a base that holds the HTML of these folders."""
    data = work / f"{name}-{index.partition('+')[0]}{'-meaning' if meaning else ''}"
    done = data / "crawled"
    if not done.exists():
        shutil.rmtree(data, ignore_errors=True)
        command = [CRAWLER, "-dir", data, "-quiet"]
        subprocess.run([*command, "-create", "-index", index], check=True)
        command += ["-depth", "-1", "-robot_delay", "0", "-nositemaps", "-accept", "text/html"]
        with ExitStack() as servers:
            homes = [servers.enter_context(_serving(site)) for site in sites]
            subprocess.run([*command, *homes], check=True)
        done.touch()
    if meaning:
        subprocess.run(
            [CRAWLER, "-dir", data, "-quiet", "-create", "-meaning", meaning], check=True
        )
    return data


def path_of(url):
    return url.split("/", 3)[3]


@contextmanager
def _serving(folder):
    handler = functools.partial(_Handler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/index.html"
        finally:
            server.shutdown()
