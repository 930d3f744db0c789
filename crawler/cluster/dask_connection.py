"""Reaching a Dask scheduler, or starting a cluster on this machine."""

import contextlib
import logging
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

from webbase import WebbaseError, subprocesses
from webbase.errors import one_line

ANSWER_SECONDS = 10
_START_SECONDS = 120

Client = Any
"""`distributed.Client`, which has few annotations, and is slow to import."""


def _import_dask() -> Any:
    """Import Dask, and silence its logs unless the calling program uses it too."""
    is_ours = "distributed" not in sys.modules
    import distributed

    if is_ours:
        warnings.filterwarnings("ignore", module=r"distributed\b")
        for name in {"distributed", "tornado", *logging.root.manager.loggerDict}:
            if name.partition(".")[0] in ("distributed", "tornado"):
                logger = logging.getLogger(name)
                logger.handlers, logger.propagate = [logging.NullHandler()], False
    return distributed


@contextlib.contextmanager
def connect(address: str, security: object = None) -> Iterator[Client]:
    dask = _import_dask()
    try:
        client = dask.Client(
            address, timeout=ANSWER_SECONDS / 2, set_as_default=False, security=security
        )
    except Exception as error:
        cause = one_line(error.__cause__ or error).rpartition(">: ")[2]
        raise WebbaseError(f"cannot reach the Dask scheduler at {address}: {cause}") from error
    try:
        yield client
    finally:
        with contextlib.suppress(Exception):
            client.close(timeout=0.4)


def workers_of(client: Client) -> list[str]:
    try:
        return sorted(client.nthreads(callback_timeout=3 * ANSWER_SECONDS))
    except Exception as error:
        raise WebbaseError("lost the Dask scheduler; the next run goes on from here") from error


@contextlib.contextmanager
def start_here(size: int) -> Iterator[Client]:
    """A cluster on loopback that ends with this process.

    Whoever can talk to Dask can run code, so it is closed to the machine's other users by TLS,
    with a key that is made for the run.
    """
    nodes: list[subprocess.Popen[bytes]] = []
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    try:
        for _ in range(size + 1):
            nodes.append(
                subprocesses.start("crawler.cluster.local_process_main", bufsize=0, **streams)
            )
        security = _import_dask().Security.temporary()
        _tell(nodes[0], (None, security))
        assert nodes[0].stdout is not None
        if not (address := nodes[0].stdout.readline().decode().strip()):
            raise WebbaseError(f"the local Dask scheduler failed with status {nodes[0].wait()}")
        for node in nodes[1:]:
            _tell(node, (address, security))
        with connect(address, security) as client:
            deadline = time.monotonic() + _START_SECONDS
            while time.monotonic() < deadline:
                if len(workers_of(client)) >= sum(node.poll() is None for node in nodes[1:]):
                    break
                time.sleep(0.05)
            yield client
    finally:
        for node in nodes:
            node.kill()
        for node in nodes:
            node.communicate()


def _tell(node: "subprocess.Popen[bytes]", message: object) -> None:
    assert node.stdin is not None
    with contextlib.suppress(BrokenPipeError):
        node.stdin.write(pickle.dumps(message))
