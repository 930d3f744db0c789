"""The process that indexes while a crawl goes on.

Nothing depends on it: whatever it leaves undone, for whatever cause, is past the cursor still.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading

from indexer_hooks.engines.base import IndexOutdated
from indexer_hooks.feed import sync
from indexer_hooks.feed.catalog import engine_of
from indexer_hooks.index_size_options import Tuning
from webbase import subprocesses
from webbase.base import Base
from webbase.errors import one_line
from webbase.registry import indexes

PATIENCE_SECONDS = 60
"""How long the process may go without a commit, once the crawl is over. It commits every 10 s."""
_LONGEST_ERROR = 4096


class IndexerProcess:
    """Starts the process that feeds the engine during a crawl, and waits for it at the end."""

    def __init__(self, base: Base, tuning: Tuning) -> None:
        self._base = base
        # A pipe that nobody reads would fill, and stop the process.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocesses.start(
            __name__,
            stdin=subprocess.PIPE,
            bufsize=0,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
        )
        self._tell(pickle.dumps((base.address, tuning)))

    def _tell(self, message: bytes) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(message)

    def finish(self) -> str | None:
        """Wait until it has caught up. If it fails or stalls instead, returns a line on that."""
        self._tell(b"!")
        while True:
            before = self._base.db.read(indexes.of_kind, "engine")
            try:
                code = self._process.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                if self._base.db.read(indexes.of_kind, "engine") == before:
                    return _taken_over(f"committed nothing for {PATIENCE_SECONDS} s")
            else:
                return _taken_over(f"failed: {self._cause(code)}") if code else None

    def _cause(self, code: int) -> str:
        if code < 0:
            return f"it was ended by signal {-code}"
        size = self._errors.seek(0, os.SEEK_END)
        self._errors.seek(max(size - _LONGEST_ERROR, 0))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit {code}"

    def close(self) -> None:
        self._process.kill()
        # Even a killed process stays while its disk does not answer.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=PATIENCE_SECONDS)
        self._errors.close()


def _taken_over(what: str) -> str:
    return f"the process that indexes beside the crawl {what}; this one does the rest"


def serve() -> None:
    address, tuning = pickle.load(sys.stdin.buffer)
    finishing = threading.Event()

    def listen() -> None:
        while sys.stdin.buffer.read(1):
            finishing.set()
        os._exit(0)

    def linger() -> bool:
        """After the word to finish, one more look is needed to be sure of the end."""
        is_last = finishing.is_set()
        finishing.wait(0.1)
        return not is_last

    threading.Thread(target=listen, daemon=True).start()
    try:
        base = Base(address)
        while index := base.db.read(indexes.of_kind, "engine"):
            with sync.holding(base, index) as current:
                if current is not None:
                    with engine_of(base, current, tuning) as engine:
                        if sync.feed(base, current, engine, linger=linger):
                            break
            finishing.wait(0.02)
    except IndexOutdated:
        pass  # The run builds its successor after the crawl.
    except BaseException as error:
        print(one_line(error), file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
