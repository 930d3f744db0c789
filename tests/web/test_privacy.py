"""What the public does not get: private pages, and what sites have asked to keep back."""

import stat

import pytest

from tests.support.browser import Web, basic, eventually
from tests.support.servers import Reply, article, town

NOINDEX = '<meta name="robots" content="noindex">'


def log_in(crawler, site):
    crawler.configure(f'[hosts."{site.host}"]\nuser = "crawler"\npassword = "sesame"')


def payroll(request):
    if request.headers.get("if-none-match"):
        return Reply("", 304)
    return Reply(article("Payroll", "quillfeather"), headers={"ETag": '"1"'})


def assert_hidden(web, staff):
    for path in ("/api/find", "/api/search"):
        for query in ("quillfeather", "quillfeathr", "quillf", "quill*", "payroll"):
            found = web.get(path, q=query, limit=0).json()
            assert found["total"] == 0 and "suggestion" not in found, (path, query)
            assert found.get("searched_for", query) == query
    web.get("/api/text", 404, url=staff.url())


def test_a_private_page_is_for_the_owner_until_it_is_published(crawler, serve):
    public, staff = serve(town()), serve({"/": payroll})
    log_in(crawler, staff)
    crawler.crawl(public.url(), staff.url())
    assert [crawler.row(site.url())["private"] for site in (public, staff)] == [0, 1]
    web = Web(crawler, "-search_only", password="sesame")
    assert_hidden(web, staff)
    assert staff.host not in web.get("/").text
    assert web.get("/api/find", q="quillf", headers=basic("sesame")).json()["total"] == 1
    web.get("/api/text", url=staff.url(), headers=basic("sesame"))

    crawler.run("-set", "-public", staff.url())
    assert web.get("/api/find", q="quillf").json()["total"] == 1

    def check_menu():
        assert staff.host in web.get("/").text

    eventually(check_menu)


@pytest.mark.parametrize("change", [("-unset", "public"), ("-tag", "staff")])
def test_an_index_that_lags_gives_nothing_away(embedded, serve, change):
    staff = serve({"/": payroll})
    log_in(embedded, staff)
    embedded.crawl(staff.url(), "-public", "-tag", "open")
    web = Web(embedded, "-search_only", "-scope", "tag:open")
    assert web.get("/api/find", q="quillf").json()["total"] == 1
    # With its cursor ahead, the index is told nothing. Then the cursor is put back.
    (index,) = embedded.sql("SELECT synced_revision FROM indexes")
    embedded.sql("UPDATE indexes SET synced_revision = 1000")
    embedded.run("-set", *change, staff.url())
    embedded.sql(f"UPDATE indexes SET synced_revision = {index['synced_revision']}")
    assert_hidden(web, staff)


def test_a_page_is_private_until_a_stranger_has_loaded_it(embedded, serve):
    staff = serve({"/": payroll})
    embedded.crawl(staff.url())
    log_in(embedded, staff)
    embedded.refresh()
    row = embedded.row(staff.url())
    assert (row["http_code"], row["private"]) == (304, 1)
    embedded.configure("")
    staff["/"] = Reply("", 503)
    embedded.refresh(code=(0, 1, 3))
    assert embedded.row(staff.url())["private"] == 1
    staff["/"] = payroll
    embedded.refresh()
    assert embedded.row(staff.url())["private"] == 0


def test_held_pages_that_say_noindex_stay_hidden_once_they_are_gone(embedded, serve):
    pages = town()
    site = serve(pages)
    embedded.crawl(site.url())
    web, paths = Web(embedded, "-search_only"), list(pages)[1:13]
    marked = {path: pages[path].replace("</head>", f"{NOINDEX}</head>") for path in paths}
    for answers in (marked, dict.fromkeys(paths, Reply("", 404))):
        for path in paths:
            site[path] = answers[path]
        embedded.refresh(code=(0, 1, 3))
        assert embedded.row(site.url(paths[0]))["held"]
        shown = web.get("/api/search", q="type:html", limit=100).json()
        assert shown["total"] == len(pages) - len(paths)
        web.get("/text", 404, url=site.url(paths[0]))


def test_noarchive_keeps_back_only_the_cached_text(embedded, serve):
    head = '<meta name="robots" content="noarchive">'
    site = serve({"/": article("Hearing", "witness", "/notes", head=head)})
    site["/notes"] = Reply(
        "witness notes", type="text/plain", headers={"X-Robots-Tag": "noarchive"}
    )
    embedded.crawl(site.url())
    web = Web(embedded, "-search_only", password="sesame")
    assert web.get("/api/search", q="witness").json()["total"] == 2
    assert "Cached text" not in web.get("/", q="witness").text
    for path in ("/", "/notes"):
        web.get("/api/text", 404, url=site.url(path))
        web.get("/api/text", url=site.url(path), headers=basic("sesame"))


@pytest.mark.parametrize("evidence", ["config", "login"])
def test_an_upgrade_finds_the_private_pages(crawler, serve, evidence):
    public, staff = serve({"/": article("Fees", "parking")}), serve({"/": payroll})
    crawler.crawl(public.url(), staff.url())
    if evidence == "config":
        log_in(crawler, staff)
    else:
        server = f"SELECT server_id FROM start WHERE url = '{staff.url()}'"
        crawler.sql(f"INSERT INTO logins (server_id) {server}")
    crawler.sql("UPDATE alembic_version SET version_num = '0002'")
    crawler.run("-create")
    assert [crawler.row(site.url())["private"] for site in (public, staff)] == [0, 1]
    web = Web(crawler, "-search_only")
    assert_hidden(web, staff)
    crawler.run("-set", "-tag", "any", public.url())
    assert_hidden(web, staff)
    assert web.get("/api/search", q="parking").json()["total"] == 1


def test_other_users_are_shut_out_of_the_data_directory(crawler):
    crawler.run("-create")
    crawler.dir.chmod(0o775)
    crawler.run("-status")
    assert stat.S_IMODE(crawler.dir.stat().st_mode) == 0o770


def test_a_private_server_answers_through_a_proxy_only_with_the_password(crawler, serve):
    crawler.crawl(serve(town()).url())
    proxied = {"X-Forwarded-For": "127.0.0.2"}
    assert "-search_only" in Web(crawler).get("/dashboard", 403, headers=proxied).text
    web = Web(crawler, password="sesame")
    web.get("/api/find", 401, headers=proxied, q="town")
    web.get("/api/find", headers=proxied | basic("sesame"), q="town")
    Web(crawler, "-search_only").get("/api/find", headers=proxied, q="town")
