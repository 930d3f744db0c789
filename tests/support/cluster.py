"""A Dask cluster from Dask's own commands, and a web of slow sites to crawl with it."""

import json
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import pairwise

from tests.support.fetching import relay
from tests.support.harness import Crawler
from tests.support.s3 import need
from tests.support.servers import Reply, Server, Site, hub

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def need_dask():
    need("Dask: pip install '.[cluster]'", find_spec("distributed"))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


class Cluster:
    """Its processes are the shell's, and end with it."""

    def __init__(self, shell, size):
        need_dask()
        self._shell, self._file, self.workers = shell, shell.home / "scheduler.json", []
        self.scheduler, _ = self._start("scheduler", "--port", 0)
        self.grow(size)
        self.address = json.loads(self._file.read_text())["address"]

    def _start(self, role, *words, env=None):
        log = self._shell.home / f"dask-{len(self._shell.started)}.log"
        log.touch()
        command = ("dask", role, *_LOOPBACK, "--scheduler-file", self._file, *words)
        env = {"DASK_TEMPORARY_DIRECTORY": str(self._shell.home), **(env or {})}
        return self._shell.start("sh", "-c", 'exec "$@" >"$0" 2>&1', log, *command, env=env), log

    def grow(self, more, env=None):
        started = [
            self._start("worker", "--no-nanny", "--nthreads", 1, env=env) for _ in range(more)
        ]
        self.workers += [process for process, _ in started]
        wait_until(lambda: all("Registered to" in log.read_text() for _, log in started), 120)


def new_base(shell, mariadb, *options):
    crawler = Crawler(shell, mariadb.socket)
    crawler.dir = crawler.command[2] = shell.home / crawler.base
    crawler.run("-create", *options)
    return crawler


class Web:
    """Sites on a loopback address each, with a home page that links to `size` more."""

    def __init__(self, count, size, pause=0.0):
        pages = {path: Reply(body, pause=pause) for path, body in hub(size).items()}
        self.sites = [Site(pages, f"127.0.0.{number + 1}") for number in range(count)]
        self.urls = {site.url(path) for site in self.sites for path in pages}

    def register(self, crawler, *options):
        crawler.run("-set", "-depth", -1, *options, *(site.url() for site in self.sites))

    def requests(self):
        """How often each page was requested."""
        asked = (site.url(request.path) for site in self.sites for request in site.log)
        return Counter(url for url in asked if url in self.urls)

    def repeats(self):
        return sum(count - 1 for count in self.requests().values())

    def wait_for(self, count):
        wait_until(lambda: self.requests().total() >= count)

    def shortest_gap(self):
        """Between two requests to one server. Those for robots.txt are exempt from the delay."""
        logs = (sorted(r.time for r in s.log if r.path != "/robots.txt") for s in self.sites)
        return min(later - earlier for log in logs for earlier, later in pairwise(log))

    def forget(self):
        for site in self.sites:
            site.log = []


@contextmanager
def web_of(count, size, pause=0.0):
    web = Web(count, size, pause)
    try:
        yield web
    finally:
        for site in web.sites:
            site.stop()


def contents(crawler):
    """All that a crawl leaves behind, but for times."""
    columns = "url, status, reason, http_code, size, title, etag, cache_file, in_index, held"
    return {
        "pages": crawler.sql(f"SELECT {columns} FROM pages ORDER BY url"),
        "links": crawler.sql("SELECT * FROM links ORDER BY source_url, target_url, kind"),
        "homes": crawler.sql("SELECT url, status FROM start ORDER BY url"),
        "index": sorted((hit["url"], hit["snippet"]) for hit in crawler.hits("leaf")),
    }


def finish(process, code=0, seconds=100):
    """The summary and the messages of a `-json` run that was started."""
    out, err = process.communicate(timeout=seconds)
    assert process.returncode == code, err.decode()
    assert b"Traceback" not in err, err.decode()
    return json.loads(out or "null"), err.decode()


class Tap(Server):
    """Passes connections on to a port on loopback, and keeps what the clients send."""

    def __init__(self, port):
        self._onward, self.heard = port, bytearray()
        super().__init__({}, "127.0.0.1")

    close = Server.stop

    def _talk(self, connection, reader):
        with socket.create_connection(("127.0.0.1", self._onward)) as onward:
            threading.Thread(target=relay, args=(onward, connection), daemon=True).start()
            while data := connection.recv(65536):
                self.heard += data
                onward.sendall(data)
            onward.shutdown(socket.SHUT_WR)
