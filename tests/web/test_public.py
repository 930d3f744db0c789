"""The search as the public gets it: from another site, within a scope, and under load."""

import asyncio
import threading

import pytest

from crawler.web import thread_pools
from tests.support.browser import Web, basic, eventually
from tests.support.servers import Reply, article, town


def test_another_site_may_embed_the_search(embedded, serve):
    site, ours = serve(town()), {"Origin": "https://town.example"}
    embedded.crawl(site.url())
    web = Web(embedded, "-search_only", "-allow_origin", "https://town.example")
    answer = web.get("/api/find", q="road closure", headers=ours)
    assert answer.headers["Access-Control-Allow-Origin"] == "https://town.example"
    assert answer.json()["hits"][0]["url"].endswith("marathon")
    assert answer.json() == embedded.json("-find", "road closure")
    refused = web.get("/api/find", 400, limit=-1, headers=ours)
    assert refused.headers["Access-Control-Allow-Origin"] == "https://town.example"
    other = web.get("/api/find", q="road", headers={"Origin": "https://other.example"})
    assert other.headers["Access-Control-Allow-Origin"] is None
    assert "javascript" in web.get("/widget.js").headers["Content-Type"]
    assert site.url("/library-opening-hours") in web.get("/", q="when is the library open").text


def test_an_allowed_site_cannot_read_the_dashboard(embedded):
    web = Web(embedded, "-allow_origin", "HTTPS://Town.example:443/", password="sesame")

    def allowed(path):
        headers = {"Origin": "https://town.example", **basic("sesame")}
        answer = eventually(lambda: web.get(path, headers=headers))
        return answer.headers["Access-Control-Allow-Origin"]

    assert allowed("/api/search") == "https://town.example"
    assert allowed("/api/status") is allowed("/dashboard") is allowed("/changes.atom") is None


def test_a_scope_keeps_staff_pages_from_the_public(crawler, serve):
    public = serve(town())
    staff = serve({"/": article("Payroll", "quillfeather", "/notes", lang="de")})
    staff["/notes"] = Reply("quillfeather", type="text/plain")
    crawler.crawl(public.url(), "-tag", "public")
    crawler.crawl(staff.url(), "-tag", "staff")
    web = Web(crawler, "-search_only", "-scope", "tag:public")
    assert public.url("/dog-licences") in web.get("/api/find", q="dogs").text
    queries = ("payroll", "payroll OR tag:staff", "tag:staff", "-dog", "dog OR", "quillfeathr")
    for path in ("/api/find", "/api/search", "/"):
        for query in (*queries, "quillf", "quill*", '"payroll'):
            text = web.get(path, q=query).text
            assert "quillfeather" not in text and staff.host not in text, (path, query)
    staff_site = staff.url().split("/")[2]
    for path in ("/api/find", "/api/search"):
        for site in (staff_site, f"{staff_site} OR tag:staff"):
            assert web.get(path, site=site).json()["total"] == 0
    for path in ("/text", "/api/text"):
        hidden, unknown = (web.get(path, 404, url=staff.url(end)) for end in ("/", "/never"))
        assert hidden.text == unknown.text
        web.get(path, url=public.url())
    assert web.get("/", q="dog").texts("option") == []

    german = Web(crawler, "-search_only", "-scope", "lang:de OR type:text")

    def check_menus():
        assert german.get("/").texts("option") == ["all types", "html", "text"]

    eventually(check_menus)
    german.get("/text", 404, url=public.url("/dog-licences"))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (("-scope", "tag:public"), "-search_only"),
        (("-search_only", "-scope", "public"), "tag:"),
        (("-search_only", "-scope", " "), "tag:"),
        (("-allow_origin", "https://town.example/search"), "no path"),
        (("-stylesheet", "missing.css"), "missing.css"),
        (("-stylesheet", "~no-such-user/a.css"), "a.css"),
    ],
)
def test_a_slip_in_what_is_offered_is_one_line(embedded, options, named):
    (line,) = embedded.run("-serve", 0, *options, code=2).stderr.splitlines()
    assert options[-2] in line and named in line


def test_a_search_past_the_bound_is_refused_and_stays_in_the_form(embedded):
    web, query = Web(embedded, "-search_only"), " ".join(f"w{n}" for n in range(150))
    assert web.get("/api/search", 400, q=query).json()["error"]
    refused = web.get("/", 400, q=query, exact="true")
    assert refused.texts("[role=alert]") and query in refused.text


def test_costly_searches_keep_no_usual_one_waiting():
    may_end = threading.Event()

    @thread_pools.searching
    def search(q):
        return may_end.wait(30) if "*" in q else q

    async def crowd():
        costly = [asyncio.ensure_future(search(q="a*")) for _ in range(20)]
        assert await search(q="fee") == "fee"
        refused = [each for each in costly if each.done()]
        may_end.set()
        answers = await asyncio.gather(*costly, return_exceptions=True)
        assert refused and all(isinstance(each.exception(), thread_pools.Busy) for each in refused)
        assert answers.count(True) == len(costly) - len(refused) >= 6

    asyncio.run(crowd())


def test_a_scope_that_holds_no_page_is_warned_of(embedded):
    web = Web(embedded, "-search_only", "-scope", "tag:pubilc")
    web.process.terminate()
    assert b"tag:pubilc" in web.process.communicate(timeout=30)[1]


@pytest.mark.parametrize(
    ("address", "options"), [("0.0.0.0:0", ()), (0, ("-allow_origin", "https://town.example"))]
)
def test_a_server_for_the_public_has_no_dashboard_without_a_password(embedded, address, options):
    web = Web(embedded, *options, address=address)
    web.get("/api/find", q="fees", headers={"Host": "search.town.example"})
    for path in ("/dashboard/runs", "/api/changes", "/metrics"):
        web.get(path, 404, headers=basic(""))


def test_all_but_the_search_needs_the_password(embedded):
    web = Web(embedded, address="0.0.0.0:0", password="sés:ame")
    for path in ("/dashboard/runs", "/dashboard/runs/", "/api/changes", "/changes.atom"):
        for wrong in ({}, basic("sés"), {"Authorization": "Basic é"}):
            assert "Basic" in web.get(path, 401, headers=wrong).headers["WWW-Authenticate"]
    web.get("/api/changes", headers=basic("sés:ame"))
    assert "Dashboard" in web.get("/", headers=basic("sés:ame")).text
    assert "Dashboard" not in web.get("/").text
    assert "/api/status" not in web.get("/openapi.json").text


def test_no_route_ignores_a_parameter(embedded):
    web = Web(embedded)
    for path in web.get("/openapi.json").json()["paths"]:
        assert '"tag"' in web.get(path, 400, tag="public").json()["error"], path
    assert "more than once" in web.get("/api/find?site=a.example&site=b.example", 400).text
    web.get("/dashboard/runs", 400, home=1)
    web.get("/", q="fees", utm_source="newsletter")
    web.get("/widget.js", ver="6.5")
