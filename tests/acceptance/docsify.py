"""A real site that scripts build. It is run only by name, since npm has to download docsify:

./run-tests tests/acceptance/docsify.py --db sqlite
"""


def test_rendered_docsify(crawler, real):
    site = real("docsify")
    assert "-render" in crawler.run("-robot_delay", 0, "-depth", -1, site.url(), code=3).stderr
    crawler.crawl(site.url(), "-render", "auto", seconds=200)
    assert len(crawler.search("type:html")) == 31
    assert crawler.refresh()["rendered"] == 0
    site.edit()
    assert crawler.refresh()["rendered"] == 1
    assert crawler.search("150 euros") == {site.url("/#/parking-permits")}
