"""A page's hash routes are read by the same rules as its other references."""

import pytest

from crawler.extract.html.hash_routes import with_routes
from crawler.extract.read_by_type import extract


def read(markup, url="http://h/app/"):
    body = markup.encode()
    return with_routes(extract(url, body, "text/html", "utf-8"), url, body, "utf-8")


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ('<meta http-equiv="refresh" content="0;url=#/fees">', "http://h/app/#/fees"),
        ('<meta http-equiv=" Refresh " content="0;url=#/fees">', "http://h/app/#/fees"),
        ('<noscript><meta http-equiv="refresh" content="0;url=#/fees"></noscript>', None),
        ('<meta http-equiv="refresh" content="60;url=#/fees">', None),
    ],
)
def test_a_refresh_to_a_route_counts_if_a_browser_follows_it_at_once(head, target):
    assert read(f"<head>{head}</head><p>Welcome</p>").refresh_to == target


@pytest.mark.parametrize(
    ("base", "route"), [("/other/", "http://h/other/#/fees"), ("data:,x", "http://h/app/#/fees")]
)
def test_a_route_resolves_against_a_usable_base_element(base, route):
    found = read(f'<base href="{base}"><a href="#/fees">Fees</a>')
    assert (route, "link") in found.links
