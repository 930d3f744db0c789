"""HTTP/2, Digest, SOCKS and compression, against nginx, Apache and microsocks."""

import asyncio
import contextlib
import hashlib
import logging
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import trustme

from crawler.fetch.messages import Refused, Request
from tests.support import fetching
from tests.support.mariadb import program
from tests.support.nginx import Nginx
from tests.support.servers import Gopher, page

bench = fetching.bench

HOME = page("walrus " * 200).encode()

APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
User nobody
Group nogroup
PidFile pid
ErrorLog errors
DefaultRuntimeDir .
DocumentRoot {folder}
TypesConfig /dev/null
AddType text/html .html
AddOutputFilterByType DEFLATE text/html
<Location /private>
    AuthType Digest
    AuthName staff
    AuthUserFile users
    Require valid-user
</Location>
"""
MODULES = "mpm_event authn_core authn_file authz_core authz_user auth_digest mime filter deflate"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(port, *command):
    with subprocess.Popen(list(map(str, command)), start_new_session=True) as process:
        try:
            deadline = time.monotonic() + 30
            while True:
                assert process.poll() is None and time.monotonic() < deadline, "it did not start"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def apache():
    """Its address. The user `me` may read /private with the password `hunter2`."""
    command, port = program("apache2", "it asks for Digest"), free_port()
    with tempfile.TemporaryDirectory(prefix="apache-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "private").mkdir()
        for path in ("home.html", "private/a.html", "private/b|^ c.html"):
            (folder / path).write_bytes(HOME)
            os.utime(folder / path, (1e9, 1e9))
        (folder / "users").write_text(f"me:staff:{hashlib.md5(b'me:staff:hunter2').hexdigest()}\n")
        loads = [
            f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so" for m in MODULES.split()
        ]
        (folder / "config").write_text("\n".join(loads) + APACHE.format(port=port, folder=folder))
        with running(port, command, "-DFOREGROUND", "-d", folder, "-f", "config"):
            yield f"http://127.0.0.1:{port}"


@pytest.fixture
def nginx(bench):
    """Starts an nginx that offers HTTP/2. Gives its address, and the settings that trust it."""

    def start(extra=""):
        folder, authority, port = bench.folder, trustme.CA(), free_port()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "k")
        (folder / "index.html").write_bytes(HOME)
        settings = f"""
            listen 127.0.0.1:{port} ssl http2; ssl_certificate {folder}/k;
            ssl_certificate_key {folder}/k; gzip on; {extra}
            add_header X-Via "$server_protocol $connection" always;
            add_header Set-Cookie visit=hunter2; add_header X-Cookie $http_cookie;
        """
        stack.enter_context(Nginx(folder, settings))
        return f"https://127.0.0.1:{port}", {"ca": "ca.pem"}

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def socks():
    """The address of a SOCKS proxy for the user `me` with the password `hunter2`."""
    command, port = program("microsocks", "it is a SOCKS proxy"), free_port()
    with running(port, command, "-i", "127.0.0.1", "-p", port, "-u", "me", "-P", "hunter2"):
        yield f"127.0.0.1:{port}"


def test_one_http2_connection_serves_every_kind_of_answer(bench, nginx, caplog):
    caplog.set_level(logging.DEBUG)
    (url, trust), sent = nginx(), []
    fetch = bench.client({"127.0.0.1": trust | {"token": "hunter2"}})
    first = fetch(f"{url}/", on_send=lambda: sent.append(1))
    assert (first.body, first.header("content-encoding"), sent) == (HOME, "gzip", [1])
    answers = [first, fetch(f"{url}/", etag=first.etag), fetch(f"{url}/", method="HEAD")]
    answers += [fetch(f"{url}/missing"), fetch(f"{url}/")]
    assert [answer.code for answer in answers] == [200, 304, 200, 404, 200]
    (via,) = {answer.header("x-via") for answer in answers}
    assert via.startswith("HTTP/2.0")
    assert answers[-1].header("x-cookie") == "visit=hunter2"
    assert "hunter2" not in caplog.text


def test_a_refused_http2_body_does_not_disturb_other_requests(bench, nginx):
    url, trust = nginx()
    large = os.urandom(3 << 20)
    (bench.folder / "large").write_bytes(large)
    fetch = bench.client({"127.0.0.1": trust})

    async def together():
        requests = [Request(f"{url}/large", "tester", size_limit=n) for n in (99, 4 << 20) * 2]
        return await asyncio.gather(*map(fetch.fetcher.fetch, requests))

    refused, whole, _, _ = fetch.run(together())
    assert isinstance(refused, Refused) and whole.body == large
    assert fetch(f"{url}/large", size_limit=99, truncate=True).body == large[:99]
    assert fetch(f"{url}/").header("x-via").startswith("HTTP/2.0")


def test_a_server_that_retires_its_http2_connections_keeps_http2(bench, nginx):
    url, trust = nginx("keepalive_requests 3;")
    fetch = bench.client({"127.0.0.1": trust})
    answers = [fetch(f"{url}/") for _ in range(8)]
    assert {(each.body, each.header("x-via")[:6]) for each in answers} == {(HOME, "HTTP/2")}


def test_a_server_that_fails_under_http2_is_asked_by_http1(bench, nginx):
    url, trust = nginx("if ($http2) { return 444; }")
    answer = bench.client({"127.0.0.1": trust})(f"{url}/")
    assert answer.body == HOME and answer.header("x-via").startswith("HTTP/1.1")


def test_an_http2_drip_ends(bench, nginx):
    url, trust = nginx("limit_rate 1000;")
    (bench.folder / "large").write_bytes(bytes(1 << 20))
    assert bench.client({"127.0.0.1": trust})(f"{url}/large", total_seconds=0.3).cause == "too_slow"


def test_nginx_is_never_sent_more_cookies_than_it_takes(bench):
    rule = f'location /set {{ add_header Set-Cookie "$arg_n={"x" * 900}; Path=/"; return 204; }}'
    with Nginx(bench.folder, rule) as site:
        fetch = bench.client()
        assert {fetch(site.url(f"/set?n=nonce{n}")).code for n in range(30)} == {204}


def test_apache_answers_304_to_the_etag_of_a_compressed_page(bench, apache):
    fetch = bench.client()
    etag = fetch(f"{apache}/home.html").etag
    assert etag.endswith('-gzip"')
    assert fetch(f"{apache}/home.html", etag=etag).code == 304


def test_digest_is_asked_for_once_and_then_sent_unasked(bench, apache):
    fetch = bench.client({"127.0.0.1": {"user": "me", "password": "hunter2", "digest": True}})
    sent = []
    for path in ("a.html", "a.html?q={x}|^`%zz", "b|^%20c.html"):
        assert fetch(f"{apache}/private/{path}", on_send=lambda: sent.append(1)).body == HOME
    assert len(sent) == 4


def test_a_wrong_digest_password_is_a_401(bench, apache):
    fetch = bench.client({"127.0.0.1": {"user": "me", "password": "wrong", "digest": True}})
    assert fetch(f"{apache}/private/a.html").code == 401


def test_socks_carries_http_and_http2(bench, nginx, socks, monkeypatch):
    (url, trust), site = nginx(), bench.serve({"/a|b": "home"})
    monkeypatch.setenv("ALL_PROXY", f"socks5://me:hunter2@{socks}")
    fetch = bench.client({"127.0.0.1": trust})
    # Only the proxy can look this name up.
    assert fetch(f"http://localhost:{site.port}/a|b").body == b"home"
    assert fetch(f"{url}/").header("x-via").startswith("HTTP/2.0")


def test_what_socks_cannot_do_is_a_failure_of_the_proxy(bench, socks):
    site, hole, no_socks = bench.serve({}), bench.serve({}, Gopher), bench.serve({})
    no_socks._talk = lambda connection, reader: connection.sendall(reader.read(3) * 3)
    for proxy, url in [
        (f"me:hunter3@{socks}", site.url()),
        (socks, site.url()),
        (f"{no_socks.host}:{no_socks.port}", site.url()),
        (f"me:hunter2@{socks}", hole.url()),
    ]:
        failed = bench.client({"127.0.0.1": {"proxy": f"socks5h://{proxy}"}})(url)
        assert failed.cause == "proxy" and "hunter" not in failed.detail
    assert site.log == hole.log == []
