"""The links that no anchor makes: a crawl follows them, and `gromit` and `Survey` do not."""

import pytest

from crawler.survey import Survey
from tests.support.servers import Reply, page


def test_a_refresh_header_is_a_redirect(crawler, serve):
    site = serve({"/": page("home", "old"), "/new": page("arrived")})
    site["/old"] = Reply("<p>One moment.", headers={"Refresh": "0; url=/new"})
    crawler.crawl(site.url())
    assert crawler.search("arrived") == site.urls("/new")
    assert crawler.status(site.url("/old")) == "redirected"


def test_pages_named_only_in_the_head(crawler, serve):
    rels = {"/cy": '"alternate" hreflang="cy"', "/next": "next", "/prev": "prev", "/me": "author"}
    head = "".join(f'<link rel={rel} href="{path}">' for path, rel in rels.items())
    site = serve({path: page(f"croeso {path}") for path in rels})
    site["/"] = page("home", head=head)
    crawler.crawl(site.url())
    assert crawler.search("croeso") == site.urls("/cy", "/next", "/prev")


def test_a_link_header_counts_for_four_relations_only(crawler, serve):
    named = '</2>; rel="next", </cy>; rel=alternate; hreflang=cy, </api>; rel="service"'
    site = serve({path: page(f"word {path}") for path in ("/2", "/cy", "/api")})
    site["/"] = Reply(page("home", "copy"), headers={"Link": named})
    site["/copy"] = Reply(page("word copied"), headers={"Link": "</2>; rel=canonical"})
    crawler.crawl(site.url())
    assert site.asked() == ["/", "/2", "/copy", "/cy"]
    assert crawler.row(site.url("/copy"))["duplicate_of"] == site.url("/2")


@pytest.mark.parametrize("tool", ["gromit", "Survey"])
def test_the_other_tools_request_what_release_1_did(shell, serve, monkeypatch, tool):
    monkeypatch.setenv("no_proxy", "*")
    site = serve({"/logout": page("bye")})
    site["/"] = page("home", "logout", "old", "notes.md")
    site["/old"] = Reply("<p>Wait", headers={"Refresh": "0; url=/new", "Link": "</2>; rel=next"})
    site["/notes.md"] = Reply("[annex](/annex)", type="text/markdown")
    if tool == "gromit":
        shell.run("gromit", "--delay", 0, "-mirror", site.url())
    else:
        Survey(site.url(), depth=4).crawl()
    asked = {request.path for request in site.log}
    assert asked == {"/robots.txt", *site.pages}
