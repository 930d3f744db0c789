"""Generated sites of any size, served from memory on loopback."""

import asyncio
import contextlib
import multiprocessing
import random
import socket
import time
from collections import defaultdict

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_dice = random.Random(1)
WORDS = ["".join(_dice.choices(_SYLLABLES, k=_dice.randint(2, 4))) for _ in range(30_000)]
_STREAM = _dice.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=200_000)


def text(n, edition=0):
    """Two hundred words, as frequent as in a natural language, and one that no other page has."""
    starts = (n * 7919 + edition, n * 104_729 % 199_999)
    words = [word for start in starts for word in _STREAM[start % 199_900 : start % 199_900 + 100]]
    return f"page{n} edition{edition} {' '.join(words)}"


def tree_page(n, size, edition=0, cut=False):
    """Page n links to ten children and back up. `cut` makes orphans of page 2 and its branch."""
    children = range(10 * n + 1, min(10 * n + 11, size))
    targets = [*children, (n - 1) // 10] if n else [c for c in children if not cut or c != 2]
    links = "".join(f'<a href="/{target or ""}">more</a> ' for target in targets)
    return f"<!doctype html><title>Page {n}</title><p>{text(n, edition)}</p>{links}".encode()


class _Connection(asyncio.Protocol):
    def __init__(self, site, arrivals):
        self._site, self._arrivals, self._unread = site, arrivals, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        *requests, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for request in requests:
            path, site = request.split(b" ", 2)[1][1:] or b"0", self._site
            if site.latency and path != b"robots.txt":
                self._arrivals[self._transport.get_extra_info("sockname")].append(time.monotonic())
            status, body, etag = b"404", b"", b'"%d-%d"' % (site.edition.value, site.cut.value)
            if path.isdigit() and int(path) < site.size:
                status = b"304" if etag in request else b"200"
                if status == b"200":
                    body = tree_page(int(path), site.size, site.edition.value, site.cut.value)
            head = b"HTTP/1.1 %b X\r\nContent-Type: text/html\r\nETag: %b\r\n" % (status, etag)
            answer = head + b"Content-Length: %d\r\n\r\n" % len(body) + body
            if site.latency:
                asyncio.get_running_loop().call_later(site.latency, self._transport.write, answer)
            else:
                self._transport.write(answer)


class Generated:
    """The same site on each of some loopback addresses, in a process of its own."""

    def __init__(self, size, servers=1, latency=0.0):
        self.size, self.latency = size, latency
        self.edition, self.cut = (multiprocessing.RawValue("i", 0) for _ in range(2))
        self._sockets = [socket.create_server((f"127.0.1.{n + 1}", 0)) for n in range(servers)]
        self.urls = ["http://{}:{}/".format(*each.getsockname()) for each in self._sockets]

    def __enter__(self):
        self._pipe, theirs = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork")
        self._process = fork.Process(target=lambda: asyncio.run(self._serve(theirs)), daemon=True)
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        for each in self._sockets:
            each.close()

    def arrivals(self):
        """When each server's requests came. Kept only where there is latency."""
        self._pipe.send(None)
        return self._pipe.recv()

    async def _serve(self, pipe):
        loop, arrivals = asyncio.get_running_loop(), defaultdict(list)
        for each in self._sockets:
            await loop.create_server(lambda: _Connection(self, arrivals), sock=each)
        with contextlib.suppress(EOFError):
            while True:
                await asyncio.to_thread(pipe.recv)
                pipe.send(list(arrivals.values()))
