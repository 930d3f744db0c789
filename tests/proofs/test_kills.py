"""SIGKILL at random moments loses, doubles and outdates nothing.

`WEBBASE_PROOF_KILLS=200` kills more often, and `WEBBASE_PROOF_SEED` at other moments.
"""

import os
import random
import shutil
import subprocess
import time
from collections import Counter

from tests.support.servers import Reply, page

PAGES = 60
JOBS = ("crawl", "refresh", "rehook", "rebuild")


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

    def faults(self, library):
        expected = self.site.urls(*self.site.pages)
        found = [hit.url for hit in library.search("leaf", 1000).hits]
        words = " OR ".join(f"edition{n}x{e}" for n, e in list(self.editions.items())[:30])
        others = " OR ".join(f"edition{n}x{e}" for n, e in list(self.editions.items())[30:])
        current = library.search(words, 0).total + library.search(others, 0).total
        return Counter(
            lost=len(expected - set(found)),
            doubled=len(found) - len(set(found)),
            stale=len(set(found) - expected) + len(self.editions) - current,
        ) + Counter(library.rehook(dry_run=True))


def test_kills_leave_nothing_lost_doubled_or_stale(crawler, serve):
    dice = random.Random(int(os.environ.get("WEBBASE_PROOF_SEED", 1)))
    wanted = int(os.environ.get("WEBBASE_PROOF_KILLS", 4))
    site = Edition(serve, dice)
    register = ["-robot_delay", 0, "-depth", -1, "-max_removal", 100, site.site.url()]
    crawler.shell.env["ECILA_NO_CRAWL"] = "1"
    crawler.run(*register)

    def prepare(job):
        """The command to kill, and what an operator or cron would run after it."""
        if job == "crawl":
            crawler.run("-remove", site.site.url())
            return register, register
        if job == "refresh":
            site.edit()
            return ["-update", "-noheuristics"], ["-noheuristics", *register]
        if job == "rehook":
            shutil.rmtree(crawler.dir / "index")
            return ["-rehook"], ["-rehook"]
        return ["-rebuild"], ["-rebuild_resume"]

    kills, faulty, longest = Counter(), [], dict.fromkeys(JOBS, 1.5)
    while kills.total() < wanted:
        job = min(JOBS, key=kills.__getitem__)
        victim, successor = prepare(job)
        process, began = crawler.start(*victim), time.monotonic()
        try:
            process.wait(dice.uniform(0.3, 1) * longest[job])
            longest[job] = time.monotonic() - began
            assert process.returncode == 0, process.stderr.read()
        except subprocess.TimeoutExpired:
            process.kill()
            kills[job] += 1
            longest[job] *= 1.1
        process.communicate()
        crawler.run(*successor)
        with crawler.library() as library:
            if faults := site.faults(library):
                faulty.append((job, faults))
    print(f"{dict(kills)} kills, of which {len(faulty)} left a fault")
    assert faulty == []
