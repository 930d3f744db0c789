import logging

import pytest
import trustme

from tests.support import fetching
from tests.support.fetching import TlsSite, Tunnel
from tests.support.servers import Gopher, Reply, redirect

bench = fetching.bench


@pytest.fixture
def authority(bench):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(bench.folder / "ca.pem")
    return authority


def test_a_secret_goes_only_to_its_own_host_and_into_no_log(bench, caplog):
    caplog.set_level(logging.DEBUG)
    other = bench.serve({})
    site = bench.serve({"/": redirect(other.url(), **{"Set-Cookie": "visit=hunter2"})})
    secrets = {"token": "hunter2", "headers": {"X-Key": "hunter2"}, "cookies": {"sso": "hunter2"}}
    fetch = bench.client({f"site.test:{site.port}": secrets})
    for _ in range(2):
        fetch(fetch(f"http://site.test:{site.port}/").location)
    fetch(f"http://www.site.test:{site.port}/elsewhere")
    _, own, subdomain = (request.headers for request in site.log)
    assert (own["authorization"], own["x-key"]) == ("Bearer hunter2", "hunter2")
    assert own["cookie"] == "visit=hunter2; sso=hunter2"
    assert "hunter2" not in f"{subdomain} {other.log} {caplog.text}"
    assert "visit" in caplog.text and other.url() in caplog.text


def test_a_server_may_renew_a_configured_cookie(bench):
    site = bench.serve({"/": Reply(headers={"Set-Cookie": "sso=new"})})
    fetch = bench.client({site.host: {"cookies": "sso=old"}})
    fetch(site.url())
    fetch(site.url())
    assert [request.headers["cookie"] for request in site.log] == ["sso=old", "sso=new"]


def test_cookies_can_be_turned_off(bench):
    site = bench.serve({"/": Reply(headers={"Set-Cookie": "k=v"})})
    fetch = bench.client(cookies=False)
    assert fetch(site.url()).set_cookies == fetch(site.url()).set_cookies == ("k=v",)
    assert "cookie" not in site.log[1].headers


def test_an_open_connection_is_no_way_round_the_address_guard(bench):
    site, fetch = bench.serve({"/": "home"}), bench.client()
    assert fetch(site.url()).code == 200
    assert fetch(site.url(), named_by_user=("http://unknown.test/",)).cause == "private_address"
    assert site.asked() == ["/"]


def test_a_private_authority_is_trusted_only_for_its_host(bench, authority):
    site = bench.serve({"/": "home" * 200_000}, TlsSite, authority=authority)
    failed = bench.client({"other.test": {"ca": "ca.pem"}})(site.url())
    assert failed.cause == "tls" and "certificate" in failed.detail
    for settings in ({"ca": "ca.pem"}, {"verify": False}):
        fetch = bench.client({site.host: settings})
        assert fetch(site.url()).body == fetch(site.url()).body == b"home" * 200_000


def test_a_certificate_must_name_the_host(bench, authority):
    site = bench.serve({"/": "home"}, TlsSite, authority=authority, name="other.test")
    assert bench.client({site.host: {"ca": "ca.pem"}})(site.url()).cause == "tls"


def test_ssl_cert_file_is_trusted(bench, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(bench.folder / "ca.pem"))
    assert (
        bench.client()(bench.serve({"/": "home"}, TlsSite, authority=authority).url()).code == 200
    )


def test_a_client_certificate_is_presented(bench, authority):
    site = bench.serve({"/": "home"}, TlsSite, authority=authority, clients=authority)
    identity = authority.issue_cert("crawler.test")
    identity.cert_chain_pems[0].write_to_path(bench.folder / "me.pem")
    identity.private_key_pem.write_to_path(bench.folder / "me.key")
    settings = {"ca": "ca.pem"}
    assert bench.client({site.host: settings})(site.url()).server_down
    settings["cert"] = "me.pem"
    assert "cannot use" in bench.client({site.host: settings})(site.url()).detail
    settings["key"] = "me.key"
    assert bench.client({site.host: settings})(site.url()).body == b"home"


def test_http_goes_through_the_proxy_of_the_environment(bench, monkeypatch):
    proxy = bench.serve({"http://far.test/a?b": "relayed", "http://far.test/": Reply("", 407)})
    monkeypatch.setenv("HTTP_PROXY", f"http://me:p%40ss@{proxy.host}:{proxy.port}")
    fetch = bench.client()
    assert fetch("http://far.test/a?b").body == b"relayed"
    assert proxy.log[0].headers["proxy-authorization"] == "Basic bWU6cEBzcw=="
    assert fetch.run(fetch.fetcher.address("http://site.test/")) is None
    failed = fetch("http://far.test/")
    assert failed.cause == "proxy" and "407" in failed.detail and "me:" not in failed.detail


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "site.test", True),
        ("a.test, .site.test", "www.site.test", True),
        ("site.test:{port}", "site.test", True),
        ("127.0.0.0/8", "127.0.0.1", True),
        ("site.test", "website.test", False),
        ("site.test:1", "site.test", False),
    ],
)
def test_no_proxy_names_the_exceptions(bench, monkeypatch, no_proxy, host, direct):
    site, proxy = bench.serve({}), bench.serve({})
    monkeypatch.setenv("all_proxy", proxy.url())
    monkeypatch.setenv("NO_PROXY", no_proxy.format(port=site.port))
    bench.client()(f"http://{host}:{site.port}/")
    assert (len(site.log), len(proxy.log)) == (direct, not direct)


def test_an_unusable_proxy_is_not_passed_over_unless_the_host_says_so(bench, monkeypatch):
    site = bench.serve({"/": "home"})
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@proxy.test")
    failed = bench.client()(site.url())
    assert failed.cause == "proxy" and "hunter2" not in failed.detail
    assert bench.client({site.host: {"proxy": False}})(site.url()).code == 200


def test_a_tunnel_keeps_the_secrets_of_proxy_and_host_apart(bench, authority):
    site = bench.serve({"/": "home"}, TlsSite, authority=authority, name="far.test")
    proxy = bench.serve({}, Tunnel)
    settings = {"ca": "ca.pem", "token": "hunter2", "proxy": f"me:pw@{proxy.host}:{proxy.port}"}
    assert bench.client({"far.test": settings})(f"https://far.test:{site.port}/").body == b"home"
    (connect,) = proxy.log
    assert connect.startswith(f"CONNECT far.test:{site.port} ") and "Basic bWU6cHc=" in connect
    assert "hunter2" not in connect and "proxy-authorization" not in site.log[0].headers


def test_a_proxy_may_itself_speak_tls(bench, authority):
    proxy = bench.serve({"http://far.test/": "relayed"}, TlsSite, authority=authority)
    fetch = bench.client({"far.test": {"proxy": proxy.url()}, proxy.host: {"ca": "ca.pem"}})
    assert fetch("http://far.test/").body == b"relayed"


def test_gopher_is_tunnelled(bench):
    hole, proxy = bench.serve({"a": b"text"}, Gopher), bench.serve({}, Tunnel)
    fetch = bench.client({"far.test": {"proxy": f"{proxy.host}:{proxy.port}"}})
    assert fetch(f"gopher://far.test:{hole.port}/0a").body == b"text"


def test_a_delay_counts_from_the_request_and_not_from_the_tunnel(bench, authority):
    site = bench.serve({"/": "home"}, TlsSite, authority=authority)
    proxy, tunnels = bench.serve({}, Tunnel), []
    fetch = bench.client({site.host: {"ca": "ca.pem", "proxy": f"{proxy.host}:{proxy.port}"}})
    for _ in range(2):
        assert fetch(site.url(), on_send=lambda: tunnels.append(len(proxy.log))).code == 200
    assert tunnels == [1, 1]


@pytest.mark.parametrize("url", ["https://far.test/", "gopher://far.test/"])
def test_a_refused_tunnel_is_a_failure_of_the_proxy(bench, url):
    proxy = bench.serve({})
    failed = bench.client({"far.test": {"proxy": proxy.url()}})(url)
    assert failed.cause == "proxy" and "404" in failed.detail


@pytest.mark.parametrize(
    "challenge",
    [
        'Basic realm="a"',
        "Digest",
        'Digest realm="\xe9"',
        "Digest realm=a, nonce=b, algorithm=ROT13",
    ],
)
def test_a_digest_password_is_sent_in_no_other_way(bench, challenge):
    site = bench.serve({"/": Reply("", 401, headers={"WWW-Authenticate": challenge})})
    fetch = bench.client({site.host: {"user": "me", "password": "hunter2", "digest": True}})
    assert fetch(site.url()).code == 401
    assert [request.headers.get("authorization") for request in site.log] == [None]
