"""`-apply` and `-dump`."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from crawler import sitefile
from crawler.state.home_scopes import Context
from tests.support.servers import hub, page
from webbase import UsageError

SITE = '[[site]]\nurl = "https://example.org/"\n'


def test_a_sites_file_says_what_is_stored(crawler, serve, tmp_path):
    def stored():
        return {
            row["url"]: (row["depth"], row["tag"]) for row in crawler.sql("SELECT * FROM start")
        }

    one, two, path = serve(hub(1)), serve(hub(1)), tmp_path / "sites.toml"
    head = f'[defaults]\ndepth = -1\nrobot_delay = 0\n[[site]]\nurl = "{one.url()}"\n'
    path.write_text(f'{head}tag = "law"\n[[site]]\nurl = "{two.url()}"\ndepth = 5')
    crawler.run("-apply", path)
    assert stored() == {one.url(): (-1, "law"), two.url(): (5, None)} and one.log == []
    dump = crawler.run("-dump").stdout
    path.write_text(head)
    crawler.run("-apply", path)
    assert stored() == {one.url(): (-1, None), two.url(): (5, None)}
    assert two.url() in crawler.run("-apply", path, "-remove_others", "-dry_run").stdout.decode()
    crawler.run("-apply", path, "-remove_others")
    assert list(stored()) == [one.url()]
    path.write_bytes(dump)
    crawler.run("-apply", path)
    assert stored() == {one.url(): (-1, "law"), two.url(): (5, None)}


def test_a_wrong_sites_file_changes_nothing(crawler, serve, tmp_path):
    path, url = tmp_path / "sites.toml", serve({}).url()
    path.write_text(f'[[site]]\nurl = "{url}a/"\n[[site]]\nurl = "{url}b/"\ndepht = 5')
    run = crawler.run("-apply", path, code=2)
    assert "depht" in run.stderr and f"{url}b/" in run.stderr
    assert crawler.sql("SELECT * FROM start") == []


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("", "has no [[site]]"),
        (SITE.replace("[[site]]", "[site]"), "double brackets"),
        (SITE.replace("site]", "sites]"), "sites"),
        (f"depth = 1\n{SITE}", "outside [defaults]"),
        (f"[defaults]\ndepth = 'all'\n{SITE}", "[defaults]: -depth"),
        (f"{SITE}[[site]]\ndepth = 1", "site 2: it needs one url"),
        (SITE + SITE.replace(".org/", ".ORG"), "site 2: https://example.org/ is listed twice"),
        (f"{SITE}budget = 5", "site https://example.org/: -budget cannot be used here"),
        (f"{SITE}min_delay = 9\nmax_delay = 2", "site https://example.org/: -min_delay"),
        (f"{SITE}tag = law", "line 3, column 7); put text in quotes"),
        (f"{SITE}every = 30m\n", "put text in quotes"),
        (f"{SITE}tag = “law”", "straight quotes"),
        (f"{SITE}depth =\xa01", "no-break space"),
        (f"```toml\n{SITE}```", "remove the ```"),
        (f'{SITE}filter = "/\\.php/"', "single quotes"),
    ],
)
def test_each_mistake_is_named(tmp_path, toml, cause):
    (tmp_path / "sites.toml").write_text(toml)
    with pytest.raises(UsageError, match=re.escape(cause)):
        sitefile.read(str(tmp_path / "sites.toml"), Context())


def test_a_tag_is_the_same_however_its_accent_was_saved(tmp_path):
    (tmp_path / "sites.toml").write_text(f'{SITE}tag = "Gebu\u0308hr"')
    (site,) = sitefile.read(str(tmp_path / "sites.toml"), Context()).values()
    assert site == {"tag": "Geb\xfchr"}


def test_a_dry_run_names_the_pages_that_then_leave(crawler, serve, tmp_path):
    site, path = serve(hub(2)), tmp_path / "sites.toml"
    site.pages |= {"/": page("home", "p0", "p1", "a/"), "/a/": page("a", "b"), "/a/b": page("b")}
    crawler.crawl(site.url())
    site.log.clear()
    path.write_text(f'[[site]]\nurl = "{site.url()}"\ndepth = -1\ndisallow = "/p1"')
    shown = crawler.run("-apply", path, "-dry_run").stdout.decode()
    assert "-disallow /p1" in shown and "no -robot_delay (was -robot_delay 0)" in shown
    assert re.findall("would leave: (.*)", shown) == [site.url("/p1")]
    assert len(crawler.indexed()) == 5
    crawler.run("-apply", path)
    assert len(crawler.indexed()) == 4
    # The pages of /a/ pass from the old home page to the new one.
    path.write_text(f'[[site]]\nurl = "{site.url("/a/")}"\ndepth = -1')
    foretold = crawler.json("-apply", path, "-remove_others", "-dry_run")
    assert crawler.json("-apply", path, "-remove_others") == foretold
    assert crawler.indexed() == site.urls("/a/", "/a/b") and site.log == []


def test_a_dry_run_without_a_base_refuses_what_the_real_one_would(shell, tmp_path):
    (shell.home / ".mifluz").write_text("wordlist_cache_size: banana\n")
    path = tmp_path / "sites.toml"
    path.write_text('[[site]]\nurl = "https://example.org/"\n')
    for mode in (["-dry_run"], []):
        done = shell.run("crawler", "-dir", tmp_path / "data", "-apply", path, *mode, code=2)
        assert ".mifluz" in done.stderr


def test_the_example_of_the_docs_survives_a_dump(shell, tmp_path):
    def run(*words):
        return shell.run("crawler", "-dir", tmp_path / "data", *words, fork=True).stdout.decode()

    docs = (Path(__file__).parents[2] / "docs/sites-file.md").read_text()
    path = tmp_path / "sites.toml"
    more = 'ignore_css = ["nav", ".ad"]\nfilter = \'/\\.php"/\'\nembeds = true\ntag = "Gebühr"\n'
    path.write_text(re.search(r"```toml\n(.*?)```", docs, re.DOTALL)[1] + more)
    assert run("-apply", path, "-dry_run").count("add https://") == 2
    assert not (tmp_path / "data/webbase.sqlite3").exists()
    run("-apply", path)
    path.write_text(run("-dump"))
    assert 'loaded_delay = "30m"' in path.read_text()
    assert tomllib.loads(path.read_text()) == json.loads(run("-dump", "-json"))
    assert run("-apply", path) == ""


def test_a_site_may_have_several_tags(crawler, serve, tmp_path):
    site, path = serve(hub(0)), tmp_path / "sites.toml"
    path.write_text(f'[[site]]\nurl = "{site.url()}"\ntag = ["public", "law"]')
    crawler.run("-apply", path)
    crawler.update("-robot_delay", 0)
    assert crawler.search("tag:public") == crawler.search("tag:law") == site.urls("/")
    assert crawler.sql("SELECT tag FROM start") == [{"tag": "public"}]
    assert crawler.json("-status")["home_pages"][0]["tags"] == ["public", "law"]
    assert tomllib.loads(crawler.run("-dump").stdout.decode()) == tomllib.loads(path.read_text())


def test_options_that_a_killed_command_stored_are_applied_by_the_next(crawler, serve, tmp_path):
    site, path = serve(hub(2)), tmp_path / "sites.toml"
    crawler.crawl(site.url())
    with crawler.library() as library:
        library.add(site.url(), disallow="/p1")
    path.write_bytes(crawler.run("-dump").stdout)
    assert crawler.json("-apply", path, "-dry_run")["leaving"] == [site.url("/p1")]
    crawler.run("-apply", path)
    assert crawler.indexed() == site.urls("/", "/p0")


def test_advice_for_a_listed_site_is_a_line_of_the_file(crawler, serve, tmp_path):
    site, path = serve(hub(1)), tmp_path / "sites.toml"
    path.write_text(f'[[site]]\nurl = "{site.url()}"\nrobot_delay = 0')
    said = crawler.run("-apply", path).stderr
    assert f"so it is one page; `depth = -1` in {path}" in said
    assert f'unseen for 30 days; `every = "1d"` in {path}' in said
    assert f"`depth = -1` in {path}" in crawler.run("-update").stdout.decode()
    said = crawler.run("-set", "-depth", 5, site.url()).stderr
    assert f"undoes this; to keep it, write `depth = 5` in {path}" in said
    path.write_text(f"{path.read_text()}\ndepth = 1")
    site["/"] = hub(3)["/"]
    crawler.run("-apply", path)
    crawler.refresh()
    assert f"`depth = -1` in {path} takes all" in crawler.run("-status").stdout.decode()
