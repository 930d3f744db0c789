"""The process that indexes while a crawl goes on.

Nothing depends on it: whatever it leaves undone, for whatever cause, is past the cursor still.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading

from indexer_hooks import sync
from indexer_hooks.tuning import Tuning
from webbase import children, indexes
from webbase.base import Base


class Follower:
    def __init__(self, base: Base, tuning: Tuning) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = children.start(__name__, stdin=subprocess.PIPE, bufsize=0, **quiet)
        self._tell(pickle.dumps((base.address, tuning)))

    def _tell(self, message: bytes) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(message)

    def finish(self) -> None:
        """Wait until it has caught up, or failed."""
        self._tell(b"!")
        self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def serve() -> None:
    from indexer_hooks.catalog import engine_of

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
    finally:
        os._exit(0)
