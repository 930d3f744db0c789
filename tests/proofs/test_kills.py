"""SIGKILL at random moments loses, doubles and outdates nothing, and loses no message.

`WEBBASE_PROOF_KILLS=200` kills more often, and `WEBBASE_PROOF_SEED` at other moments.
"""

import contextlib
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from indexer_hooks.meaning.store import Store
from tests.support.apps import app, data
from tests.support.browser import eventually
from tests.support.inboxes import received, receiver
from tests.support.model import model  # noqa: F401
from tests.support.servers import Reply, page

SEED = int(os.environ.get("WEBBASE_PROOF_SEED", 1))
PAGES = 60
JOBS = ("crawl", "refresh", "rehook", "rebuild", "render")


class Edition:
    """A site in which each page says which edition of it this is."""

    def __init__(self, serve, dice):
        self.site, self.dice, self.editions = serve({}), dice, dict.fromkeys(range(PAGES), 0)
        self.next = PAGES
        self.publish()

    def publish(self):
        pages = {f"/p{n}": page(f"page{n} edition{n}x{e}") for n, e in self.editions.items()}
        pages["/"] = page("home", *pages)
        self.site.pages = {path: Reply(body, pause=0.01) for path, body in pages.items()}

    def edit(self):
        for n in self.dice.sample(sorted(self.editions), 30):
            self.editions[n] += 1
        for n in self.dice.sample(sorted(self.editions), 3):
            del self.editions[n]
            self.editions[self.next], self.next = 0, self.next + 1
        self.publish()

    def faults(self, library, others):
        """`others` are the URLs of other sites that belong in the index."""
        expected = self.site.urls(*self.site.pages) | others
        found = [hit.url for hit in library.search("leaf", 1000).hits]
        words = [f"edition{n}x{e}" for n, e in self.editions.items()]
        halves = words[:30], words[30:]
        current = sum(library.search(" OR ".join(half), 0).total for half in halves)
        return Counter(
            lost=len(expected - set(found)),
            doubled=len(found) - len(set(found)),
            stale=len(set(found) - expected) + len(self.editions) - current,
        ) + Counter(library.rehook(dry_run=True))


class App:
    """A site that scripts build. Each edit gives two of its pages a new word."""

    def __init__(self, serve):
        self.site, self.edition, self.untold = serve(app()), 0, []
        self.urls, self.words = self.site.urls("/", "/a", "/b"), ["alpha", "beta"]

    def edit(self):
        self.edition += 1
        self.words = self.untold = [f"alpha{self.edition}", f"beta{self.edition}"]
        self.site["/data/a"], self.site["/data/b"] = map(data, self.words)

    def faults(self, library, messages):
        untold, self.untold = self.untold, []
        return Counter(
            stale=sum(library.search(word, 0).total != 1 for word in self.words),
            untold=sum(word not in messages for word in untold),
        )


def assert_none_is_left(home):
    """Of the processes that had this home folder, a browser's among them."""
    left = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"HOME={home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                left.append((process / "cmdline").read_bytes())
    assert left == []


class Killer:
    """Kills each of some jobs equally often, at random moments."""

    def __init__(self, crawler, jobs):
        self._crawler, self._dice = crawler, random.Random(SEED)
        self.kills, self._longest = Counter(), dict.fromkeys(jobs, 1.5)

    def jobs(self):
        while self.kills.total() < int(os.environ.get("WEBBASE_PROOF_KILLS", len(self._longest))):
            yield min(self._longest, key=self.kills.__getitem__)

    def run(self, job, words):
        process, began = self._crawler.start(*words), time.monotonic()
        try:
            process.wait(self._dice.uniform(0.3, 1) * self._longest[job])
            self._longest[job] = time.monotonic() - began
            assert process.returncode == 0, process.stderr.read()
        except subprocess.TimeoutExpired:
            process.kill()
            self.kills[job] += 1
            self._longest[job] = min(1.1 * self._longest[job], 6)
        process.communicate()
        eventually(lambda: assert_none_is_left(self._crawler.shell.home))


def test_kills_leave_nothing_lost_doubled_or_stale(crawler, serve):
    dice = random.Random(SEED)
    site, built, (inbox, address) = Edition(serve, dice), App(serve), receiver(serve)
    crawler.configure(f'[[notify]]\nurl = "json://{address}"')
    crawler.crawl(built.site.url(), "-render", "auto")
    register = ["-robot_delay", 0, "-depth", -1, "-max_removal", 100, site.site.url()]
    crawler.shell.env["ECILA_NO_CRAWL"] = "1"
    crawler.run(*register)
    both = site.site.url(), built.site.url()

    def prepare(job):
        """The command to kill, and what an operator or cron would run after it."""
        if job == "crawl":
            crawler.run("-remove", site.site.url())
            return register, register
        if job == "refresh":
            site.edit()
            # Both passes are ended, or the next job would resume one and overlook its own edit.
            return ["-update", "-noheuristics"], ["-noheuristics", *both]
        if job == "render":
            built.edit()
            return ["-noheuristics", built.site.url()], ["-noheuristics", built.site.url()]
        if job == "rehook":
            shutil.rmtree(crawler.dir / "index")
            return ["-rehook"], ["-rehook"]
        return ["-rebuild"], ["-rebuild_resume"]

    killer, faulty = Killer(crawler, JOBS), []
    for job in killer.jobs():
        victim, successor = prepare(job)
        killer.run(job, victim)
        crawler.run(*successor)
        messages = " ".join(received(inbox))
        with crawler.library() as library:
            if faults := site.faults(library, built.urls) + built.faults(library, messages):
                faulty.append((job, faults))
    print(f"{dict(killer.kills)} kills, of which {len(faulty)} left a fault")
    assert faulty == []


def test_a_page_whose_answer_a_killed_run_had_not_judged_is_still_due(crawler, serve):
    site = serve({"/": page("home", "/a", "/slow"), "/a": page("alpha"), "/slow": page("slow")})
    crawler.crawl(site.url())
    # A second look, which a sitemap's date asks for, is over once the page has been requested.
    crawler.sql("UPDATE fetches SET recheck_at = (SELECT crawled_at FROM start)")
    crawler.sql("UPDATE fetches SET due_at = recheck_at")
    checked = crawler.row(site.url("/a"))["checked_at"]
    site.pages |= {"/a": "", "/slow": Reply(page("slow"), pause=20)}

    def assert_answered():
        assert crawler.row(site.url("/a"))["checked_at"] != checked

    process = crawler.start("-update")
    eventually(assert_answered)
    process.kill()
    process.communicate()
    site["/slow"] = page("slow")
    crawler.update()
    assert crawler.row(site.url("/a"))["held"]


class Blog:
    """A site with a layout to learn. Each edit alters that layout's words, and blanks a page."""

    def __init__(self, serve):
        self.site, self._dice, self._round = serve({}), random.Random(SEED), 0
        self.words = {f"/{topic}": f"about{topic}" for topic in "abcdefghijklmnop"}
        self.blank, self.edited = [], []
        self.publish()

    def publish(self):
        links = "".join(f"<a href={path}>go</a> " for path in self.words)
        self.site.pages = {
            path: f"<title>Blog {path}</title><div><h2>Notes</h2><p>Read all of it: {words}</div>"
            f"<div><h2>News</h2><ul><li>Fair {'x' * self._round}y</ul></div><footer>Wharf</footer>"
            for path, words in (self.words | {"/": links}).items()
        } | dict.fromkeys(self.blank, "")

    def edit(self):
        self._round += 1
        blank, *self.edited = self._dice.sample(sorted(self.words), 4)
        self.blank = [blank]
        self.words |= {path: f"{self.words[path]} more{self._round}" for path in self.edited}
        self.publish()

    def mend(self):
        self.blank, self.edited = [], []
        self.publish()


def test_kills_undo_no_doubt_layout_or_vector(crawler, serve, model):  # noqa: F811
    blog, killer = Blog(serve), Killer(crawler, ("refresh", "-forever", "first crawl"))
    register = ["-robot_delay", 0, "-depth", -1, blog.site.url()]
    updates = {"refresh": ["-update", "-noheuristics"], "-forever": ["-update", "-forever"]}
    crawler.run("-create", "-meaning", model)
    crawler.run(*register)
    for job in killer.jobs():
        if job == "first crawl":
            blog.mend()
            crawler.run("-remove", blog.site.url())
        else:
            blog.edit()
            crawler.sql("UPDATE fetches SET due_at = first_seen_at")
        crawler.sql("DELETE FROM events")
        killer.run(job, updates.get(job, register))
        crawler.run(*(register if job == "first crawl" else ["-update"]))

        with crawler.library() as library:
            texts = {each.url: each.text for each in library.documents()}
            assert not any(library.rehook(dry_run=True).values()), job
        del texts[blog.site.url()]
        wanted = {blog.site.url(path): words for path, words in blog.words.items()}
        assert texts == {url: f"Notes\nRead all of it: {words}" for url, words in wanted.items()}
        changed = crawler.sql("SELECT url FROM changes WHERE kind = 'changed'")
        assert sorted(row["url"] for row in changed) == sorted(blog.site.urls(*blog.edited)), job
        held = crawler.sql("SELECT url FROM pages WHERE held")
        assert {row["url"] for row in held} == blog.site.urls(*blog.blank), job
        (passages,) = crawler.dir.glob("index/*/passages")
        assert not Store(passages.parent).pending(), job
