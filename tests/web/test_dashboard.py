"""The dashboard as an operator uses it: to find out what changed, what fails, and what to do."""

import shlex
from xml.etree import ElementTree

from tests.support.browser import Web, eventually
from tests.support.servers import Reply, hub, page, town

ATOM = "{http://www.w3.org/2005/Atom}"


def test_changes_are_whole_told_once_and_linked_even_after_a_move(crawler, serve):
    long = " ".join(f"w{n}" for n in range(2000))
    site = serve({f"/p{n}": page(f"word{n}</p><p>Call 555 0100") for n in range(30)})
    site["/long"] = page(f"{long} ten {long} May {long}")
    site["/"] = page("home", *site.pages)
    crawler.crawl(site.url())
    site.pages = {path: text.replace("0100", "0199") for path, text in site.pages.items()}
    site["/long"] = page(f"{long} two {long} June {long}")
    crawler.refresh()
    web = Web(crawler)

    listed = web.get("/dashboard/changes", kind="changed")
    assert listed.texts("summary") == ["changed The same edit on 30 pages"]
    assert sorted(listed.texts("ins mark")) == ["0199", "June", "two"]
    whole = web.get("/dashboard/diff", url=site.url("/long"))
    assert whole.texts("ins") == [f"leaf {long} two {long} June {long}"]

    feed = web.get("/changes.atom", kind="changed").text
    related = ElementTree.fromstring(feed).findall(f".//{ATOM}link[@rel='related']")
    assert len(related) == 31 and feed.count("+ Call 555 0199") == 1
    (link,) = (each.get("href") for each in related if "long" in each.get("href"))
    site["/moved"] = site.pages["/long"]
    site["/long"] = Reply("", 301, headers={"Location": "/moved"})
    crawler.refresh()
    assert web.get(link.removeprefix(".")).texts("ins mark") == ["two", "June"]


def test_held_and_failing_pages_say_why_and_the_command_reaches_this_base(crawler, serve):
    site = serve(hub(12))
    site["/list"], site["/slow"] = site.pages["/"], page("slow")
    site["/"] = page("start", "/list", "/slow")
    crawler.crawl(site.url())
    site.pages |= {path: Reply("no", 403) for path in site.pages if path != "/"}
    site["/slow"] = Reply("later", 500)
    crawler.refresh(code=3)
    web = Web(crawler)

    held = web.get("/dashboard/held")
    assert "orphan" not in held.text and held.texts(".badge") == ["denied"] * 13
    assert all(line.startswith("it answered 403") for line in held.texts(".rows .small"))
    failing = web.get("/dashboard/failing", home=1)
    assert f"timeout {site.url('/slow')}" in failing.texts(".rows p")
    assert f"denied {site.url('/list')}" in failing.texts(".rows p")
    (reason,) = held.texts(".notice")
    assert reason.startswith(f"{site.url()}: 13 of 15 pages")
    runs = web.get("/dashboard/runs")
    assert "Denied" in runs.texts("thead th")
    assert runs.texts(".sites") == [site.url().split("/")[2]] * 2
    assert f"removals are held for {reason}" in runs.texts(".cause")

    (command,) = held.texts("main code")
    crawler.shell.run(*shlex.split(command))
    assert web.get("/dashboard/held").texts(".rows li") == ["No removal is held."]


def test_pages_held_against_a_notice_name_it(crawler, serve):
    site = serve(town())
    crawler.crawl(site.url())
    site.pages |= dict.fromkeys(list(town())[1:4], page("We are back soon.", title="Closed"))
    crawler.refresh(code=3)
    web = Web(crawler)

    held = web.get("/dashboard/held", home=1)
    assert held.texts(".notice") == [
        f'{site.url()}: 3 of its pages turned into the same notice, "Closed"'
    ]
    assert held.texts(".rows .badge") == ["timeout"] * 3
    (command,) = held.texts("main code")
    crawler.shell.run(*shlex.split(command))
    after = web.get("/dashboard/held")
    assert after.texts(".rows li") == ["No removal is held."] and not after.texts(".notice")


def test_a_broken_link_belongs_to_the_site_that_holds_it(crawler, serve):
    site = serve({f"/a/p{n}": page(f"word{n}", "/b/gone") for n in range(5)})
    site["/a/"], site["/b/"] = page("a", *site.pages), page("b", "/b/gone", "/a/p0")
    crawler.crawl(site.url("/a/"))
    crawler.crawl(site.url("/b/"))
    web = Web(crawler)
    of_a = eventually(lambda: web.get("/dashboard/broken", home=1))
    assert of_a.texts(".rows a")[0] == site.url("/b/gone")
    assert of_a.texts(".rows a")[-1] == "2 more"
    (more,) = of_a.links(".rows a")[-1:]
    assert set(web.get(more).texts(".rows a")) == site.urls(*(f"/a/p{n}" for n in range(5)))
    of_b = eventually(lambda: web.get("/dashboard/broken", home=2))
    assert of_b.texts(".rows a") == [site.url("/b/gone"), site.url("/b/")]


def test_explain_takes_an_address_as_it_is_pasted(crawler, serve):
    site = serve({"/": page("home", "/p?id=1&utm_source=mail"), "/p?id=1": page("one")})
    crawler.crawl(site.url())
    web, url = Web(crawler), site.url("/p?id=1")
    for pasted in (f"{url}&utm_source=mail", f" {url.removeprefix('http://')}&utm_medium=x"):
        found = web.get("/api/explain", url=pasted).json()
        assert (found["url"], found["in_index"]) == (url, True)
    unknown = site.url("/never")
    assert web.get("/api/explain", url=unknown.removeprefix("http://")).json()["url"] == unknown
