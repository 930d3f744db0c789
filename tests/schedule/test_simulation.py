"""The real loop, base and readers on a made-up web: every run ends, and keeps its limits.

Only the network is replaced. A story is drawn from its seed; WEBBASE_PROOF_SEEDS says how many.
"""

import asyncio
import os
import random
import signal
from collections import Counter
from dataclasses import dataclass
from time import monotonic

import pytest

from crawler import Crawler
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed
from crawler.work import watchdog
from tests.support.servers import page
from webbase import WebbaseError, urls


@dataclass
class Site:
    address: str
    pages: int
    delay: float
    connections: int
    latency: float
    trouble: float
    last_start: float = float("-inf")

    def body(self, path):
        number = 0 if path == "/" else int(path[1:])
        children = (f"/{n}" for n in (2 * number + 1, 2 * number + 2) if n < self.pages)
        return page(f"word{id(self)} page{number}", *children).encode()


class Web:
    """Answers in the network's place, and notes each limit that is overstepped."""

    def __init__(self, seed, monkeypatch):
        self.random = draw = random.Random(seed)
        addresses = [f"192.0.2.{n}" for n in range(draw.randint(1, 5))]
        connections = {address: draw.choice([1, 1, 2, 4]) for address in addresses}
        self.sites = {}
        for number in range(draw.randint(4, 16)):
            address = draw.choice(addresses)
            self.sites[f"http://site{number}.test"] = Site(
                address=address,
                pages=draw.randint(1, 9),
                delay=draw.choice([0, 0, 0, 0.02]),
                connections=connections[address],
                latency=draw.choice([0, 0.002, 0.02]),
                trouble=draw.choice([0, 0, 0.2, 1]),
            )
        self.open, self.asked, self.faults = Counter(), Counter(), []
        self.most_connections, self.signal_after, self.is_healthy = 0, None, False
        monkeypatch.setattr(Fetcher, "_exchange", lambda _, request: self.exchange(request))
        monkeypatch.setattr(Fetcher, "address", lambda _, url: self.address(url))

    async def address(self, url):
        await asyncio.sleep(self.random.choice([0, 0, 0.003]))
        return self.sites[urls.origin(url)].address

    async def exchange(self, request):
        site, path = self.sites[urls.origin(request.url)], urls.split(request.url)[2]
        self.open[site.address] += 1
        try:
            self.check(site, path, request.url)
            if request.on_send:
                request.on_send()
            if self.asked.total() == self.signal_after:
                self.signal_after = None
                os.kill(os.getpid(), signal.SIGINT)
                await asyncio.Event().wait()
            await asyncio.sleep(site.latency * self.random.random())
            return self.answer(site, path, request)
        finally:
            self.open[site.address] -= 1

    def check(self, site, path, url):
        self.asked[url] += 1
        if self.open[site.address] > site.connections:
            self.faults.append(f"too many connections to the address of {url}")
        if self.open.total() > self.most_connections:
            self.faults.append(f"too many connections in all at {url}")
        if path != "/robots.txt":
            if monotonic() - site.last_start < site.delay:
                self.faults.append(f"{url} came too soon")
            site.last_start = monotonic()

    def answer(self, site, path, request):
        if not self.is_healthy and self.random.random() < site.trouble:
            return self.random.choice(
                [
                    Failed("connect", "refused", server_down=True),
                    Failed("cut_off"),
                    Answer(500),
                    Answer(429, retry_after=0.05),
                ]
            )
        if not (path == "/" or path[1:].isdigit()):
            return Answer(404)
        if request.etag:
            return Answer(304)
        return Answer(200, site.body(path), "text/html", etag='"1"')


@pytest.fixture
def library(tmp_path, monkeypatch):
    # A hang is then an error within a minute.
    monkeypatch.setattr(watchdog, "PATIENCE", 45)
    with Crawler(dir=tmp_path, config=os.devnull) as library:
        yield library


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEBBASE_PROOF_SEEDS", 6))))
def test_every_run_ends_and_keeps_its_limits(library, monkeypatch, seed):
    web = Web(seed, monkeypatch)
    draw = random.Random(seed)
    for origin, site in web.sites.items():
        own = {"robot_delay": site.delay, "connections": site.connections}
        library.add(origin, depth=-1, timeout=0.1, **own)

    def run(**how):
        web.asked.clear()
        web.most_connections = draw.choice([1, 2, 5, 100])
        return library.update(
            noheuristics=True, no_hook=True, max_connections=web.most_connections, **how
        )

    for ending in draw.choices(["itself", "signal", "budget", "max_time"], k=4):
        if ending == "signal":
            # Each site is asked at least once, so the signal comes before the run's end.
            web.signal_after = draw.randint(1, len(web.sites))
            with pytest.raises(KeyboardInterrupt):
                run()
        elif ending == "budget":
            budget = draw.randint(1, 20)
            assert run(budget=budget).requests <= budget
        else:
            run(**({"max_time": draw.uniform(0.05, 0.5)} if ending == "max_time" else {}))
        assert web.open.total() == 0
    web.is_healthy = True
    run()
    assert len(list(library.documents())) == sum(site.pages for site in web.sites.values())
    assert set(web.asked.values()) == {1}
    assert web.faults == []


def test_a_run_that_stands_still_ends_itself(library, monkeypatch):
    async def never(*_):
        await asyncio.Event().wait()

    web = Web(0, monkeypatch)
    web.is_healthy, web.most_connections = True, 100
    library.add("http://site0.test", robot_delay=0)
    with monkeypatch.context() as stuck:
        stuck.setattr(watchdog, "PATIENCE", 0.5)
        stuck.setattr(Fetcher, "address", never)
        with pytest.raises(WebbaseError, match="no progress"):
            library.update()
    assert library.update().loaded == 1
