"""Search by meaning, with the real default model."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from indexer_hooks.meaning.model import Model
from indexer_hooks.meaning.store import Store
from indexer_hooks.search import fusion
from indexer_hooks.search.searcher import Searcher
from indexer_hooks.search.synonyms_and_pins import FindConfig
from tests.support.harness import Crawler, Shell
from tests.support.model import model  # noqa: F401
from tests.support.servers import Site, article, page, town
from webbase import WebbaseError

pytestmark = pytest.mark.slow

WEDDING = "/getting-married"
FILLER = "The committee met on Tuesday and read the minutes of its last meeting aloud. " * 8
HANDBOOK = (
    '<title>Handbook</title><main><h1>Handbook</h1>{0}<h2 id="sky">After dark</h2>'
    "<p>Bring a telescope to see the planets, the moon and distant galaxies.</p></main>"
)
CHAPTERS = "".join(f"<h2>Chapter {n}</h2><p>{FILLER}</p>" for n in range(4))


def site_pages():
    pages = town() | {
        "/handbook": HANDBOOK.format(CHAPTERS),
        "/de": article("Hinweis", "Die Library und das Parking sind am Montag zu.", lang="de"),
    }
    return pages | {"/": page("welcome", *pages)}


def paths(finder, query, **how):
    return ["/" + hit.url.split("/", 3)[3] for hit in finder.find(query, **how).hits]


def folder_of(crawler):
    (records,) = crawler.dir.glob("index/*/passages")
    return records.parent


def stored(crawler):
    """The vectors in the file, whether or not a record names them."""
    packed = (folder_of(crawler) / "384.vectors").read_bytes()
    return {packed[at : at + 384] for at in range(0, len(packed), 384)} - {bytes(384)}


@pytest.fixture(scope="module", params=["whoosh", "tantivy"])
def base(request, tmp_path_factory):
    """A town, and a private site, whose vectors were made after they were crawled."""
    public = Site(site_pages(), "127.0.0.1")
    staff = Site({"/": article("Payroll", "Wages are paid monthly.")}, "127.0.0.2")
    crawler = Crawler(Shell(tmp_path_factory.mktemp("town")), None, fork=True)
    crawler.run("-create", "-index", request.param)
    crawler.crawl(public.url(), "-tag", "town")
    crawler.configure(f'[hosts."{staff.host}"]\nuser = "crawler"\npassword = "sesame"')
    crawler.crawl(staff.url())
    public.stop()
    staff.stop()
    with crawler.library() as library:
        library.by_words = {q: paths(library, q, limit=50) for q in ("library", "parking fees")}
        library.create(meaning="default")
        yield library


def test_other_words_find_a_page_and_nonsense_does_not(base):
    assert paths(base, "bride and groom")[0] == WEDDING
    (hit,) = base.find("astronomy").hits
    assert hit.link.endswith("/handbook#sky") and hit.section == "After dark"
    assert hit.snippet.startswith("Bring a telescope")
    assert paths(base, "wedding") == ["/hire-a-community-hall", WEDDING]
    assert base.search("bride and groom").total == 0
    for nonsense in ("zxqvk", "asdfgh qwrtp", "how do I xkcdq", "8675309", "ξψζ", "龘", "🦆"):
        assert base.find(nonsense).total == 0, nonsense


def test_phrases_filters_scope_and_privacy_bind_meaning(base, monkeypatch):
    searcher = base._workspace.searcher
    for bound in ("type:pdf", "lang:fr", "-married", '"swimming pool"', "title:library"):
        assert WEDDING not in paths(base, f"bride and groom {bound}"), bound
    assert paths(base, "bride and groom tag:town")[0] == WEDDING
    assert searcher.find("salary").hits[0].title == "Payroll"
    for how in ({"public": True}, {"scope": "tag:town"}):
        result = searcher.find("salary", 50, **how)
        assert "Payroll" not in [hit.title for hit in result.hits]
        assert result.total == len(result.hits)
    # In a large base, the nearest passages may all be outside the filter.
    first, second = paths(base, "trash pickup")[:2]
    monkeypatch.setattr(fusion, "_MOST_PASSAGES", 1)
    assert paths(base, f"trash pickup -site:127.0.0.1{first}")[0] == second


def test_a_page_in_another_language_keeps_its_place(base):
    for query, before in base.by_words.items():
        assert paths(base, query, limit=50).index("/de") == before.index("/de")


def test_paging_gives_each_hit_once_beyond_those_that_meaning_ranks(base, monkeypatch):
    monkeypatch.setattr(fusion, "_BY_WORDS", 2)
    query = "trash pickup council library parking"
    whole = base.find(query, 50)
    assert whole.total == len({hit.url for hit in whole.hits}) == len(whole.hits) > 4
    assert [hit for at in range(0, 50, 4) for hit in base.find(query, 4, at).hits] == whole.hits
    scores = [hit.score for hit in whole.hits]
    assert scores == sorted(scores, reverse=True)


def test_a_pinned_page_comes_first_and_once(base):
    first, second = (hit.url for hit in base.find("trash pickup", 2).hits)
    config = FindConfig.parse({"pins": {"trash pickup": second}})
    with closing(Searcher(base._workspace.base, config)) as searcher:
        pinned = searcher.find("trash pickup")
    assert [hit.url for hit in pinned.hits[:2]] == [second, first]
    assert pinned.total == base.find("trash pickup").total


def test_the_vectors_follow_the_base(crawler, serve, model, monkeypatch):  # noqa: F811
    site, embedded, embed = serve(site_pages()), [], Model.embed

    def counted(self, text):
        if "\n" in text:
            embedded.append(text)
            if len(embedded) == 20:
                raise KeyboardInterrupt
        return embed(self, text)

    monkeypatch.setattr(Model, "embed", counted)
    monkeypatch.setattr("indexer_hooks.meaning.feeding._SAVE_SECONDS", 0)
    crawler.crawl(site.url())
    with crawler.library() as base:
        with pytest.raises(KeyboardInterrupt):
            base.create(meaning=model)
        base.update(max_time=0.001)
        assert len(embedded) == 20
        base.update()
        # Only the passage that was interrupted is done twice, and each page's first comes first.
        assert len(embedded) == len(set(embedded)) + 1
        titles = [text.partition("\n")[0] for text in dict.fromkeys(embedded)]
        assert len(set(titles[: len(set(titles))])) == len(set(titles)) < len(titles)

        site.pages["/handbook"] = site.pages["/handbook"].replace("a telescope", "binoculars")
        del site.pages["/report-fly-tipping"]
        before, count = stored(crawler), len(embedded)
        assert paths(base, "trash")[0] == "/report-fly-tipping"
        base.update(noheuristics=True)
        assert len(embedded) == count + 1
        assert "/report-fly-tipping" not in paths(base, "trash")
        assert len(stored(crawler)) == len(before) - 1

        before = stored(crawler)
        crawler.run("-takedown", site.url(WEDDING))
        assert WEDDING not in paths(base, "bride and groom")
        assert len(before - stored(crawler)) == 1
        assert not any(base.rehook(dry_run=True).values())

        before = stored(crawler)
        with (folder_of(crawler) / "384.vectors").open("r+b") as file:
            file.write(b"rot" * 1000)
        assert base.rehook(dry_run=True)["missing"]
        base.rehook()
        assert stored(crawler) == before
        assert not Store(folder_of(crawler)).pending()

        with pytest.raises(WebbaseError, match="stays"):
            base.create(meaning=model / "mistyped")
        assert paths(base, "astronomy") == ["/handbook"]
        base.create(meaning="none")
        assert paths(base, "astronomy") == []
        assert not list(crawler.dir.glob("index/*/passages"))


def test_words_go_on_until_the_model_can_be_had(crawler, serve, model, tmp_path):  # noqa: F811
    site, later = serve(town()), tmp_path / "later"
    offline = crawler.run("-quiet", "-create", "-meaning", "default", env={"HF_HUB_OFFLINE": "1"})
    runs = [
        offline,
        crawler.run("-quiet", "-create", "-meaning", later),
        crawler.run("-quiet", "-robot_delay", 0, "-depth", -1, site.url()),
        found := crawler.run("-quiet", "-find", "married"),
    ]
    for run in runs:
        (line,) = run.stderr.splitlines()
        assert "words alone" in line
    assert site.url(WEDDING) in found.stdout.decode()
    shutil.copytree(model, later)
    assert crawler.run("-quiet", "-update").stderr == ""
    shutil.rmtree(later)
    assert crawler.json("-find", "bride and groom")["hits"][0]["url"] == site.url(WEDDING)


def test_a_program_may_import_the_store_before_it_loads_the_model(base):
    """In the wrong order, the C++ libraries behind these two end the process."""
    program = """
import pathlib, sys
from indexer_hooks.meaning.store import Store
from indexer_hooks.meaning.model import Model
folder = pathlib.Path(sys.argv[1])
print(len(Store(folder).nearest(Model(folder).embed("wedding"), 1)))
"""
    (records,) = base._workspace.base.directory.glob("index/*/passages")
    command = [sys.executable, "-c", program, records.parent]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b"1\n"
