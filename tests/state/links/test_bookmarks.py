"""A walk that is taken up at a bookmark requests what whole walks would."""

import random

import pytest

from crawler import Crawler
from crawler.state.links.reachability import walk_dirty
from crawler.work import writer
from tests.support.servers import page, redirect


def tangle(dice):
    """Pages, redirects and dead links, which lead to each other at random."""
    paths = [f"/{n}" for n in range(40)]
    pages = {"/": page("home", *dice.sample(paths, 8))}
    for path in dice.sample(paths, 32):
        is_page = dice.random() < 0.6
        pages[path] = (
            page(path, *dice.sample(paths, 3)) if is_page else redirect(dice.choice(paths))
        )
    return pages


@pytest.mark.parametrize("seed", range(6))
def test_bookmarks_change_no_request(serve, tmp_path, monkeypatch, seed):
    dice = random.Random(seed)
    site, depth = serve(tangle(dice)), dice.randint(3, 14)

    def crawl(name):
        with Crawler(dir=tmp_path / name, config="/dev/null") as crawler:
            crawler.create(index="none")
            crawler.add(site.url(), depth=depth, robot_delay=0)
            crawler.update()
            return site.asked(), {each.url for each in crawler.documents()}

    with_bookmarks = crawl("one")
    monkeypatch.setattr(writer, "walk_on", walk_dirty)
    assert crawl("other") == with_bookmarks
