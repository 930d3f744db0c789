"""The Markdown folder, the webhook, and the hook that the docs show."""

import contextlib
import json
import re
import shutil
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from crawler import Crawler
from crawler.policy.options.extraction_recipe import Recipe
from crawler.workers.markdown_converter import Converter
from crawler.workers.tasks import MakeMarkdown
from indexer_hooks import Document
from indexer_hooks.builtin.markdown import MarkdownFolder
from indexer_hooks.builtin.webhook import Webhook
from tests.support.inboxes import received, receiver
from tests.support.servers import Reply, article, hub, page, town
from webbase import UsageError, WebbaseError

BASE = SimpleNamespace(id="0" * 32)
"""A folder asks its base for nothing else, unless it holds files of release 1.1.0."""


def document(url, title="Fees", text="Ten"):
    return Document(url, 7, title, text, "text/html", ("law",), datetime(2024, 1, 2), markdown=text)


def test_a_folder_of_markdown_follows_the_site(crawler, serve, tmp_path):
    def files():
        return [path.read_text() for path in (tmp_path / "kb").rglob("*.md")]

    site = serve(town())
    crawler.run("-create", "-hook", f"markdown+file://{tmp_path}/kb")
    crawler.crawl(site.url())
    (museum,) = (each for each in files() if "# Museum night" in each)
    assert len(files()) == 31 and site.url("/museum-night") in museum
    del site["/museum-night"]
    crawler.refresh()
    assert len(files()) == 30 and museum not in files()


def test_a_webhook_gets_each_change_and_catches_up(crawler, serve):
    def operations():
        return [each for body in received(inbox) for each in json.loads(body)["operations"]]

    site, (inbox, address) = serve(town()), receiver(serve)
    crawler.run("-create", "-hook", f"webhook+http://{address}")
    crawler.crawl(site.url())
    # A slow crawl sends a page both before and after its layout is learnt.
    assert len({each["url"] for each in operations()}) == 31
    inbox["/in"], site["/foster-care"] = Reply("down", 503), article("Foster care", "Toddlers")
    del site["/museum-night"]
    crawler.run("-update", "-noheuristics", code=1)
    inbox["/in"] = Reply("ok")
    crawler.update()
    delete, put = sorted(operations(), key=lambda each: each["op"])
    assert (delete["op"], delete["url"]) == ("delete", site.url("/museum-night"))
    assert put["op"] == "put" and "Toddlers" in put["sections"][-1]["markdown"]


def test_rehook_and_takedown_reach_the_folder_and_spare_other_files(crawler, serve, tmp_path):
    def files():
        return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}

    site, folder = serve(hub(3)), tmp_path / "kb"
    crawler.run("-create", "-hook", f"markdown+file://{folder}")
    crawler.crawl(site.url())
    _, p0, p1, p2 = sorted(folder.rglob("*.md"))
    shutil.copy(p2, folder / p2.name)
    (p2.parent / "notes.md").write_text("mine")
    before, of_p2 = files(), p2.read_text()
    crawler.run("-takedown", site.url("/p2"))
    assert files().keys() == before.keys() - {p2}
    p0.unlink()
    p1.write_text(p1.read_text().replace("word1", "edited"))
    p2.write_text(of_p2)
    assert crawler.json("-rehook") == {"missing": 1, "stale": 1, "extra": 1, "damaged_cache": 0}
    assert files().keys() == before.keys() - {p2} and "word1" in p1.read_text()


@pytest.mark.parametrize("refusal", [413, 503])
def test_a_page_that_is_refused_is_named_and_holds_up_no_other(crawler, serve, refusal):
    def receive(request):
        if refused in request.body:
            return Reply("", refusal)
        taken.extend((each["op"], each["url"]) for each in json.loads(request.body)["operations"])
        return Reply("ok")

    site, (inbox, address) = serve(hub(3)), receiver(serve)
    taken, refused, inbox["/in"] = [], b"word0", receive
    crawler.run("-create", "-hook", f"webhook+http://{address}")
    assert (
        site.url("/p0") in crawler.run("-depth", -1, "-robot_delay", 0, site.url(), code=1).stderr
    )
    assert {url for _, url in taken} == site.urls("/", "/p1", "/p2")
    assert crawler.json("-status", code=(0, 3))["lagging_hooks"]
    taken.clear()
    crawler.run("-takedown", site.url("/p2"), code=1)
    assert taken == [("delete", site.url("/p2"))]
    taken.clear()
    refused = b'"delete"'
    crawler.run("-takedown", site.url("/p1"), code=1)
    refused = b"nothing"
    crawler.update()
    assert taken == [("put", site.url("/p0")), ("delete", site.url("/p1"))]


def test_a_webhook_that_is_down_is_not_asked_for_every_page(crawler, serve):
    site, (inbox, address) = serve(hub(9)), receiver(serve)
    inbox["/in"] = Reply("down", 503)
    crawler.run("-create", "-hook", f"webhook+http://{address}")
    crawler.run("-depth", -1, "-robot_delay", 0, site.url(), code=1)
    assert len(inbox.log) == 3
    inbox.log.clear()
    inbox["/in"] = Reply("ok")
    crawler.update()
    assert sum(len(json.loads(body)["operations"]) for body in received(inbox)) == 10


def test_a_folder_belongs_to_one_base_even_if_release_1_1_shared_it(serve, tmp_path):
    def base(name):
        return Crawler(dir=tmp_path / name, config="/dev/null")

    folder = tmp_path / "kb"
    hook = [f"markdown+file://{folder}"]
    with base("one") as one, base("two") as two:
        one.create(hook=hook)
        with pytest.raises(UsageError, match="belongs to another base"):
            two.create(hook=hook)
        one.add(serve({"/": page("alpha")}).url(), robot_delay=0)
        one.update()
        (folder / ".webbase").unlink()
        MarkdownFolder(tmp_path / "other", BASE).put(document("https://example.org/"))
        (tmp_path / "other/example.org").rename(folder / "example.org")
        files = sorted(folder.rglob("*.md"))
        for path in files:
            path.write_text(re.sub(r"base: .*\n", "", path.read_text()))
        with pytest.raises(WebbaseError, match="belongs to another base"):
            two.create(hook=hook)
    with base("one") as one:
        assert not any(one.rehook().values())
    assert sorted(folder.rglob("*.md")) == files and len(files) == 2


def test_a_page_beyond_the_limits_of_markdown_costs_no_other_page(caplog, tmp_path):
    def table(rows):
        body = b"<table>" + b"<tr><td>a<td>b<td>c</tr>" * rows
        recipe = Recipe(None, "webbase", "", False)
        return MakeMarkdown(
            url="https://example.org/",
            content_type="text/html",
            charset=None,
            recipe=recipe,
            body=body,
        )

    base = SimpleNamespace(named_directory=tmp_path, cache_url=None)
    with contextlib.closing(Converter(base, memory=150 << 20)) as converter:
        assert converter.convert(table(200_000)) is None
        assert "https://example.org/ could not be converted" in caplog.text
        assert "| a | b | c |" in converter.convert(table(3))[1][0]


def test_every_url_has_a_file_of_its_own_inside_the_folder(tmp_path):
    paths = ["", "a", "a/", "A", "a?b", "a?b\\", "%2E%2E%2F%2E%2E/x", ".git/config", "é" * 300]
    addresses = [f"https://example.org/{path}".replace("é", "%C3%A9") for path in paths]
    addresses += ["http://example.org/", "http://[::1]:8/" + "deep/" * 900]
    hook = MarkdownFolder(tmp_path / "kb", BASE)
    for url in addresses:
        hook.put(document(url))
    hook.commit()
    assert sorted(hook.revisions()) == sorted((url, 7) for url in addresses)
    assert list(tmp_path.rglob(".*")) == [tmp_path / "kb/.webbase"]
    for url in [*addresses, "https://example.org/never"]:
        hook.delete(url)
    hook.commit()
    assert list(tmp_path.rglob("*")) == [tmp_path / "kb", tmp_path / "kb/.webbase"]


def test_a_title_stays_text_in_the_front_matter(tmp_path):
    title = 'Fees"\n---\nurl: !!python/none \x85\u2028 図書館 🙂'
    MarkdownFolder(tmp_path, BASE).put(document("https://example.org/", title))
    (path,) = tmp_path.rglob("*.md")
    _, front, body = path.read_text().split("---\n")
    assert yaml.safe_load(front)["title"] == title and body == "\nTen\n"


def test_a_webhook_posts_in_batches_of_bounded_count_and_size():
    batches = []
    hook = Webhook("https://example.org/", lambda _, body: batches.append(json.loads(body)))
    for n in range(150):
        hook.delete(f"https://example.org/{n}")
    for n in range(2):
        hook.put(document(f"https://example.org/big{n}", text="x" * 300_000))
    hook.commit()
    assert [len(batch["operations"]) for batch in batches] == [100, 51, 1]
    assert batches[-1]["operations"][0]["changed_at"] == "2024-01-02T00:00:00+00:00"


def test_a_webhook_takes_its_secret_from_the_hosts_table(crawler, serve):
    site, (inbox, address) = serve(hub(1)), receiver(serve)
    crawler.crawl(site.url())
    crawler.configure(f'[hosts."{inbox.host}:{inbox.port}"]\ntoken = "sesame-77"')
    crawler.run("-create", "-hook", f"webhook+http://{address}")
    crawler.run("-takedown", site.url("/p0"))
    (request,) = inbox.log
    assert request.headers["authorization"] == "Bearer sesame-77"
    assert json.loads(request.body)["operations"][-1] == {"op": "delete", "url": site.url("/p0")}


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("nonesuch:Hook", "$PYTHONPATH"),
        ("./mine.py:Hook", "name the module, not its file"),
        ("markdown+file://pages", "absolute path"),
        ("webhook+https://me:sesame@example.org/", "[hosts]"),
        ("https://example.org/", "webhook+https://"),
    ],
)
def test_a_hook_that_cannot_be_had_is_refused_with_advice(shell, name, advice):
    run = shell.run("crawler", "-create", "-hook", name, code=2, fork=True)
    assert advice in run.stderr and "sesame" not in run.stderr


def test_the_vector_store_of_the_docs_embeds_only_new_sections(serve, tmp_path, monkeypatch):
    def fees(price):
        return f"<html><h1>Permits</h1><p>Apply here.<h2>Fee</h2><p>{price}<h2>Desk</h2><p>Six"

    embedded, example = [], {}
    model = SimpleNamespace(embed=lambda text: embedded.append(text) or [len(text)])
    monkeypatch.setitem(sys.modules, "my_model", model)
    docs = (Path(__file__).parents[2] / "docs/hooks.md").read_text()
    exec(re.search(r"```python\n(.*?)```", docs, re.DOTALL)[1], example)
    site, hook = serve({"/": fees(120)}), example["Vectors"](tmp_path / "vectors")
    with Crawler(dir=tmp_path / "data", config="/dev/null", hooks={"vectors": hook}) as library:
        library.add(site.url(), robot_delay=0)
        library.update()
        assert len(embedded) == 3
        site["/"] = fees(150)
        library.update(noheuristics=True)
        assert len(embedded) == 4 and "150" in embedded[-1]
        assert not any(library.rehook().values())
        del site["/"]
        library.update(noheuristics=True)
    assert hook.db.execute("SELECT * FROM sections").fetchall() == []
