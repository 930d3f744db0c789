"""A crawl that takes less than its user may expect says why."""

from tests.support.servers import page


def test_a_home_page_that_says_nofollow(crawler, serve):
    site = serve({"/": page("home", "/a", head='<meta name="robots" content="nofollow">')})
    assert b"says nofollow" in crawler.run("-robot_delay", 0, "-depth", -1, site.url()).stdout
    assert b"says nofollow" in crawler.run("-status").stdout
    assert b"says nofollow" not in crawler.run("-update", "-noheuristics").stdout
