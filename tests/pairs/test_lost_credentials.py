"""What a site shows to a stranger neither removes a member's pages nor publishes them."""

from dataclasses import replace

import pytest

from tests.support.apps import app, data
from tests.support.gate import Gate
from tests.support.story import not_found_page


def test_a_lost_session_that_looks_like_the_not_found_page_removes_nothing(crawler, serve):
    gate = Gate(serve({}), 4)
    gate.missing = gate.wall = not_found_page
    crawler.configure(gate.config())
    crawler.crawl(gate.site.url())
    del gate.pages["/p0"]
    gate.lifetime = 5
    crawler.refresh()
    assert gate.logins > 2
    assert crawler.indexed() == gate.site.urls("/", "/p1", "/p2", "/p3")


@pytest.mark.slow
def test_a_rendered_page_is_private_until_it_is_built_for_a_stranger(crawler, serve):
    def payroll(request):
        words = "salaries" if "authorization" in request.headers else "vacancies"
        return replace(data(words), headers={"ETag": '"the same for everyone"'})

    site = serve(app() | {"/data/": payroll})
    crawler.configure(f'[hosts."{site.host}"]\nuser = "crawler"\npassword = "sesame"')
    crawler.crawl(site.url(), "-render", "auto")
    assert (crawler.search("salaries"), crawler.row(site.url())["private"]) == ({site.url()}, 1)
    crawler.configure("")
    crawler.refresh()
    assert (crawler.search("vacancies"), crawler.row(site.url())["private"]) == ({site.url()}, 0)
