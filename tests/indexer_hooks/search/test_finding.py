"""What `find` promises, on every engine."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from indexer_hooks.engines.base import TooMuchWork
from indexer_hooks.search.searcher import Searcher
from indexer_hooks.search.synonyms_and_pins import FindConfig
from tests.support.documents import pdf
from tests.support.engines import opensearch, spec  # noqa: F401
from tests.support.harness import Crawler, Shell
from tests.support.servers import Reply, Site, article, page, town
from webbase import UsageError

FILLER = "<p>Nothing of note stands in this paragraph.</p>" * 30
EXCERPTS = "".join(
    f"<h2>Allotments, part {n}</h2><p>Allotments are in demand, and allotments …</p>"
    for n in range(4)
)
POSTS = "".join(
    f"<h2>{title}</h2><p>Published May {day}, 2024</p>"
    for day, title in enumerate(["Getting a canoe", "Kayak mooring", "Quay repairs"], 1)
)
PAGES = {
    "/blog/": f"<title>Blog</title><main>{POSTS}</main>",
    "/kayaks": article("Boats", "A kayak needs a mooring."),
    "/depot": article("Depot", "Central stores take recycling, and central heating parts."),
    "/yard": article("Yard", "A central yard for recycling."),
    "/de": article("Hinweis", "Die Gebühren für Häuser und Kinder steigen.", lang="de"),
    "/fr": article("Avis", "Les chevaux et les journaux municipaux.", lang="fr"),
    "/ru": article("Новости", "Новые библиотеки открылись в городе.", lang="ru"),
    "/ar": article("إعلان", "المكتبات مفتوحة", lang="ar"),
    "/hi": article("सूचना", "पुस्तकालयों में किताबें", lang="hi"),
    "/ja": article("案内", "東京都の図書館は九時に開館します。", lang="ja"),
    "/sections": "<title>Seasons</title><main><h1>Seasons</h1>"
    f'{FILLER}<h2 id="refunds">Refunds</h2><p>😀 Unused months are repaid by cheque.</p>'
    f'<h3>Abroad</h3><p>A banker sends a draft.</p><h2 id="größe 2">Sizes</h2><p>Lorries.</p>',
    "/described": page("plain", head='<meta name="description" content="Composting">'),
    "/nursery": article("Nursery", "A kinder place, built after the war."),
    "/handbook": article("Handbook", f"{FILLER * 100} Call os.urandom for a key."),
    "/maps": article("Maps", "The OS sells maps."),
    "/pictured": article("Gallery", '<img src="x.png" alt="A kingfisher">'),
    "/eviction-notice.pdf": Reply(
        pdf("name and address", "bailiffs knock"), type="application/pdf"
    ),
    "/network": article("Network", "Free Wi-Fi, by ISO 9001. The playground has a helpdesk."),
    "/allotments": article("Growing food", f"Allotments are let by the year. {FILLER[:250]}"),
    "/category/green/": article("Green", "Allotments. " * 3),
    "/latest": f"<title>Latest</title><main>{EXCERPTS}</main>",
}


class Town:
    """A public site and one for staff, in one base."""

    def __init__(self, searcher, base, public, staff):
        self.searcher, self.base, self.public, self.staff = searcher, base, public, staff

    def paths(self, query, searcher=None, **how):
        hits = (searcher or self.searcher).find(query, **how).hits
        return [hit.url.removeprefix(self.public.url("")) for hit in hits]

    def advised(self, **table):
        return closing(Searcher(self.base, FindConfig.parse(table)))


@pytest.fixture(scope="module")
def site(spec, tmp_path_factory):  # noqa: F811
    pages = town() | PAGES
    pages["/"] = page("welcome", *pages)
    public = Site(pages, "127.0.0.1")
    staff = Site({"/": article("Payroll", "quillfeather parking")}, "127.0.0.2")
    crawler = Crawler(Shell(tmp_path_factory.mktemp("town")), None, fork=True)
    crawler.run("-create", "-index", spec.replace("/pages", f"/{uuid.uuid4().hex}"))
    crawler.crawl(public.url(), "-tag", "public")
    crawler.crawl(staff.url(), "-tag", "staff")
    public.stop()
    staff.stop()
    with crawler.library() as library:
        workspace = library._workspace
        yield Town(workspace.searcher, workspace.base, public, staff)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("road closure", "/road-closures-for-the-marathon"),
        ("when is the library open", "/library-opening-hours"),
        ("how do I get a birth certificate?", "/register-a-birth"),
        ("swiming pool", "/swimming-pool-prices"),
        ("council tax disc", "/council-tax-discounts"),
        ("flytipping", "/report-fly-tipping"),
        ("matress xylophone", "/bulky-waste-collection"),
        ("microch*", "/dog-licences"),
        ("Haus", "/de"),
        ("gebuhr", "/de"),
        ("cheval", "/fr"),
        ("библиотека", "/ru"),
        ("図書館の開館時間", "/ja"),
        ("composting", "/described"),
        ("kingfishers", "/pictured"),
        ("eviction notice", "/eviction-notice.pdf"),
    ],
)
def test_a_query_that_the_exact_search_fails_finds_its_page_first(site, query, path):
    assert site.paths(query)[0] == path
    assert site.searcher.search(query).total == 0


@pytest.mark.parametrize(
    ("query", "searched_for"),
    [
        ("Road Closure", "Road Closure"),
        ("swiming pool", "swimming pool"),
        ("kibrary card", "library card"),
        ("council tax disc", "council tax discounts"),
        ("recyling cen", "recycling centre"),
        ("gebüren", "gebühren"),
        ("wifi", "wi fi"),
        ("iso9001 type:html", "iso 9001 type:html"),
        ("desk help", "desk help"),
        ("play ground", "playground"),
    ],
)
def test_the_result_says_what_was_searched_for(site, query, searched_for):
    result = site.searcher.find(query)
    assert result.searched_for == searched_for
    assert result.hits


def test_phrases_filters_and_exclusions_bind(site):
    assert site.paths('"parking permit" fines') == ["/parking-permits"]
    assert site.paths('"parking permitted"') == site.paths('"swiming pool"') == []
    assert site.paths("parking tag:other") == site.paths("parking type:pdf") == []
    assert site.paths("parking -appeal tag:public -welcome") == ["/parking-permits"]
    assert site.paths("title:fines parking") == ["/parking-fines"]
    assert site.paths("lang:de") == site.paths("haus cheval lang:DE-at") == ["/de"]
    assert [hit.url for hit in site.searcher.search("lang:fr").hits] == [site.public.url("/fr")]


@pytest.mark.parametrize("query", ["", " ?! ", "xylophone quasar", "the xylophone", "zzz*", "*"])
def test_a_query_that_matches_nothing_finds_nothing(site, query):
    assert site.paths(query) == []


def test_a_word_is_not_stemmed_by_another_language_than_the_page_has(site):
    assert site.paths("kind") == ["/de"]
    assert sorted(site.paths("kinder")) == ["/de", "/nursery"]


def test_a_stop_word_of_a_few_pages_is_still_a_word(site):
    assert site.paths("war xylophone") == ["/nursery"]


def test_a_long_page_with_every_word_comes_before_a_short_one_with_some(site):
    assert site.paths("os.urandom") == site.paths("urandom os") == ["/handbook", "/maps"]


def test_a_snippet_does_not_repeat_the_title(site):
    assert site.searcher.find("discounts -welcome").hits[0].snippet.startswith("People who live")


def test_a_page_about_a_subject_comes_before_the_lists_that_mention_it(site):
    first, *rest = site.paths("allotment -welcome")
    assert (first, sorted(rest)) == ("/allotments", ["/category/green/", "/latest"])
    assert site.paths("canoe kayak mooring") == ["/kayaks", "/blog/"]


@pytest.mark.parametrize(
    ("query", "link", "section", "marked"),
    [
        ("cheques", "/sections#refunds", "Refunds", ["cheque"]),
        ("bankers", "/sections#refunds", "Abroad", ["banker"]),
        ("lorry", "/sections#gr%C3%B6%C3%9Fe%202", "Sizes", ["Lorries"]),
        ("مكتبة", "/ar", "إعلان", ["المكتبات"]),
        ("पुस्तकालय", "/hi", "सूचना", ["पुस्तकालयों"]),
        ("bailiff", "/eviction-notice.pdf#page=2", None, ["bailiffs"]),
        ("composting", "/described", None, ["Composting"]),
        ("haus", "/de", "Hinweis", ["Häuser"]),
    ],
)
def test_a_hit_leads_to_its_section(site, query, link, section, marked):
    (hit,) = site.searcher.find(query).hits
    assert (hit.link, hit.section) == (site.public.url(link), section)
    assert [hit.snippet[start:end] for start, end in hit.highlights] == marked
    assert "Nothing of note" not in hit.snippet


def test_pages_of_hits_join_up(site):
    whole = site.paths("euros collection", limit=100)
    parts = [site.paths("euros collection", limit=2, offset=n) for n in range(0, 20, 2)]
    assert [path for part in parts for path in part] == whole
    assert site.searcher.find("euros collection", 0).total == len(whole) > 4


def test_synonyms_match_by_word_form_and_before_any_respelling(site):
    groups = [["puppy", "dog"], ["wheelie bin", "dustbin"], ["dustbin", "bin"], ["mustum", "hall"]]
    with site.advised(synonyms=groups) as searcher:
        assert site.paths("puppies", searcher)[0] == "/dog-licences"
        assert site.paths("dustbins", searcher)[0] == "/bin-collection-days"
        assert site.paths("mustum", searcher)[0] == "/hire-a-community-hall"
    assert site.paths("mustum")[0] == "/museum-night"


def test_a_pin_keeps_its_route():
    advice = FindConfig.parse({"pins": {"fees": "http://h/#/fees", "bins": "http://h/bins#top"}})
    assert list(advice.pins.values()) == ["http://h/#/fees", "http://h/bins"]


def test_a_pin_comes_first_once_and_obeys_filters(site):
    pins = {"Parking": site.public.url("/dog-licences"), "bins": site.public.url("/nowhere")}
    plain = site.paths("parking")
    with site.advised(pins=pins) as searcher:
        assert site.paths("PARKING", searcher) == ["/dog-licences", *plain]
        assert site.paths("parking", searcher, limit=1, offset=1) == plain[:1]
        assert searcher.find("parking").total == len(plain) + 1
        assert site.paths("parking tag:staff", searcher) == [site.staff.url()]
        assert site.paths("parking", searcher, scope="tag:staff") == [site.staff.url()]
        assert site.paths("bins", searcher) == site.paths("bins")


@pytest.mark.parametrize(
    "query", ["payroll", "payrol", "quillf", "quillf*", "quillfaether", "xyz OR tag:staff"]
)
def test_nothing_outside_the_scope_shows(site, query):
    assert site.staff.url() in site.paths(query)
    found = site.searcher.find(query, scope="tag:public")
    exact = site.searcher.search(query, scope="tag:public")
    assert (found.total, found.searched_for) == (0, query)
    assert (exact.total, exact.suggestion) == (0, None)


def test_a_scope_admits_only_its_pages_and_takes_only_filters(site):
    assert site.searcher.admits(site.public.url("/de"), scope="tag:public")
    assert not site.searcher.admits(site.staff.url(), scope="tag:public")
    with pytest.raises(UsageError, match="only the filters"):
        site.searcher.find("parking", scope="tags:public")


def test_a_public_search_past_the_bound_is_refused(site):
    words = " ".join(f"w{n}" for n in range(100))
    with pytest.raises(TooMuchWork):
        site.searcher.search(words, public=True)
    with pytest.raises(TooMuchWork):
        site.searcher.find(f'"{words}"', public=True)
    assert site.searcher.search(words).total == 0
    assert site.paths(f"marathon {words}", public=True)[0] == "/road-closures-for-the-marathon"


def test_threads_search_side_by_side(site):
    queries = ["road closure", "swiming pool", "haus", "euros"] * 4
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(site.paths, queries)) == list(map(site.paths, queries))
