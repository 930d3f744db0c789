import pytest

from indexer_hooks.text.url_variants import parse


def family(path, language="de"):
    return parse(f"https://example.org{path}", language).family


@pytest.mark.parametrize(
    "path",
    [
        "/docs/fees/",
        "/docs/fees/index.html",
        "/docs/fees.de.html",
        "/docs/fees.md",
        "/docs/_sources/fees.rst.txt",
        "/docs/fees?format=txt&lang=de",
        "/de-AT/docs/stable/fees",
        "/docs/15/fees.html",
        "/v2/docs/fees",
        "/docs/3.1rc1/fees",
        "/docs/2.0.0-beta.2/fees",
        "/docs/release-1.4/fees",
        "/docs/fees?version=2.1",
        "/docs/fees/amp/",
    ],
)
def test_a_family_has_no_version_language_or_format(path):
    assert family(path) == family("/docs/fees")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/it/contact", "/contact"),
        ("/releases/3.1/", "/releases/3.2/"),
        ("/tickets/12/comments", "/tickets/13/comments"),
        ("/2023/fees", "/2024/fees"),
        ("/?p=1", "/?p=2"),
        ("/print", "/"),
        ("/#/fees", "/#/bins"),
    ],
)
def test_other_pages_have_other_families(one, other):
    assert family(one) != family(other)


def test_the_order_of_versions():
    versions = ["stable", "", "latest", "3", "3.12", "3.9", "2.x", "next"]
    addresses = [parse(f"http://h/docs/{each}/fees", None) for each in reversed(versions)]
    addresses.sort(key=lambda address: address.currency, reverse=True)
    assert [address.version for address in addresses] == versions
