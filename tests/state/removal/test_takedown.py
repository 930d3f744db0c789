"""A takedown finds the page that is meant, erases every copy of its text, and keeps it out."""

import os

import pytest

from crawler.state.removal import takedown
from tests.support.servers import hub, page, redirect
from webbase.pages import pages

SECRET = "The witness is called zyxwvutsrq. " + "She spoke to the court for an hour. " * 4
NOINDEX = '<meta name="robots" content="noindex">'


def files_with_secret(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if b"yxwvutsrq" in path.read_bytes()]


def cached(crawler):
    return len(list(crawler.dir.glob("cache/*/*")))


def test_every_copy_is_erased_and_the_text_stays_out_until_restored(crawler, serve, tmp_path):
    paths = ["/case", "/print", "/latest"]
    site = serve({"/": page("home", *paths), "/case": page(SECRET, title="zyxwvutsrq")})
    site["/print"], site["/latest"] = page(SECRET, title="Print", head=NOINDEX), page(SECRET)
    crawler.run("-create", "-hook", f"markdown+file://{tmp_path}/kb")
    crawler.crawl(site.url(), "-keep_versions")
    site["/latest"] = page("weather")
    crawler.refresh()
    assert set(crawler.json("-takedown", site.url("/case"))) == site.urls(*paths)
    assert files_with_secret(tmp_path) == [] and cached(crawler) == 2
    assert crawler.indexed() == site.urls("/", "/latest")

    site["/"], site["/again"] = page("home", *paths, "/again"), page(SECRET, title="Again")
    crawler.refresh()
    assert crawler.indexed() == site.urls("/", "/latest")
    assert files_with_secret(tmp_path) == []
    assert not crawler.row(site.url("/again"))["cache_file"]
    assert b"taken down" in crawler.run("-explain", site.url("/again")).stdout

    crawler.run("-restore", site.url("/case"))
    crawler.update()
    assert crawler.search("witness") == site.urls("/case", "/again")


def test_a_typed_url_is_looked_up_and_its_redirect_followed(crawler, serve):
    site = serve(hub(2) | {"/old": redirect("/p0", 301), "/deleted": redirect("/", 301)})
    site["/"] = page("home", "/old", "/deleted", "/p1")
    crawler.crawl(site.url())
    typed = site.url("/p1/?utm_source=mail")
    assert crawler.json("-explain", typed)["url"] == site.url("/p1")
    erased = crawler.json("-takedown", typed, site.url("/old"), site.url("/deleted"))
    assert set(erased) == site.urls("/p1", "/old", "/p0", "/deleted")
    assert crawler.indexed() == site.urls("/")
    run = crawler.run("-takedown", site.url("/typo"), code=3)
    assert "no known page" in run.stderr and not run.stdout


def test_an_empty_text_bans_nothing(crawler, serve):
    empty = "<!doctype html><title>Photo</title><img src='{}.png'>"
    site = serve({"/": page("home", "a", "b"), "/a": empty.format("a"), "/b": empty.format("b")})
    crawler.crawl(site.url())
    assert crawler.json("-takedown", site.url("/a")) == [site.url("/a")]
    crawler.refresh()
    assert crawler.row(site.url("/b"))["cache_file"]


def test_the_next_run_finishes_a_takedown_that_was_cut_short(crawler, serve, monkeypatch):
    def die(session):
        raise SystemExit

    site = serve({"/": page("home", "case", "copy"), "/case": page(SECRET)})
    site["/copy"] = page(SECRET, title="zyxwvutsrq")
    crawler.crawl(site.url())
    monkeypatch.setattr(takedown, "_finish", die)
    with crawler.library() as library, pytest.raises(SystemExit):
        takedown.take_down(library._workspace.session(), [site.url("/case")])
    crawler.update()
    assert files_with_secret(crawler.dir) == [] and cached(crawler) == 1
    assert crawler.indexed() == site.urls("/")


def test_a_cache_file_is_synced_before_a_row_names_it(crawler, serve, monkeypatch):
    synced, named = set(), {}
    fsync, save = os.fsync, pages.save

    def noting_fsync(descriptor):
        fsync(descriptor)
        synced.add(os.fstat(descriptor).st_ino)

    def noting_save(tx, changed):
        for path in (crawler.dir / each.cache_file for each in changed if each.cache_file):
            named.setdefault(path, {path.stat().st_ino, path.parent.stat().st_ino} <= synced)
        save(tx, changed)

    monkeypatch.setattr(os, "fsync", noting_fsync)
    monkeypatch.setattr(pages, "save", noting_save)
    with crawler.library() as library:
        library.add(serve(hub(2)).url(), robot_delay=0, depth=-1)
        library.update()
    assert list(named.values()) == [True] * 3
