"""Rendering and logging in cost a crawl nothing unless it uses them."""

import sys

from tests.support.servers import page

CRAWL = """if True:
    import os, sys
    from crawler import Crawler
    with Crawler(dir=sys.argv[1], config=os.devnull) as crawler:
        crawler.add(sys.argv[2], robot_delay=0, depth=-1)
        assert crawler.update().loaded == 2
    print(*sys.modules)"""


def test_a_plain_crawl_imports_neither_rendering_nor_logging_in(shell, serve):
    site = serve({"/": page("home", "/a"), "/a": page("a")})
    run = shell.run(sys.executable, "-c", CRAWL, shell.cwd, site.url())
    modules = set(run.stdout.decode().split())
    assert "crawler.visit.visitor" in modules
    assert not modules & {"crawler.render", "crawler.login", "playwright"}
