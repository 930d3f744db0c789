"""A Fetcher that tests can call without `await`, and servers with TLS or that act as proxies."""

import asyncio
import contextlib
import os
import socket
import ssl
import threading

import pytest

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Request
from crawler.settings.host_table import parse_hosts
from tests.support.servers import Raw, Server, Site


class Client:
    def __init__(self, runner, fetcher):
        self.run, self.fetcher = runner.run, fetcher

    def __call__(self, url, **options):
        return self.run(self.fetcher.fetch(Request(url, **{"agent": "tester/1"} | options)))


class Bench:
    """Makes clients and servers, and closes them. No name is looked up outside `names`."""

    def __init__(self, stack, folder):
        self.folder, self._stack = folder, stack
        self._runner = stack.enter_context(asyncio.Runner())
        self.names, self.lookups = {}, []

    def client(self, hosts=None, **options):
        settings = parse_hosts(hosts or {}, self.folder)
        fetcher = Fetcher(settings, **{"resolver": self._resolve} | options)
        self._stack.callback(lambda: self._runner.run(fetcher.aclose()))
        return Client(self._runner, fetcher)

    def serve(self, pages, kind=Site, **options):
        server = kind(pages, "127.0.0.1", **options)
        self._stack.callback(server.stop)
        return server

    def fetch(self, reply, **options):
        """What comes of one reply. Bytes are sent as they are, and then the server hangs up."""
        site = self.serve({"/": Raw([reply]) if isinstance(reply, bytes) else reply})
        return self.client()(site.url(), **options)

    async def _resolve(self, host):
        self.lookups.append(host)
        if host.endswith("site.test"):
            return ["127.0.0.1"]
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return self.names[host]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with contextlib.ExitStack() as stack:
        yield Bench(stack, tmp_path)


class CountingSite(Site):
    accepted = 0

    def _accept(self, connection, *rest):
        self.accepted += 1
        super()._accept(connection, *rest)


class TlsSite(Site):
    def __init__(self, pages, host, authority, name="127.0.0.1", clients=None):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(self.context)
        if clients:
            clients.configure_trust(self.context)
            self.context.verify_mode = ssl.CERT_REQUIRED
        super().__init__(pages, host)

    def url(self, path="/"):
        return f"https://{self.host}:{self.port}{path}"

    def _accept(self, connection, *_):
        with (
            contextlib.suppress(OSError),
            self.context.wrap_socket(connection, server_side=True) as secured,
        ):
            super()._accept(secured)


class Tunnel(Server):
    """A proxy that answers CONNECT, always to the loopback address, and logs each request."""

    def _talk(self, connection, reader):
        head = b""
        while (line := reader.readline()).strip():
            head += line
        self.log.append(head.decode())
        port = int(head.split()[1].rpartition(b":")[2])
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            threading.Thread(target=relay, args=(upstream, connection), daemon=True).start()
            relay(connection, upstream)


def relay(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
