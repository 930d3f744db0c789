"""Making Markdown in a process of its own, under the limits that reading a body has."""

import contextlib
import logging
import signal
import socket
import subprocess
import threading
from typing import NamedTuple

from crawler.policy.options.recipe import Recipe
from crawler.workers.messages import frame, receive
from crawler.workers.pool import MEMORY
from crawler.workers.tasks import SECONDS
from webbase import subprocesses
from webbase.content import Content

log = logging.getLogger("webbase.hooks")


class Conversion(NamedTuple):
    url: str
    body: bytes
    content_type: str
    charset: str | None
    recipe: Recipe


class Converter:
    """Its process is started for the first page, and again after a page has ended it."""

    def __init__(self, seconds: int = SECONDS, memory: int = MEMORY) -> None:
        self._seconds, self._memory = seconds, memory
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._turn = threading.RLock()

    def convert(self, page: Conversion) -> tuple[Content, list[str]] | None:
        """What `read_markdown` gives, or None if the page is beyond the limits."""
        with self._turn:
            # The first end may have come from outside, even while the process was idle.
            for _ in range(2):
                try:
                    return self._ask(page)
                except (EOFError, OSError):
                    if self.close() == -signal.SIGALRM:
                        break
                except BaseException:
                    self.close()  # Its answer would be taken for the next page's.
                    raise
        log.warning("%s could not be converted, so its Markdown is made from its text", page.url)
        return None

    def _ask(self, page: Conversion) -> tuple[Content, list[str]] | None:
        if self._running is None:
            ours, theirs = socket.socketpair()
            ours.settimeout(2 * SECONDS)
            with theirs:
                silent = subprocess.DEVNULL
                process = subprocesses.start(__name__, stdin=theirs, stdout=silent, stderr=silent)
            self._running = process, ours
        _, connection = self._running
        connection.sendall(frame((page, self._seconds, self._memory)))
        with connection.makefile("rb") as answers:
            found: tuple[Content, list[str]] | None = receive(answers)
        return found

    def close(self) -> int | None:
        """Returns how the process ended, if there was one."""
        with self._turn:
            if self._running is None:
                return None
            (process, connection), self._running = self._running, None
            process.kill()
            connection.close()
            return process.wait()


def serve() -> None:
    from crawler.extract.html.markdown import read_markdown
    from crawler.workers.process import cap_memory

    connection = socket.socket(fileno=0)
    with connection.makefile("rb") as pages, contextlib.suppress(EOFError):
        while True:
            (url, body, content_type, charset, recipe), seconds, memory = receive(pages)
            cap_memory(memory)
            signal.alarm(seconds)
            found = read_markdown(
                url,
                body,
                content_type,
                charset,
                ignore_css=recipe.ignore_css,
                content=recipe.content,
            )
            signal.alarm(0)
            # A plain tuple spares the other process the import of the library.
            connection.sendall(frame(found and tuple(found)))
