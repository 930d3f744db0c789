"""What the pages show of one eventful base, over HTTP and in Chromium."""

import contextlib
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.browser import Web, eventually
from tests.support.harness import Crawler, Shell
from tests.support.servers import Reply, Site, hub, page

pytestmark = pytest.mark.xdist_group("web")

MARKUP = "<img src=x onerror=go()><script>go()</script>"
ESCAPED = MARKUP.replace("<", "&lt;")
LONG = "\n".join(f"line {n} of the long report" for n in range(6000))
ATOM = "{http://www.w3.org/2005/Atom}"


def eventful(stack, folder, socket):
    shell = Shell(folder)
    stack.callback(lambda: [(process.kill(), process.wait()) for process in shell.started])
    crawler = Crawler(shell, socket)
    town, archive = Site({}, "127.0.0.1"), Site(hub(12), "127.0.0.2")
    stack.callback(town.stop)
    stack.callback(archive.stop)
    town["/fees"] = page(f"the parking fee is ten {ESCAPED}", title=f"Fees {ESCAPED}")
    town["/report"] = Reply(f"leaf {LONG}", type="text/plain")
    town["/private"] = page("confidential", head='<meta name="robots" content="noindex">')
    town["/" + "wide" * 40] = page("wide" * 40, title="wide" * 40)
    town["/"] = page("town", *town.pages, "/gone", "javascript:go()")
    crawler.run("-create")
    crawler.run("-robot_delay", 0, "-depth", -1, "-tag", MARKUP, town.url(), archive.url())
    town["/fees"] = town.pages["/fees"].replace("is ten", "is twelve")
    archive.pages = {"/": archive.pages["/"]}
    crawler.refresh(code=3)
    web = Web(crawler)
    eventually(lambda: web.get("/dashboard"))
    return SimpleNamespace(crawler=crawler, town=town, archive=archive, web=web)


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    made = {}
    with contextlib.ExitStack() as stack:

        def base(socket):
            if socket not in made:
                made[socket] = eventful(stack, tmp_path_factory.mktemp("web"), socket)
            return made[socket]

        yield base


@pytest.fixture
def base(bases, mysql_socket):
    return bases(mysql_socket)


def every_page(base):
    fees = base.town.url("/fees")
    return [
        *("/", "/?q=fee+OR+wide", "/?q=leaf&page=2", f"/text?url={fees}&q=fee", "/api"),
        *(f"/dashboard{end}" for end in ("", "?home=1", "?home=2", "/homes", "/changes", "/held")),
        *(
            f"/dashboard/{end}"
            for end in (
                "broken",
                "failing",
                f"links?url={fees}",
                "runs",
                "explain",
                f"diff?url={fees}",
            )
        ),
        *(f"/dashboard/explain?url={url}" for url in (fees, "javascript:go()")),
    ]


def test_hits_come_in_pages_with_their_words_marked(base):
    first, second = (base.web.get("/", q="leaf", page=number) for number in (1, 2))
    assert (first.texts(".tally"), second.texts(".tally")) == (
        ["1–10 of 17 pages"],
        ["11–17 of 17 pages"],
    )
    assert len(set(first.texts(".address") + second.texts(".address"))) == 17
    assert base.web.get("/", q='"parking fee"').texts(".hits mark") == ["parking fee"]


def test_filters_hold_whatever_the_query(base):
    site = base.town.url().split("/")[2]

    def found(**query):
        return {hit["url"] for hit in base.web.get("/api/search", **query).json()["hits"]}

    assert found(q="leaf", type="text") == base.town.urls("/report")
    assert found(q="word1 OR town", site=site) == base.town.urls("/")
    assert found(q='"word1', site=site) == found(q="OR word1", site=site) == set()
    assert base.web.get("/", q="parkign", site=site).texts(".verdict a") == ["parking"]
    assert base.web.get("/").texts("#type option") == ["all types", "html", "text"]


def test_a_long_text_comes_in_parts_that_lose_nothing(base):
    url = base.town.url("/report")
    parts = [base.web.get("/api/text", url=url, part=n).json()["text"] for n in (1, 2)]
    assert "".join(parts).split() == f"leaf {LONG}".split()
    base.web.get("/api/text", 404, url=url, part=3)


def test_the_api_answers_as_the_commands_do_and_as_it_is_described(base):
    web, crawler, fees = base.web, base.crawler, base.town.url("/fees")
    assert web.get("/api/search", q="fee").json() == crawler.json("-search", "fee")
    assert web.get("/api/changes", home="").json() == crawler.json("-changes")
    explained, status = web.get("/api/explain", url=fees).json(), web.get("/api/status").json()
    assert explained == crawler.json("-explain", fees)
    shapes = web.get("/openapi.json").json()["components"]["schemas"]
    found, exact = (web.get(f"/api/{name}", q="fee").json() for name in ("find", "search"))
    for name, answer in {
        "Explanation": explained,
        "Status": status,
        "HomeStatus": status["home_pages"][0],
        "TextPart": web.get("/api/text", url=fees).json(),
        "Findings": found,
        "Hit": found["hits"][0],
        "ExactHit": exact["hits"][0],
    }.items():
        assert set(shapes[name]["required"]) == answer.keys(), name
    assert "code points" in shapes["Hit"]["properties"]["highlights"]["description"]
    assert "date-time" not in str(shapes)
    assert web.get("/api/status", offset=1).json()["home_pages"][0]["url"] == base.archive.url()
    assert {"/api/search", "/changes.atom"} < web.get("/openapi.json").json()["paths"].keys()


def test_the_dashboard_shows_what_needs_a_look(base):
    web = base.web
    # The 12 held pages are gone, so 5 of the 17 are fresh.
    assert web.get("/dashboard").texts(".figures dd") == ["17", "29%", "0", "12", "13"]
    assert web.get("/dashboard/homes").texts("tbody th a") == [base.archive.url(), base.town.url()]
    assert len(web.get("/dashboard/held", home=2).texts(".rows li")) == 12
    assert web.get("/dashboard/held", home=1).texts(".rows li") == ["No removal is held."]
    broken = web.get("/dashboard/broken", home=1).texts(".rows a")
    assert broken == [base.town.url("/gone"), base.town.url()]
    assert web.get("/dashboard/runs").texts("tbody th") == ["2 attention", "1 done"]
    (verdict,) = web.get("/dashboard/explain", url=base.town.url("/private")).texts(".verdict")
    assert "not in the index" in verdict and "noindex" in verdict


def test_a_change_is_shown_word_by_word(base):
    for answer in (
        base.web.get("/dashboard/changes", kind="changed"),
        base.web.get("/dashboard/diff", url=base.town.url("/fees")),
    ):
        assert (answer.texts("del mark"), answer.texts("ins mark")) == (["ten"], ["twelve"])


def test_the_feed_carries_changes_as_text(base):
    feed = ElementTree.fromstring(base.web.get("/changes.atom", kind="changed").text)
    (content,) = feed.iter(f"{ATOM}content")
    assert content.get("type") == "text" and not list(content)
    assert "+ leaf the parking fee is twelve <img" in content.text


def test_prometheus_can_read_the_metrics(base):
    families = text_string_to_metric_families(base.web.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert values["webbase_pages", "not_found"] == 13
    assert values["webbase_home_pages_held", base.archive.url()] == 12
    assert values["webbase_last_run_outcome", "attention"] == 1


def test_a_parameter_that_is_left_empty_takes_its_default(base):
    def answer(path, **query):
        return base.web.get(path, **query).json()

    assert answer("/api/search", q="leaf", limit="", offset="") == answer("/api/search", q="leaf")
    assert answer("/api/search", q="", limit="", offset="") == {"total": 0, "hits": []}
    assert answer("/api/changes", days="", kind="", home="") == answer("/api/changes")
    base.web.get("/dashboard/changes", days="", page="")


def test_wrong_requests_get_a_named_refusal(base):
    web = base.web
    assert "limit" in web.get("/api/search", 400, q="leaf", limit=-1).json()["error"]
    assert "1000" in web.get("/api/search", 400, q="leaf", limit=1001).json()["error"]
    assert "1,000" in web.get("/api/search", 400, q="x" * 1001).json()["error"]
    assert "url" in web.get("/api/explain", 400).json()["error"]
    assert "home" in web.get("/api/changes", 400, home=10**30).json()["error"]
    assert "days" in web.get("/api/changes", 400, days="nan").json()["error"]
    assert web.get("/dashboard/explain", 400, url="no address").texts("[role=alert]")
    web.get("/dashboard/diff", 400, url=base.town.url(), at="0001-01-01T00:00+09:00")
    web.get("/dashboard", 404, home=99)
    web.get("/api/search", 405, method="POST")
    web.get("/dashboard", 421, headers={"Host": "elsewhere.test"})
    assert web.get("/healthz", method="HEAD").text == ""


def test_search_only_shows_indexed_pages_and_nothing_else(base):
    public = Web(base.crawler, "-search_only")
    for path in ("/dashboard", "/api/status", "/api/changes", "/api/explain", "/changes.atom"):
        public.get(path, 404)
    public.get("/metrics", 404)
    described = public.get("/openapi.json").json()["paths"]
    assert described.keys() == {"/api/find", "/api/search", "/api/text", "/healthz"}
    assert "dashboard" not in public.get("/", q="nothing", headers={"Host": "search.test"}).text
    assert "word0" in public.get("/text", url=base.archive.url("/p0")).text
    hidden, unknown = (public.get("/text", 404, url=base.town.url(p)) for p in ("/private", "/x"))
    assert hidden.text == unknown.text


def test_every_page_fits_a_phone_loads_only_from_us_and_keeps_text_as_text(bases, browser):
    base, asked, complaints = bases(None), [], []
    tab = browser.new_page(viewport={"width": 360, "height": 700})
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    for path in every_page(base):
        response = tab.goto(base.web.url + path)
        assert response.status == 200, path
        assert "default-src 'none'" in response.headers["content-security-policy"]
        width, foreign, schemes = tab.evaluate("""() => [
            document.documentElement.scrollWidth,
            document.querySelectorAll("script, main img").length,
            [...new Set([...document.links].map(link => link.protocol))],
        ]""")
        assert (width, foreign, schemes) == (360, 0, ["http:"]), path
    assert all(url.startswith(base.web.url) for url in asked) and not complaints


def test_the_search_works_by_keyboard(bases, browser):
    base, tab = bases(None), browser.new_page()
    tab.goto(base.web.url)
    tab.wait_for_selector("[name=q]:focus")
    tab.keyboard.type("parkign")

    def follow(label):
        for _ in range(20):
            if tab.evaluate("document.activeElement.innerText") == label:
                break
            tab.keyboard.press("Tab")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

    for label in ("Search", "parking", "Cached text"):
        follow(label)
    assert tab.inner_text("h1") == f"Fees {MARKUP}"
    assert tab.inner_text("article mark") == "parking"


def test_the_colours_follow_the_system(bases, browser):
    tab, brightness = browser.new_page(), {}
    tab.goto(bases(None).web.url)
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = int(colour.removeprefix("rgb(").split(",")[0])
    assert brightness["dark"] < 60 and brightness["light"] > 200
