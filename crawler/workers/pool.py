"""The pool of worker processes, as the event loop sees it."""

import asyncio
import logging
import os
import pickle
import signal
import socket
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakSet

from crawler.async_helpers import Signal, in_background
from crawler.policy.visit_results import Reading
from crawler.workers.tasks import SECONDS, Greeting, R, ReadBody, ReaderFailure, Reread, Task
from webbase import WebbaseError, subprocesses
from webbase.base import Base

log = logging.getLogger("webbase.crawl")

MEMORY = 1 << 30
"""Each worker may use so many bytes."""
_BACKLOG = 8
"""Another worker is started once so many tasks wait for each."""
_MOST_UNREAD = 24 << 20
"""No more bodies are requested while so many bytes wait to be read."""


class _Waiting(NamedTuple):
    task: Task[Any]
    future: "asyncio.Future[Any]"


class _Worker(asyncio.Protocol):
    def __init__(self, pool: "Workers", greeting: Greeting) -> None:
        self._pool, self._buffer = pool, bytearray()
        self._transport: asyncio.WriteTransport | None = None
        self._unsent = [pickle.dumps(greeting)]
        self.waiting: deque[_Waiting] = deque()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `last_words`)
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 << 20)
        with theirs:
            self.process = subprocesses.start(
                "crawler.workers.worker_main",
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
            )
        loop = asyncio.get_running_loop()
        self._opening = loop.create_task(loop.create_unix_connection(lambda: self, sock=ours))

    def send(self, waiting: _Waiting) -> None:
        self.waiting.append(waiting)
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(pickle.dumps(waiting.task, pickle.HIGHEST_PROTOCOL))

    def _flush(self) -> None:
        """One write for all that a turn of the loop has brought."""
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(self._unsent))
            self._unsent.clear()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        self._transport = transport
        self._flush()

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= 8 and len(buffer) >= (end := 8 + int.from_bytes(buffer[:8])):
            answer = pickle.loads(buffer[8:end])
            del buffer[:end]
            future = self.waiting.popleft().future
            if future.done():
                continue
            if isinstance(answer, WebbaseError):
                future.set_exception(answer)
            else:
                future.set_result(answer)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.hand_on(self)

    async def close(self) -> None:
        self.process.kill()
        await self._opening
        assert self._transport is not None
        self._transport.abort()
        self.process.wait()
        self.last_words()

    def last_words(self) -> str:
        """The last line that the ended process wrote to its standard error."""
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4000))
            said = errors.read().decode(errors="replace").strip()
        if said:
            log.debug("a worker said: %s", said)
        return said.rpartition("\n")[2]


class Workers:
    """The worker processes. They start when needed, so a run that reads nothing has none."""

    def __init__(self, base: Base, seconds: int = SECONDS, memory: int = MEMORY) -> None:
        self._greeting = Greeting(base.named_directory, base.cache_url, seconds, memory)
        self._workers: list[_Worker] = []
        self._most = min(4, os.cpu_count() or 1)
        self._unread = 0
        self._tried_twice: WeakSet[asyncio.Future[Any]] = WeakSet()
        self._done = Signal()

    async def until_room(self) -> None:
        await self._done.until(lambda: self._unread < _MOST_UNREAD)

    def warm(self) -> None:
        if not self._workers:
            self._workers.append(_Worker(self, self._greeting))

    async def perform(self, task: Task[R]) -> R:
        """Have a worker do the task. Raises `ReaderFailure`."""
        future: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._send(_Waiting(task, future))
        weight = (len(task.body) if isinstance(task, ReadBody) else 0) + _MOST_UNREAD // 100
        self._unread += weight
        try:
            return await future
        finally:
            self._unread -= weight
            self._done.announce()

    def _send(self, waiting: _Waiting) -> None:
        self.warm()
        worker = min(self._workers, key=lambda each: len(each.waiting))
        if len(worker.waiting) >= _BACKLOG and len(self._workers) < self._most:
            self._workers.append(worker := _Worker(self, self._greeting))
        worker.send(waiting)

    def hand_on(self, worker: _Worker) -> None:
        """Hand a dead worker's tasks on, and blame the one that has now ended two of them."""
        if worker not in self._workers:
            return
        self._workers.remove(worker)
        code = worker.process.wait()
        said = worker.last_words()
        if worker.waiting:
            task, future = worker.waiting.popleft()
            if code != -signal.SIGALRM and future not in self._tried_twice:
                # The signal may have come from outside: systemd sends it to every process.
                self._tried_twice.add(future)
                worker.waiting.appendleft(_Waiting(task, future))
            elif task.problem is None:
                problem = "too_slow" if code == -signal.SIGALRM else "unreadable"
                worker.waiting.append(_Waiting(replace(task, problem=problem), future))
            elif not future.done():
                future.set_exception(ReaderFailure(said or f"its process ended with status {code}"))
        for waiting in worker.waiting:
            self._send(waiting)

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        for worker in workers:
            await worker.close()
        await asyncio.sleep(0)


def read_all(base: Base, tasks: Iterable[Reread]) -> list[Reading | ReaderFailure | None]:
    """Read cached bodies again, for a caller that has no event loop."""

    async def read(workers: Workers, task: Reread) -> Reading | ReaderFailure | None:
        try:
            return await workers.perform(task)
        except ReaderFailure as failure:
            return failure

    async def work() -> list[Reading | ReaderFailure | None]:
        workers = Workers(base)
        try:
            return await asyncio.gather(*(read(workers, task) for task in tasks))
        finally:
            await workers.close()

    return in_background(work())
