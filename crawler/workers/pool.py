"""The pool of worker processes, as the event loop sees it."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
from collections import deque
from typing import Any
from weakref import WeakSet

from crawler.waiting import Signal
from crawler.workers.process import frame
from crawler.workers.tasks import Task
from webbase import WebbaseError, children
from webbase.base import Base

_BACKLOG = 8
"""Tasks that wait for each worker before another one is started."""
_MOST_UNREAD = 24 << 20
"""Bytes of bodies that wait to be read before no more are requested."""

_Waiting = tuple[Task, "asyncio.Future[Any]"]


class _Worker(asyncio.Protocol):
    def __init__(self, pool: "Workers", greeting: object) -> None:
        self._pool, self._buffer = pool, bytearray()
        self._transport: asyncio.WriteTransport | None = None
        self._unsent = [frame(greeting)]
        self.waiting: deque[_Waiting] = deque()
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 << 20)
        with theirs:
            self.process = children.start(
                "crawler.workers.process",
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        loop = asyncio.get_running_loop()
        self._opening = loop.create_task(loop.create_unix_connection(lambda: self, sock=ours))

    def send(self, waiting: _Waiting) -> None:
        self.waiting.append(waiting)
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(frame(waiting[0]))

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
            _, future = self.waiting.popleft()
            if future.done():
                continue
            if isinstance(answer, WebbaseError):
                future.set_exception(answer)
            else:
                future.set_result(answer)

    def connection_lost(self, exc: Exception | None) -> None:
        self._pool.replace(self)

    async def close(self) -> None:
        self.process.kill()
        await self._opening
        assert self._transport is not None
        self._transport.abort()
        self.process.wait()


class Workers:
    """Started as they are needed, so a run in which nothing changes starts none."""

    def __init__(self, base: Base) -> None:
        self._greeting = (base.named_directory, base.cache_url)
        self._workers: list[_Worker] = []
        self._most = min(4, os.cpu_count() or 1)
        self._unread = 0
        self._tried_twice: WeakSet[asyncio.Future[Any]] = WeakSet()
        self.done = Signal()

    def has_room(self) -> bool:
        return self._unread < _MOST_UNREAD

    def warm(self) -> None:
        if not self._workers:
            self._workers.append(_Worker(self, self._greeting))

    async def perform(self, task: Task) -> Any:
        """What `crawler.workers.tasks.perform` gives."""
        future = asyncio.get_running_loop().create_future()
        self._send((task, future))
        weight = len(task.body or b"") + _MOST_UNREAD // 400
        self._unread += weight
        try:
            return await future
        finally:
            self._unread -= weight
            self.done.announce()

    def _send(self, waiting: _Waiting) -> None:
        self.warm()
        worker = min(self._workers, key=lambda each: len(each.waiting))
        if len(worker.waiting) >= _BACKLOG and len(self._workers) < self._most:
            self._workers.append(worker := _Worker(self, self._greeting))
        worker.send(waiting)

    def replace(self, worker: _Worker) -> None:
        """Hand a dead worker's tasks on, and blame the one that has now ended two of them."""
        if worker not in self._workers:
            return
        self._workers.remove(worker)
        code = worker.process.wait()
        if worker.waiting:
            task, future = worker.waiting.popleft()
            if code != -signal.SIGALRM and future not in self._tried_twice:
                # The signal may have come from outside: systemd sends it to every process.
                self._tried_twice.add(future)
                worker.waiting.appendleft((task, future))
            elif task.problem is None:
                problem = "too_slow" if code == -signal.SIGALRM else "unreadable"
                worker.waiting.append((task._replace(problem=problem), future))
            elif not future.done():
                future.set_exception(WebbaseError(f"a worker process failed with status {code}"))
        for waiting in worker.waiting:
            self._send(waiting)

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        for worker in workers:
            await worker.close()
        await asyncio.sleep(0)
