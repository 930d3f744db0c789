"""Real site software, with no tuning."""

import re

import pytest

LOGIN = """
    [hosts."127.0.0.1".login_form]
    url = "{}"
    user = "{}"
    password = "{}"
"""


@pytest.fixture
def mysql_socket():
    """A site takes long to build, and nothing here depends on the database."""
    return


def test_wordpress(crawler, real):
    site = real("wordpress")
    assert crawler.crawl(site.url(), seconds=200)["requests"] <= 110
    assert not re.search("wp-login|replytocom", site.log())
    assert len(crawler.search("hundesteuer")) <= 8
    site.edit()
    crawler.refresh(seconds=200)
    posts = re.compile(r"/\d{4}/\d\d/[a-z][^/]*/$|/emergency-notices/$")
    assert set(filter(posts.search, crawler.changes("changed"))) == {
        site.url("/emergency-notices/")
    }
    assert crawler.search('"boil tap water"') and not crawler.search('"seven museums"')


def test_mediawiki(crawler, real):
    site = real("mediawiki")
    assert crawler.crawl(site.url(), seconds=200)["requests"] <= 72
    assert 36 <= len(crawler.search("type:html")) <= 38
    assert not crawler.search('"jump to navigation"')
    site.edit()
    assert crawler.refresh(seconds=200)["changed"] <= 6
    assert crawler.search("150 euros") == {site.url("/index.php/Parking_permits")}


def test_mkdocs(crawler, real):
    site = real("mkdocs")
    crawler.crawl(site.url(), "-sitemap_delay", 0)
    assert not crawler.search('"skip to content"')
    site.edit()
    assert crawler.update()["requests"] <= 2
    assert crawler.search('"boil tap water"') == {site.url("/waste/boil-water-notice/")}


def test_an_apache_listing_of_documents(crawler, real):
    site = real("listing")
    assert crawler.crawl(site.url(), seconds=200)["requests"] <= 45
    assert all(map(crawler.search, ["acme asphalt", '"standard contract"', '"audit notes"']))
    rows = crawler.sql("SELECT title FROM pages WHERE in_index = 1")
    assert not [row for row in rows if re.match("$|untitled|Microsoft Word", row["title"] or "")]


def test_login_to_mediawiki(crawler, real):
    site = real("mediawiki", PRIVATE="1")
    form = site.url("/index.php?title=Special:UserLogin")
    crawler.configure(LOGIN.format(form, "Staff", "staffpass-12345"))
    crawler.crawl(site.url(), seconds=200)
    assert crawler.search("vehicle registration") == {site.url("/index.php/Parking_permits")}
    assert not re.search("UserLogout|action=(delete|watch|edit)", site.log())
    assert crawler.refresh(seconds=200)["changed"] == 0


def test_login_to_wordpress(crawler, real):
    site = real("wordpress")
    crawler.configure(LOGIN.format(site.url("/wp-login.php"), "staff", "staffpass"))
    crawler.crawl(site.url(), seconds=200)
    assert crawler.search("quillfeather") == {site.url("/staff-handbook/")}
    assert "logout" not in site.log() and site.log().count("/wp-admin/") <= 2
