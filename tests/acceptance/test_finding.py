"""-find gives the best pages for what a visitor types. -search stays exact."""

import pytest

import crawler as package
from tests.support.documents import pdf
from tests.support.servers import article, page, town


@pytest.fixture
def mysql_socket():
    """Finding is the same on either database, so these run on SQLite alone."""


def found(crawler, query):
    return crawler.json("-find", query)["hits"]


def find(crawler, query):
    return [hit["url"] for hit in found(crawler, query)]


def test_visitors_queries(crawler, serve):
    site = serve(town())
    crawler.crawl(site.url())
    for query, path in {
        "road closure": "/road-closures-for-the-marathon",
        "when is the library open": "/library-opening-hours",
        "how do I get a birth certificate?": "/register-a-birth",
        "swiming pool": "/swimming-pool-prices",
        "council tax disc": "/council-tax-discounts",
        "flytipping": "/report-fly-tipping",
    }.items():
        assert find(crawler, query)[0] == site.url(path)
        assert crawler.search(query) == set()


def test_phrases_and_filters_still_bind(crawler, serve):
    site = serve(town())
    crawler.crawl(site.url(), "-tag", "town")
    assert find(crawler, '"parking permit" fines') == [site.url("/parking-permits")]
    assert find(crawler, "parking tag:other") == find(crawler, "parking type:pdf") == []
    assert site.url("/parking-fines") not in find(crawler, "parking -appeal")
    assert find(crawler, "xylophone quasar") == []


def test_each_page_is_stemmed_in_its_own_language(crawler, serve):
    site = serve({"/": page("home", "de", "fr")})
    site["/de"] = article("Hinweis", "Die Gebühren für Häuser steigen.", lang="de")
    site["/fr"] = article("Avis", "Les chevaux et les journaux municipaux.", lang="fr")
    crawler.crawl(site.url())
    assert find(crawler, "Haus")[0] == site.url("/de")
    assert find(crawler, "cheval")[0] == site.url("/fr")
    assert crawler.search("lang:de") == site.urls("/de")


def test_a_hit_leads_to_its_section(crawler, serve):
    filler = "<p>Nothing of note stands in this paragraph.</p>" * 30
    body = f'{filler}<h2 id="refunds">Refunds</h2><p>Unused months are repaid by cheque.</p>'
    site = serve({"/": f"<title>Permits</title><main><h1>Permits</h1>{body}</main>"})
    crawler.crawl(site.url())
    (hit,) = found(crawler, "cheques")
    assert (hit["url"], hit["link"]) == (site.url(), site.url("/#refunds"))
    assert hit["section"] == "Refunds"
    assert [hit["snippet"][a:b] for a, b in hit["highlights"]] == ["cheque"]


def test_descriptions_and_file_names_count(crawler, serve):
    head = '<meta name="description" content="Recycling">'
    site = serve({"/": page("home", "eviction-notice.pdf", head=head)})
    site["/eviction-notice.pdf"] = pdf("name and address")
    crawler.crawl(site.url())
    assert find(crawler, "recycling") == [site.url()]
    assert find(crawler, "eviction notice")[0] == site.url("/eviction-notice.pdf")


def test_synonyms_and_pins_need_no_rebuild(crawler, serve):
    site = serve(town())
    crawler.crawl(site.url())
    crawler.configure(f"""
        [find]
        synonyms = [["puppy", "dog"]]
        pins = {{ "parking" = "{site.url("/parking-fines")}" }}
    """)
    assert find(crawler, "puppies")[0] == site.url("/dog-licences")
    assert find(crawler, "Parking")[:2] == [
        site.url("/parking-fines"),
        site.url("/parking-permits"),
    ]


def test_a_search_with_no_hits_points_to_find(crawler, serve):
    crawler.crawl(serve({"/": article("Road closures", "On Sunday.")}).url())
    assert "-find 'road closure' has 1 hit" in crawler.run("-search", "road closure").stderr
    assert "-find" not in crawler.run("-search", "xylophone").stderr
    assert "1 hit for road closures" in crawler.run("-find", "road clossures").stderr


def test_a_minus_that_leaves_no_hit_is_explained(crawler, serve):
    crawler.crawl(serve({"/": article("Environments", "Run python3 -m venv.")}).url())
    assert "-find 'python3 m venv' looks for it" in crawler.run("-find", "python3 -m venv").stderr


def test_the_library_returns_the_classes_that_it_exports(crawler, serve):
    site = serve({"/": article("Road closures", "On Sunday.")})
    crawler.crawl(site.url())
    with crawler.library() as library:
        result = library.find("closure")
        assert isinstance(result, package.SearchResult)
        assert isinstance(result.hits[0], package.Hit)
        assert isinstance(library.explain(site.url()), package.Explanation)
        assert isinstance(library.update(), package.Summary)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('synonyms = ["bin", "rubbish"]', "lists of two or more words"),
        ('pins = { "bins" = "/bins" }', "needs a whole URL"),
        ("synonym = []", "has no synonym"),
    ],
)
def test_a_slip_in_the_find_table_is_named(crawler, line, named):
    crawler.configure(f"[find]\n{line}")
    assert named in crawler.run("-find", "bin", code=2).stderr
