"""One hit for one page, words as people type them, and where a hit opens, on every engine."""

import uuid
from types import SimpleNamespace

import pytest

from indexer_hooks.search.lexicon import Lexicon
from tests.support.engines import opensearch, spec  # noqa: F401
from tests.support.harness import Crawler, Shell
from tests.support.servers import Reply, Site, article, page

FILLER = "Nothing of note stands in this paragraph. " * 8
BOATS = {"en": "/boats", "de": "/boote", "fr": "/bateaux"}
HREFLANG = "".join(f'<link rel=alternate hreflang={k} href="{v}">' for k, v in BOATS.items())
ENTRIES = "".join(f'<dt id="f{n}">function{n}()</dt><dd>{FILLER}</dd>' for n in range(40))
POST = "The heron has come back to the weir, where it was last seen in spring."
PAGES = {
    "/docs/1.9/backup": article("Backups - Tidelib 1.9", "Make a backup on a floppy."),
    "/docs/1.10/backup": article("Backups - Tidelib 1.10", f"Make a backup. {FILLER}"),
    "/docs/next/backup": article("Backups - Tidelib 2.0", "Make a backup, or two."),
    "/fr/docs/1.10/backup": article("Sauvegardes", "Faites un backup.", lang="fr"),
    "/docs/1.10/restore": article("Restoring - Tidelib 1.10", f"Pick a backup. {FILLER}"),
    "/changelog": article("Changes", "Backup is faster. Backup is safer. Backup has a flag."),
    "/moorings.html": article("Moorings", f"Narrowboats may stay. {FILLER}"),
    "/_sources/moorings.rst.txt": Reply("Narrowboats may **stay**.", type="text/plain"),
    "/boats": article("Hire", f"A kayak costs ten euros. {FILLER}", head=HREFLANG),
    "/boote": article("Verleih", "Ein Kayak kostet zehn Euro.", lang="de", head=HREFLANG),
    "/bateaux": article("Location", "Un canot coûte dix euros.", lang="fr", head=HREFLANG),
    "/impostor": article("Paddles", "We also sell paddles.", head=HREFLANG),
    "/dates-2022": article("Term dates 2022/23", "The term starts after the eclipse."),
    "/dates-2024": article("Term dates 2024/25", f"The term starts on a Monday. {FILLER}"),
    "/heron": article("A rare visitor", f"{POST} {FILLER}"),
    "/tag/birds/": article("Birds", f"{POST[:50]} …"),
    "/tag/river/": article("River", "Anglers dislike any heron."),
    "/a": article("Antrag", "Den Bewohnerparkausweis gibt es im Rathaus.", lang="de"),
    "/b": article("Abholung", "Die Sperrmüllabfuhr holt alte Möbel.", lang="de"),
    "/camel": article("Calls", "Call getTideHeight or parseHTTPHeader."),
    "/grouped": article("Grants", "Up to 25,000 euros. Ring 01632 960 123."),
    "/plain": article("Loans", "Up to 70000 euros."),
    "/arabic": article("غرفة", "رقم ٤٧١١", lang="ar"),
    "/rand": article("Currencies", "We change the rand."),
    "/random": article("Lottery", "The draw is random, for all who live here."),
    "/reference": "<title>Plugins</title><main><h1 id=top>Plugins</h1><p>They extend it."
    f"<h2 id=all>Functions</h2><p>See function31().<dl>{ENTRIES}</dl>"
    "<h2 id=more>More plugins</h2><p>Plugins, plugins and plugins.</main>",
}


@pytest.fixture(scope="module")
def site(spec, tmp_path_factory):  # noqa: F811
    links = "".join(f'<a href="{path}">.</a>' for path in PAGES)
    served = Site(
        PAGES | {"/": page(links, head="<meta name=robots content=noindex>")}, "127.0.0.1"
    )
    crawler = Crawler(Shell(tmp_path_factory.mktemp("words")), None, fork=True)
    crawler.run("-create", "-index", spec.replace("/pages", f"/{uuid.uuid4().hex}"))
    crawler.crawl(served.url())
    served.stop()
    with crawler.library() as library:
        find = library._workspace.searcher.find

        def path(url):
            return url.removeprefix(served.url(""))

        def paths(query, **how):
            return [path(hit.url) for hit in find(query, **how).hits]

        yield SimpleNamespace(find=find, path=path, paths=paths)


def test_versions_are_one_hit_and_release_notes_come_last(site):
    assert site.paths("backup") == ["/docs/1.10/backup", "/docs/1.10/restore", "/changelog"]
    result = site.find("backup", 1)
    assert result.total == 3
    assert list(map(site.path, result.hits[0].variants)) == [
        "/fr/docs/1.10/backup",
        "/docs/1.9/backup",
        "/docs/next/backup",
    ]
    assert site.paths("backup", limit=1, offset=1) == ["/docs/1.10/restore"]


@pytest.mark.parametrize(
    ("query", "preferred", "first"),
    [
        ("backup 1.9", [], "/docs/1.9/backup"),
        ("backup floppy", [], "/docs/1.9/backup"),
        ('backup "or two"', [], "/docs/next/backup"),
        ("backup", ["es", "fr", "en"], "/fr/docs/1.10/backup"),
        ("kayak", [], "/boats"),
        ("kayak", ["de"], "/boote"),
        ("kayak", ["fr"], "/boats"),
        ("kayak lang:en", ["de"], "/boats"),
        ("term dates", [], "/dates-2024"),
        ("term dates 2022", [], "/dates-2022"),
        ("term eclipse", [], "/dates-2022"),
    ],
)
def test_which_of_a_pages_kin_leads(site, query, preferred, first):
    assert site.paths(query, preferred=preferred)[0] == first


def test_variants_need_not_match_but_are_named_by_both_pages_and_in_scope(site):
    assert sorted(map(site.path, site.find("canot").hits[0].variants)) == ["/boats", "/boote"]
    assert site.find("paddles").hits[0].variants == ()
    assert site.find("kayak", scope="lang:de").hits[0].variants == ()
    assert site.paths("narrowboats") == ["/moorings.html"]


def test_a_brief_answer_has_no_list_that_only_quotes_a_hit(site):
    assert sorted(site.paths("heron")) == ["/heron", "/tag/birds/", "/tag/river/"]
    assert site.paths("heron", brief=True) == ["/heron", "/tag/river/"]


@pytest.mark.parametrize(
    ("query", "path", "marked"),
    [
        ("Ausweise", "/a", "Bewohnerparkausweis"),
        ("Müll", "/b", "Sperrmüllabfuhr"),
        ("Muellabf", "/b", "Sperrmüllabfuhr"),
        ("Sperrmüll anmelden", "/b", "Sperrmüllabfuhr"),
        ("tides", "/camel", "Tide"),
        ("HttpHeader", "/camel", "HTTPHeader"),
        ("25000", "/grouped", "25,000"),
        ("0163 296 0123", "/grouped", "01632 960 123"),
        ("70.000", "/plain", "70000"),
        ("4711", "/arabic", "٤٧١١"),
    ],
)
def test_a_word_is_found_and_marked_however_it_is_written(site, query, path, marked):
    hit = site.find(query).hits[0]
    assert site.path(hit.url) == path
    assert [hit.snippet[start:end] for start, end in hit.highlights] == [marked]


def test_a_rare_last_word_still_offers_its_completions(site):
    assert site.paths("rand") == ["/rand", "/random"]


def test_only_a_word_that_is_no_everyday_one_is_respelled(site):
    assert site.find("I would like a lotery").searched_for == "I would like a lottery"
    assert site.paths("lotery", as_typed=True) == []


def test_a_repeated_word_counts_for_more(site):
    assert site.paths("loans grants grants grants")[0] == "/grouped"
    assert site.paths("loans loans loans grants")[0] == "/plain"


def test_a_hit_opens_at_its_entry_or_at_the_top_for_the_pages_subject(site):
    (entry,), (subject,) = site.find("function31").hits, site.find("plugins").hits
    assert (site.path(entry.link), entry.section) == ("/reference#f31", "Functions")
    assert entry.snippet.startswith("function31()")
    assert (site.path(subject.link), subject.snippet) == ("/reference", "They extend it.")


def test_a_few_german_pages_do_not_make_english_words_parts_of_compounds(site, monkeypatch):
    asked, inside = [], Lexicon.inside
    monkeypatch.setattr(Lexicon, "inside", lambda *given: asked.append(given[1]) or inside(*given))
    assert site.paths("paragraph") and not asked
    assert site.paths("Ausweis") == ["/a"] and asked
