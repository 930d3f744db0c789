"""The process that reads bodies. Messages are pickles, each after its length."""

import os
import pickle
import resource
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import crawler.extract.html  # noqa: F401  (while the first body is still on its way)
from crawler.workers.tasks import perform
from webbase import WebbaseError
from webbase.cache import open_cache

MEMORY = 1 << 30


class Greeting(NamedTuple):
    """The first message to a worker."""

    directory: Path
    cache_url: str | None
    seconds: int
    memory: int


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


def _receive(stream: BinaryIO) -> Any:
    size = int.from_bytes(stream.read(8))
    data = stream.read(size)
    if not size or len(data) < size:
        raise EOFError
    return pickle.loads(data)


def serve() -> None:
    with open(0, "rb", buffering=1 << 18) as tasks, open(os.dup(0), "wb") as answers:
        try:
            greeting: Greeting = _receive(tasks)
            cache = open_cache(greeting.directory, greeting.cache_url)
            _cap_memory(greeting.memory)
            # The crawl and the database feed the workers, and so must not wait for them.
            os.nice(5)
            while True:
                task = _receive(tasks)
                try:
                    answer: object = perform(cache, task, greeting.seconds)
                except WebbaseError as error:
                    answer = error
                answers.write(frame(answer))
                answers.flush()
        except (EOFError, ConnectionError):
            os._exit(0)


def _cap_memory(most: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > most:
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
