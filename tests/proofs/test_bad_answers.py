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

from crawler import admin
from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Answer, Failed, Refused
from crawler.gateway.pace import Pace
from crawler.workers.pool import Workers
from tests.support.documents import pdf
from tests.support.servers import article, page
from webbase import records, urls
from webbase.pages import history

SEEDS = range(int(os.environ.get("WEBBASE_PROOF_SEEDS", 24)))
PER_BASE = 50
"""Stories share a base in turn, since opening one costs more than a small story."""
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

    def __init__(self, draw):
        self.draw, self.pages = draw, {}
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
            del self.pages[self.draw.choice(leaves)]

    def break_down(self):
        draw, paths = self.draw, list(self.pages)
        self.fault = draw.choice([*FAULTS, "notice", "redirect"])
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
        if path == "/maintenance":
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


class Story:
    """One site, crawled again and again."""

    def __init__(self, library, site, origin):
        self.library, self.site, self.origin = library, site, origin
        library.add(origin, robot_delay=0, depth=-1, nositemaps=True)

    def run(self, hours, everything=True):
        Clock.ahead += timedelta(hours=hours)
        summary = self.library.update(noheuristics=everything, no_hook=True)
        assert "crash" not in {cause.kind for cause in summary.causes}, summary.problems
        return summary

    def index(self):
        own = (each for each in self.library.documents() if each.url.startswith(self.origin))
        return {urls.split(each.url)[2]: (each.title, each.text) for each in own}

    def check_nothing_is_lost(self):
        index, pages = self.index(), self.site.pages
        assert index.keys() == pages.keys()
        for path, (_, text) in index.items():
            assert any(words in text for words in pages[path].versions), (path, self.site.fault)

    def check_up_to_date(self):
        self.check_nothing_is_lost()
        for path, (_, text) in self.index().items():
            assert self.site.pages[path].words in text

    def check_no_change_is_made_up(self, deleted):
        db, pages = self.library._workspace.base.db, self.site.pages
        events = db.read(history.recent, datetime(2000, 1, 1), None)
        own = (each for each in events if each["url"].startswith(self.origin))
        counts = Counter((each["kind"], urls.split(each["url"])[2]) for each in own)
        for (kind, path), count in counts.items():
            if kind in ("changed", "added", "removed", "moved") and path not in deleted:
                assert count <= {"changed": pages[path].edits, "added": 1}.get(kind, 0), (
                    kind,
                    path,
                )


@pytest.fixture
def library(crawler, monkeypatch):
    async def address(*_):
        return "192.0.2.1"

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


@pytest.mark.parametrize("first", SEEDS[::PER_BASE])
def test_faults_of_under_a_day_take_nothing_away(library, monkeypatch, first):
    for seed in SEEDS[first : first + PER_BASE]:
        print(f"seed {seed}")
        live_through(library, monkeypatch, seed)


def live_through(library, monkeypatch, seed):
    draw = random.Random(seed)
    site = Site(draw)
    monkeypatch.setattr(Fetcher, "_exchange", lambda _, request: site.exchange(request))
    story = Story(library, site, f"http://town{seed}.test/")
    story.run(0)
    existed = set(site.pages)
    for pause in (draw.choice([2, 30, 400]), 24):
        site.edit()
        site.break_down()
        # Pages in doubt are due again of their own accord.
        story.run(draw.choice([1, 200]), everything=site.fault == "notice" or draw.random() < 0.7)
        story.check_nothing_is_lost()
        if draw.random() < 0.5:
            story.run(draw.uniform(1, 23.9), everything=site.fault == "notice")
            story.check_nothing_is_lost()
        site.recover()
        draw.choice([site.add, site.delete, site.edit])()
        existed |= site.pages.keys()
        summary = story.run(pause)
        assert not summary.needs_a_look, summary.problems
        story.check_up_to_date()
    story.check_no_change_is_made_up(deleted=existed - site.pages.keys())
    fresh = Story(library, site, f"http://fresh{seed}.test/")
    fresh.run(0, everything=False)
    assert story.index() == fresh.index()
    admin.remove(library._workspace.session(), [story.origin, fresh.origin], False)
