"""Cached pages are read again after their rules have changed."""

from crawler.state.session import Session
from tests.support.servers import page


def test_max_time_stops_the_reading_and_later_runs_finish_it(crawler, serve, tmp_path, monkeypatch):
    site = serve({f"/{n}": page(f"word{n} <b>advert</b>") for n in range(3)})
    site["/"] = page("home", *site.pages)
    crawler.crawl(site.url())
    site.visits()
    config = tmp_path / "config.toml"
    config.write_text('ignore_css = "b"')
    whole = Session.member_batches

    def one_by_one(*arguments):
        return ([url_id] for batch in whole(*arguments) for url_id in batch)

    monkeypatch.setattr(Session, "member_batches", one_by_one)
    left = []
    for _ in range(4):
        with crawler.library(config) as library:
            assert library.update(max_time=0.001).changed == 0
        left.append(len(crawler.search("advert")))
    assert left == [3, 2, 1, 0] and not site.visits()
