"""A process of `local:N`: the scheduler or one worker. It ends when its standard input does."""

import asyncio
import os
import pickle
import sys
import threading
from typing import Any

import dask
import distributed

_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def serve() -> None:
    scheduler, security = pickle.load(sys.stdin.buffer)

    def listen() -> None:
        sys.stdin.buffer.read()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        with dask.config.set(_SETTINGS):
            asyncio.run(_run(scheduler, security))
    finally:
        os._exit(1)


async def _run(scheduler: str | None, security: object) -> None:
    how: dict[str, Any] = {"protocol": "tls", "security": security, **_LOOPBACK}
    node: Any
    if scheduler is None:
        node = await distributed.Scheduler(port=0, **how)
        print(node.address, flush=True)
    else:
        node = await distributed.Worker(scheduler, nthreads=1, memory_limit=0, **how)
    node.http_server.stop()
    await node.finished()
