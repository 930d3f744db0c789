from tests.support.servers import Reply, page


def test_the_inventory_lists_what_each_home_page_holds(crawler, serve, gopher):
    other = serve({})
    links = ["a", "dead", "/outside", other.url(), "mailto:a@b.test"]
    headers = {"Server": "Tiny/1", "Set-Cookie": "session=sesame"}
    site = serve({"/d/": Reply(page('<form action="/post"></form>', *links), headers=headers)})
    site["/d/a"] = page("alpha", "dead", other.url())
    crawler.crawl(site.url("/d/"))
    gopher[""] = gopher.menu(("7", "/find"), ("h", f"URL:{other.url()}"), ("0", "/gone"))
    crawler.crawl(gopher.url(), "-tag", "hole")

    web, hole = crawler.json("-inventory")["home_pages"]
    codes = {"/d/": 200, "/d/a": 200, "/d/dead": 404, "/outside": "?"}
    assert web["track"] == {site.url(path): code for path, code in codes.items()}
    assert web["errors"] == {site.url("/d/dead"): "not_found, 404"}
    assert web["referrers"][site.url("/d/dead")] == [site.url("/d/"), site.url("/d/a")]
    assert (web["offsites"], web["non_http"]) == ({other.url(): 2}, {"mailto:a@b.test": 1})
    assert (web["server_tags"], web["cookies"]) == ({"Tiny/1": 3}, ["session"])
    assert (web["forms"], web["parsed_page_count"]) == ({site.url("/post"): 1}, 2)
    assert (hole["forms"], hole["offsites"]) == ({gopher.url("/7/find"): 1}, {other.url(): 1})
    assert (list(hole["errors"]), hole["cookies"]) == ([gopher.url("/0/gone")], [])

    site.visits()
    text = crawler.run("-inventory", "-where_start", "tag IS NULL").stdout.decode()
    assert "cookies: session\n" in text and f"linked from {site.url('/d/a')}" in text
    assert "sesame" not in text and "gopher" not in text
    assert site.log == other.log == []
