"""The workers of a cluster that are fit to take part."""

import contextlib
import os
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from crawler.cluster import config_encryption, worker_task
from crawler.cluster.dask_connection import Client, workers_of
from webbase import WebbaseError, __version__
from webbase.base import Base
from webbase.cache import file_name
from webbase.errors import one_line

_WAIT_SECONDS = 20
"""How long a cluster may have no worker, as when a killed one is being replaced."""
_CHECK_SECONDS = 60
_STRAGGLER_SECONDS = 5
_CLOCK_SECONDS = 1


class WorkerPool:
    """Checks each worker that joins the cluster, and sends tasks to those that are fit."""

    def __init__(self, client: Client, base: Base, say: Callable[[str], None]) -> None:
        self.client, self.say, self._base = client, say, base
        address = replace(base.address, directory=base.directory)
        self.location = worker_task.BaseLocation(address, base.id, __version__)
        self._fit: set[str] = set()
        self._public_keys: dict[str, bytes] = {}
        self._asked: set[str] = set()
        self._pending: dict[str, tuple[Any, float]] = {}
        """The checks that are not yet answered, and when each was sent."""
        self._trial = os.urandom(16)
        self._trial_file = file_name("webbase:cluster", self._trial)

    def submit(self, worker: str, work: Callable[[bytes], object], argument: object) -> Any:
        """Have the worker do `work`, with an argument that only it can unseal."""
        return self._send(worker, work, config_encryption.seal(argument, self._public_keys[worker]))

    def _send(self, worker: str, work: Callable[..., object], *args: object) -> Any:
        key = f"webbase-{os.urandom(8).hex()}"
        return self.client.submit(work, *args, key=key, workers=[worker], pure=False)

    def wait_for_workers(self, excused: Collection[str] = ()) -> list[str]:
        """Wait until at least one worker is fit. It is an error if any that answers is unfit."""
        began = time.monotonic()
        answered_at = None
        while True:
            fit, problems = self.look()
            if problems:
                raise WebbaseError(f"-cluster: {problems[0]}")
            now = time.monotonic()
            if fit := [worker for worker in fit if worker not in excused]:
                answered_at = answered_at or now
                if not self._pending or now - answered_at > _STRAGGLER_SECONDS:
                    return fit
            elif now - began > (_CHECK_SECONDS if self._pending else _WAIT_SECONDS):
                raise WebbaseError("-cluster: the Dask cluster has no worker that answers")
            time.sleep(0.05)

    def look(self) -> tuple[list[str], list[str]]:
        """The fit workers, and what is wrong with any whose check has just come back."""
        present, problems, was_checking = workers_of(self.client), [], bool(self._pending)
        if new := set(present) - self._asked:
            self._asked |= new
            self._base.cache.store(self._trial_file, self._trial)
            for worker in sorted(new):
                sent_at = time.time()
                self._pending[worker] = (self._send(worker, config_encryption.public_key), sent_at)
        for worker, (check, sent_at) in list(self._pending.items()):
            if worker not in present:
                del self._pending[worker]
            elif check.done():
                del self._pending[worker]
                if isinstance(found := _judge(check, sent_at), str):
                    problems.append(f"the worker {worker} cannot take part: {found}")
                elif isinstance(found, bytes):
                    self._public_keys[worker], sent_at = found, time.time()
                    check = self.submit(
                        worker, worker_task.check_worker, (self.location, self._trial_file)
                    )
                    self._pending[worker] = (check, sent_at)
                else:
                    self._fit.add(worker)
        if (new or was_checking) and not self._pending:
            self._base.cache.delete(self._trial_file)
        self._asked.intersection_update(present)
        self._fit.intersection_update(present)
        return sorted(self._fit), problems

    def close(self) -> None:
        if self._pending:
            with contextlib.suppress(WebbaseError):
                self._base.cache.delete(self._trial_file)


def _judge(check: Any, sent_at: float) -> bytes | float | str:
    """A worker answers first with its key and then with its clock. A text says what is wrong."""
    try:
        answer: bytes | float | str = check.result(timeout=_STRAGGLER_SECONDS)
    except Exception as error:
        return f"it and the scheduler need this version of webbase and Dask ({one_line(error)})"
    if isinstance(answer, str | bytes):
        return answer
    if not sent_at - _CLOCK_SECONDS <= answer <= time.time() + _CLOCK_SECONDS:
        # A server's delay is handed from one worker to the next as a time of day.
        return f"its clock is {abs(answer - time.time()):.0f} s off ours"
    return answer
