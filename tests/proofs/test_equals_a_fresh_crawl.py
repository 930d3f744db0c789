"""Whatever happened before, a healthy pass over everything ends where a fresh crawl would.

`WEBBASE_PROOF_STORIES=200` tells more stories, and `WEBBASE_PROOF_SEED` other ones.
"""

import os
import re
import tempfile
import uuid
from datetime import timedelta
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from crawler import Crawler
from crawler.policy.timing import due_dates
from crawler.policy.traps import pattern_cutoff
from tests.support.mariadb import connect
from tests.support.servers import Reply, Site, page, redirect

PATHS = ["/a", "/b", "/c", "/d/e", "/d/f", "/gg", "/hh"]
paths = st.sampled_from(PATHS)
any_path = st.sampled_from(["/", *PATHS])
words = st.sampled_from(["one", "two", "three", "four"])
heads = st.sampled_from(
    [
        *[""] * 4,
        '<meta name="robots" content="noindex">',
        '<meta name="robots" content="nofollow">',
        '<link rel="canonical" href="/a">',
        '<link rel="canonical" href="/gg">',
    ]
)
options = st.one_of(
    st.tuples(st.just("depth"), st.sampled_from([-1, -1, 0, 2, 4, 6])),
    st.tuples(st.just("level"), st.sampled_from([2, 3, 99])),
    st.tuples(st.just("disallow"), st.sampled_from(["", "/d/", "/a /gg"])),
    st.tuples(st.just("filter"), st.sampled_from(["/./", "!/b$/"])),
    st.tuples(st.just("ignore_css"), st.sampled_from(["a", "table"])),
    st.tuples(st.just("tag"), st.sampled_from(["law", "news"])),
)


def contents(crawler):
    documents = crawler.documents()
    return {each.url: (each.title, each.text, each.aside, each.tags) for each in documents}


class Story(RuleBasedStateMachine):
    socket = index = None

    def __init__(self):
        super().__init__()
        self.truth = {path: page(path, *PATHS[n + 1 : n + 3]) for n, path in enumerate(PATHS)}
        self.truth["/"] = page("home", "/a", "/b")
        self.down = set()
        self.site = Site({}, "127.0.0.1")
        self.folder, self.base = tempfile.TemporaryDirectory(), f"t{uuid.uuid4().hex}"
        mysql = {"socket": self.socket, "user": "root", "base": self.base} if self.socket else {}
        self.crawler = Crawler(dir=f"{self.folder.name}/old", **mysql)
        self.crawler.create(index=self.index)
        self.options = {"depth": -1, "robot_delay": 0}
        self.crawler.add(self.site.url(), **self.options)
        self.a_pass(forced=False, budget=None, no_hook=False)

    def served(self):
        return dict(self.truth)

    @rule(path=any_path, text=words, links=st.lists(any_path, max_size=3), head=heads)
    def write(self, path, text, links, head):
        self.truth[path] = page(text, *links, head=head)

    @rule(path=paths)
    def delete(self, path):
        self.truth.pop(path, None)

    @rule(path=paths, to=paths)
    def move(self, path, to):
        self.truth[path] = redirect(to, 301)

    @rule(
        banned=st.sampled_from(["/nothing", "/a", "/d/", "/"]), listed=st.lists(paths, max_size=2)
    )
    def robots_and_sitemap(self, banned, listed):
        rules = f"User-agent: *\nDisallow: {banned}\nSitemap: {self.site.url('/map')}\n"
        self.truth["/robots.txt"] = Reply(rules, type="text/plain")
        entries = "".join(f"<url><loc>{self.site.url(path)}</loc></url>" for path in listed)
        self.truth["/map"] = Reply(f"<urlset>{entries}</urlset>", type="text/xml")

    @rule(down=st.sets(st.sampled_from(["/", "/robots.txt", "/map", *PATHS]), max_size=3))
    def outage(self, down):
        self.down = down

    @rule(option=options)
    def change_an_option(self, option):
        self.options |= dict([option])
        self.crawler.add(self.site.url(), **self.options)

    @rule(forced=st.booleans(), budget=st.sampled_from([None, None, 2]), no_hook=st.booleans())
    def a_pass(self, forced, budget, no_hook):
        self.site.pages = self.served() | dict.fromkeys(self.down, Reply("busy", 503))
        self.site.log.clear()
        self.crawler.update(noheuristics=forced, budget=budget, no_hook=no_hook)
        asked = self.site.asked()
        assert len(asked) == len(set(asked))

    @rule()
    def compare(self):
        self.site.pages, self.down = self.served(), set()
        # As if a day had passed since the last page was deleted.
        with mock.patch.object(due_dates, "LINKS_STAND", timedelta(0)):
            self.crawler.update(noheuristics=True, max_removal=100)
        with Crawler(dir=tempfile.mkdtemp(dir=self.folder.name)) as fresh:
            fresh.create(index="none")
            fresh.add(self.site.url(), **self.options)
            fresh.update()
            expected = contents(fresh)
        assert contents(self.crawler) == expected
        assert {hit.url for hit in self.crawler.search("leaf", 99).hits} == set(expected)
        assert not any(self.crawler.rehook(dry_run=True).values())

    def teardown(self):
        try:
            self.compare()
        finally:
            self.crawler.close()
            self.site.stop()
            self.folder.cleanup()
            if self.socket:
                with connect(self.socket) as connection:
                    connection.cursor().execute(f"DROP DATABASE {self.base}")


class StoryWithALayout(Story):
    """Its pages share a title and a template, whose parts come, change and go."""

    MENU = ("/m1", "/m2", "/m3", "/m4")
    news, banner, exceptions = "one", "", frozenset()

    def served(self):
        pages = self.truth | {path: page(path) for path in self.MENU}
        return {path: self.dressed(path, body) for path, body in pages.items()}

    def dressed(self, path, body):
        if not isinstance(body, str):
            return body
        news = f"of {path}" if path in self.exceptions else self.news
        menu = "".join(f'<a href="{each}">more</a> ' for each in self.MENU)
        box = f"<div class=box>News {news}</div><footer>{menu}</footer>"
        headed = re.sub(r"<p>leaf (\S+)</p>", rf"{self.banner}<h1>About \1</h1>\g<0>", body)
        return headed.replace("</body>", f"{box}</body>")

    @rule(
        news=words,
        banner=st.sampled_from(["", "<div class=banner>Closed</div>"]),
        exceptions=st.sets(any_path, max_size=3),
        budget=st.sampled_from([None, 5]),
    )
    def change_the_template(self, news, banner, exceptions, budget):
        self.news, self.banner, self.exceptions = news, banner, exceptions
        self.a_pass(forced=True, budget=budget, no_hook=False)


class StoryWithACalendar(Story):
    """Its home page links to a calendar, whose end moves with its events."""

    events = frozenset()

    def served(self):
        months = {
            f"/month/{n}": page(f"event{n}" if n in self.events else f"{n}", f"/month/{n + 1}")
            for n in range(30)
        }
        return self.truth | months | {"/": self.truth["/"] + '<a href="/month/0">go</a>'}

    @rule(events=st.sets(st.integers(0, 8), max_size=3), budget=st.sampled_from([None, 5]))
    def change_the_events(self, events, budget):
        self.events = events
        self.a_pass(forced=True, budget=budget, no_hook=False)


@pytest.mark.parametrize(
    ("kind", "stories"), [(Story, 4), (StoryWithALayout, 2), (StoryWithACalendar, 2)]
)
def test_a_healthy_pass_equals_a_fresh_crawl(
    kind, stories, mysql_socket, request, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(pattern_cutoff, "PATIENCE", 3)
    bound = {"socket": mysql_socket, "index": request.config.getoption("--index")}
    story = seed(int(os.environ.get("WEBBASE_PROOF_SEED", 1)))(type("Story", (kind,), bound))
    how = settings(
        max_examples=int(os.environ.get("WEBBASE_PROOF_STORIES", stories)),
        stateful_step_count=16,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(story, settings=how)
