"""Locks on files. The kernel frees them when their process dies, however it dies.

It does not when the process is frozen. So a holder writes a new *beat* into the file every second,
which tells others that it is only busy. No beat depends on the wall clock.
"""

import contextlib
import fcntl
import functools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from webbase.errors import FrozenRun, WebbaseError
from webbase.sleep import sleep

log = logging.getLogger("webbase.webbase")

BEAT_SECONDS = 1
FROZEN_SECONDS = 30
BUSY_HOURS = 24
"""How long we wait for a process or a query that shows that it is still at work."""
_NAP_SECONDS = 0.005
_BEAT_BYTES = 128


class Beat(NamedTuple):
    """The sign of life that the holder of a lock writes into its file."""

    at: float
    """By the monotonic clock, which the processes of one machine share."""
    pid: int
    host: str


class Lock:
    """A lock on a file, which is held inside its `with` block.

    It waits for a holder that is busy, though only a second if `in_a_hurry`, and raises `FrozenRun`
    for one that is frozen.
    """

    def __init__(self, path: Path, in_a_hurry: Callable[[], bool] = lambda: False) -> None:
        self._path, self._in_a_hurry = path, in_a_hurry
        self.beaten_at = 0.0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            try:
                self._descriptor = _open(self._path)
                stack.callback(os.close, self._descriptor)
                if not self._take():
                    self._wait()
            except OSError as error:
                raise WebbaseError(f"cannot lock {self._path}: {error.strerror}") from error
            stack.enter_context(_heart.beating(self))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def beat(self) -> None:
        now = time.monotonic()
        line = f"{now:.3f} {os.getpid()} {os.uname().nodename}".encode().ljust(_BEAT_BYTES)
        # A full disk must not keep the lock from a command that would make room.
        with contextlib.suppress(OSError):
            os.pwrite(self._descriptor, line, 0)
        self.beaten_at = now

    def _take(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _wait(self) -> None:
        beat = _last_beat(self._path)
        log.debug("waiting for %s, which holds %s", _name(beat), self._path)
        looked_at, waited, unchanged = time.monotonic(), 0.0, 0.0
        while not self._take():
            sleep(_NAP_SECONDS)
            if (elapsed := time.monotonic() - looked_at) < BEAT_SECONDS:
                continue
            # After a longer gap we were frozen ourselves, perhaps together with the holder.
            elapsed, looked_at = min(elapsed, 2 * BEAT_SECONDS), time.monotonic()
            previous, beat = beat, _last_beat(self._path)
            waited += elapsed
            unchanged = unchanged + elapsed if beat == previous else 0
            if unchanged >= FROZEN_SECONDS:
                raise _frozen_run(self._path, beat)
            if self._in_a_hurry() or waited >= BUSY_HOURS * 3600:
                raise WebbaseError(
                    f"{_name(beat)} still holds the lock {self._path} after {waited:.0f} s;"
                    " run again when it is done"
                )


class _Heart:
    """One thread that beats for all the locks of this process."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._held: set[Lock] = set()
        self._mutex, self._is_running = threading.Lock(), False

    @contextlib.contextmanager
    def beating(self, lock: Lock) -> Iterator[None]:
        lock.beat()
        try:
            with self._mutex:
                self._held.add(lock)
                if not self._is_running:
                    threading.Thread(target=self._run, name="webbase-heart", daemon=True).start()
                    self._is_running = True
            yield
        finally:
            with self._mutex:
                self._held.discard(lock)

    def _run(self) -> None:
        while True:
            sleep(BEAT_SECONDS)
            with self._mutex:
                for lock in self._held:
                    lock.beat()
                if not self._held:
                    self._is_running = False
                    return


_heart = _Heart()


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def is_frozen(path: Path) -> bool:
    """Whether the lock's holder, on this machine, has not beaten for `FROZEN_SECONDS`."""
    beat = _last_beat(path)
    if beat is None or abs(time.monotonic() - beat.at) < FROZEN_SECONDS:
        return False
    return _stays(path, beat)


@functools.lru_cache
def _stays(path: Path, beat: Beat) -> bool:
    """The holder may have woken just now, or be in a container with a clock of its own."""
    for _ in range(30):
        sleep(BEAT_SECONDS / 10)
        if _last_beat(path) != beat:
            return False
    return True


def _open(path: Path) -> int:
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        return os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)


def _last_beat(path: Path) -> Beat | None:
    try:
        at, pid, host = path.read_text().split()
        return Beat(float(at), int(pid), host)
    except (FileNotFoundError, ValueError):
        return None


def _name(beat: Beat | None) -> str:
    return f"process {beat.pid} on {beat.host}" if beat else "another process"


def _frozen_run(path: Path, beat: Beat | None) -> FrozenRun:
    advice = f"find it with fuser {path}, and resume or end it"
    if beat:
        advice = f"resume it with kill -CONT {beat.pid}, or end it with kill -KILL {beat.pid}"
    return FrozenRun(
        f"{_name(beat)} holds the lock {path} and has been frozen for {FROZEN_SECONDS} s; {advice}"
    )
