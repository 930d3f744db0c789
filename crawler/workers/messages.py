"""What passes between the pool and a worker: pickles, each after its length."""

import pickle
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple


class Greeting(NamedTuple):
    """The first message to a worker."""

    directory: Path
    cache_url: str | None
    seconds: int
    memory: int


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


def receive(stream: BinaryIO) -> Any:
    size = int.from_bytes(stream.read(8))
    data = stream.read(size)
    if not size or len(data) < size:
        raise EOFError
    return pickle.loads(data)
