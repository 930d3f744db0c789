"""No test here opens a socket: connecting is replaced by a note of where it would have gone."""

import pytest

from crawler.fetch.network import dialer, dns
from tests.support import fetching

bench = fetching.bench

PUBLIC, PRIVATE = "93.184.216.34", "10.1.2.3"
HOME = ("http://home.test/",)


@pytest.fixture(autouse=True)
def dialled(bench, monkeypatch):
    addresses = []

    async def note(candidates, port):
        addresses.extend(candidates)
        raise ConnectionRefusedError

    monkeypatch.setattr(dialer, "open_connection", note)
    bench.names |= {"home.test": [PUBLIC], "inner.test": [PRIVATE]}
    return addresses


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1"),
        *("169.254.1.1", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
        *("::ffff:7f00:1", "::ffff:6440:1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_a_public_site_cannot_lead_to_a_private_address(bench, dialled, address):
    bench.names["lure.test"] = [address]
    literal, fetch = f"[{address}]" if ":" in address else address, bench.client()
    for url in ("http://lure.test/", f"https://{literal}/", f"gopher://{literal}/"):
        assert fetch(url, named_by_user=HOME).cause == "private_address"
    assert dialled == []


@pytest.mark.parametrize(
    ("named", "hosts"),
    [
        ((), {}),
        (("https://inner.test:8443/",), {}),
        ((*HOME, "http://inner.test/docs/"), {}),
        (HOME, {"inner.test": {}}),
        (("http://192.168.0.1/",), {}),
    ],
    ids=["itself", "home", "include", "hosts", "intranet"],
)
def test_the_user_may_point_at_a_private_address(bench, dialled, named, hosts):
    bench.client(hosts)("http://inner.test/", named_by_user=named)
    assert dialled == [PRIVATE]


@pytest.mark.parametrize(
    "named",
    [(*HOME, "http://192.168.0.1/"), ("http://mixed.test/",), ("http://unknown.test/",)],
    ids=["private include", "partly private home", "unknown home"],
)
def test_only_a_wholly_private_home_page_opens_other_hosts(bench, named):
    bench.names["mixed.test"] = [PRIVATE, PUBLIC]
    assert bench.client()("http://inner.test/", named_by_user=named).cause == "private_address"


def test_only_the_checked_addresses_are_dialled(bench, dialled):
    bench.names["mixed.test"] = [PRIVATE, PUBLIC]
    bench.client()("http://mixed.test/", named_by_user=HOME)
    assert dialled == [PUBLIC]
    assert bench.lookups.count("mixed.test") == 1


def test_a_public_home_page_gains_nothing_by_turning_private(bench, monkeypatch):
    monkeypatch.setattr(dns, "_KEEP_SECONDS", 0)
    fetch = bench.client()
    fetch(HOME[0], named_by_user=HOME)
    bench.names["home.test"] = [PRIVATE]
    assert fetch("http://inner.test/", named_by_user=HOME).cause == "private_address"


def test_a_proxy_is_not_asked_for_a_private_address(bench, dialled, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://192.168.0.1:3128")
    fetch = bench.client()
    assert fetch("http://inner.test/", named_by_user=HOME).cause == "private_address"
    assert dialled == []
    fetch("http://known-to-the-proxy.test/", named_by_user=HOME)
    assert dialled == ["192.168.0.1"]
