"""A site goes through real edits and through faults of under a day, and the index stays true.

The loop, the readers, the policy and the database are real. The network and the clock are the
story's, and bodies are read in this process. WEBBASE_PROOF_SEEDS says how many stories there are.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, Refused
from crawler.gateway.pace import Pace
from crawler.workers.pool import Workers
from tests.support.documents import pdf
from tests.support.servers import article, page
from webbase import records, urls
from webbase.db.transaction import Tx

SEEDS = range(int(os.environ.get("WEBBASE_PROOF_SEEDS", 20)))
TOGETHER = 20
"""So many sites share a base and its runs, since a run costs more than a small site does."""
RULES = b"User-agent: *\nDisallow: /secret\n"
UNAVAILABLE = "This content is temporarily unavailable. Try again later."


def html(markup):
    return Answer(200, markup.encode(), "text/html")


def cut_off(good, draw):
    """With no length given, so that only the body shows it."""
    return Answer(200, good.body[: draw.randrange(len(good.body) - 40)], good.content_type)


FAULTS = {
    "no connection": lambda good, draw: Failed("connect", "refused"),
    "server error": lambda good, draw: Answer(500),
    "blank": lambda good, draw: html(""),
    "php error": lambda good, draw: html("<br><b>Fatal error</b>: Uncaught PDOException in db.php"),
    "bot check": lambda good, draw: html(
        page(f"We are checking that you are human. Ray {draw.getrandbits(40)}", title="One moment")
    ),
    "firewall": lambda good, draw: Answer(draw.choice([400, 405, 406, 418, 451])),
    "redirect to nowhere": lambda good, draw: Answer(302),
    "cut off": cut_off,
    "too large": lambda good, draw: Refused("size", 200, good.content_type),
}
"""What may hit any share of the pages. A notice and a redirect need company, and come on top."""


@dataclass
class Page:
    title: str
    words: str
    links: list = field(default_factory=list)
    versions: set = field(default_factory=set)
    edits: int = 0

    def __post_init__(self):
        self.versions.add(self.words)


class Site:
    """Answers in the network's place, alike under any host name."""

    def __init__(self, seed):
        self.seed, self.pages = seed, {}
        self.draw = draw = random.Random(seed)
        self.deleted = set()
        self.fault, self.hit, self.hits_unknown, self.robots = None, set(), False, None
        self.pages["/"] = Page(self.words(2), self.words(12), ["/secret"])
        # Most sites are small, since the floors of rules lie there.
        for _ in range(round(2 * 100 ** (draw.random() ** 3)) - 1):
            self.add()

    def words(self, count):
        return " ".join("".join(self.draw.choices("bdgklmnrsaeiou", k=7)) for _ in range(count))

    def html_paths(self):
        return [path for path in self.pages if not path.endswith(".pdf")]

    def add(self):
        path = f"/{self.words(1)}{self.draw.choice([''] * 7 + ['.pdf'])}"
        self.pages[self.draw.choice(self.html_paths())].links.append(path)
        self.pages[path] = Page(self.words(2), self.words(self.draw.randint(3, 9)))

    def edit(self):
        for edited in self.draw.sample(list(self.pages.values()), min(len(self.pages), 3)):
            how = self.draw.choice(["not", "a word", "all words", "the title too"])
            if how == "not":
                continue
            kept = edited.words.split()[1:] if how == "a word" else self.words(5).split()
            edited.words = " ".join([self.words(1), *kept])
            edited.title = self.words(2) if how == "the title too" else edited.title
            edited.versions.add(edited.words)
            edited.edits += 1

    def delete(self):
        """Its link stays, so that no other page changes."""
        if leaves := [path for path, each in self.pages.items() if not each.links]:
            self.deleted.add(path := self.draw.choice(leaves))
            del self.pages[path]

    def break_down(self, is_seen_whole):
        """A notice in the site's layout shows only to a run that asks for three of its pages."""
        draw, paths = self.draw, list(self.pages)
        self.fault = draw.choice([*FAULTS, "redirect", *["notice"] * is_seen_whole])
        self.hit = set(
            draw.sample(paths, draw.choice([1, draw.randint(1, len(paths)), len(paths)]))
        )
        if self.fault == "redirect":
            self.hit = {"/", *draw.sample(paths, draw.randint(len(paths) // 2 + 1, len(paths)))}
        elif self.fault == "notice":
            paths = self.html_paths()
            self.hit = set(draw.sample(paths, draw.randint(3, len(paths))) if paths[2:] else ())
        self.hits_unknown = self.fault in ("bot check", "firewall", "blank") and draw.random() < 0.5
        self.robots = draw.choice([None, None, Answer(403), html(page("Checking your browser"))])

    def recover(self):
        self.fault, self.hit, self.hits_unknown, self.robots = None, set(), False, None

    def good_answer(self, path):
        if (found := self.pages.get(path)) is None:
            return Answer(404)
        if path.endswith(".pdf"):
            return Answer(200, pdf(found.words), "application/pdf")
        links = "".join(f'<a href="{link}"></a>' for link in found.links)
        return html(article(found.title, found.words + links))

    async def exchange(self, request):
        path = urls.split(request.url)[2]
        assert path != "/secret", "robots.txt was lifted"
        if path == "/robots.txt":
            return self.robots or Answer(200, RULES, "text/plain")
        if path.startswith("/maintenance"):
            return html(page("Back shortly", title="Maintenance"))
        if path not in self.hit and not (self.hits_unknown and "webbase-probe" in path):
            return self.good_answer(path)
        if self.fault == "redirect":
            return Answer(302, location=f"{urls.origin(request.url)}/maintenance?from={path}")
        if self.fault == "notice":
            return html(article(self.pages[path].title, UNAVAILABLE))
        return FAULTS[self.fault](self.good_answer(path), random.Random(path))


class Clock(datetime):
    ahead = timedelta()

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + cls.ahead


class Crawl:
    """The sites under one set of host names, crawled again and again."""

    def __init__(self, library, sites, name):
        self.library, self.db = library, library._workspace.base.db
        self.sites = {f"http://{name}.{site.seed}.test": site for site in sites}
        for origin in self.sites:
            library.add(origin, robot_delay=0, depth=-1, nositemaps=True)

    def run(self, hours, everything):
        Clock.ahead += timedelta(hours=hours)
        summary = self.library.update(noheuristics=everything, no_hook=True)
        assert "crash" not in {cause.kind for cause in summary.causes}, summary.problems
        return summary

    def index(self):
        """By site and path, the title and the text."""
        found = {site: {} for site in self.sites.values()}
        for each in self.library.documents():
            if site := self.sites.get(urls.origin(each.url)):
                found[site][urls.split(each.url)[2]] = each.title, each.text
        return found

    def check_nothing_is_lost(self, is_current=False):
        for site, index in self.index().items():
            assert index.keys() == site.pages.keys(), (site.seed, site.fault)
            for path, (_, text) in index.items():
                good = [site.pages[path].words] if is_current else site.pages[path].versions
                assert any(words in text for words in good), (site.seed, site.fault, path, text)

    def check_no_change_is_made_up(self):
        events = self.db.read(Tx.rows, sa.text("SELECT kind, url FROM changes"))
        for (kind, url), count in Counter(map(tuple, events)).items():
            site, path = self.sites[urls.origin(url)], urls.split(url)[2]
            if kind not in ("held", "returned") and path not in site.deleted:
                made = {"changed": site.pages[path].edits, "added": 1}
                assert count <= made.get(kind, 0), (kind, url)


@pytest.fixture
def library(crawler, monkeypatch):
    async def address(_, url):
        return f"192.0.2.{int(url.split('.')[1]) % TOGETHER}"

    async def perform(_, task):
        return task.perform(library._workspace.base.cache, 0)

    monkeypatch.setattr(Clock, "ahead", timedelta())
    monkeypatch.setattr(records, "datetime", Clock)
    monkeypatch.setattr(Fetcher, "address", address)
    monkeypatch.setattr(Pace, "wait", lambda *_: 0)
    monkeypatch.setattr(Workers, "perform", perform)
    monkeypatch.setattr(Workers, "warm", lambda _: None)
    with crawler.library() as library:
        library.create(index="none")
        yield library


@pytest.mark.parametrize("first", SEEDS[::TOGETHER])
def test_faults_of_under_a_day_take_nothing_away(library, monkeypatch, first):
    def exchange(_, request):
        return sites[int(request.url.split(".")[1])].exchange(request)

    sites = {seed: Site(seed) for seed in SEEDS[first : first + TOGETHER]}
    monkeypatch.setattr(Fetcher, "_exchange", exchange)
    draw, crawl = random.Random(first), Crawl(library, sites.values(), "town")
    crawl.run(0, everything=False)
    for pause in (draw.choice([2, 30, 400]), 24):
        everything = draw.random() < 0.7
        for site in sites.values():
            site.edit()
            site.break_down(is_seen_whole=everything)
        crawl.run(draw.choice([1, 200]), everything)
        crawl.check_nothing_is_lost()
        # Pages in doubt are due again of their own accord.
        crawl.run(draw.uniform(1, 23.5), everything=False)
        crawl.check_nothing_is_lost()
        for site in sites.values():
            site.recover()
            site.draw.choice([site.add, site.delete, site.edit])()
        summary = crawl.run(pause, everything=True)
        assert not summary.needs_a_look, summary.problems
        crawl.check_nothing_is_lost(is_current=True)
    crawl.check_no_change_is_made_up()
    fresh = Crawl(library, sites.values(), "fresh")
    fresh.run(0, everything=False)
    assert crawl.index() == fresh.index()
