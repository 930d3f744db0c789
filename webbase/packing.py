"""The compression of bodies and texts: zstd."""

import threading
from typing import Any

_local = threading.local()


def _codec() -> Any:
    if not hasattr(_local, "compressor"):
        import zstandard

        _local.compressor = zstandard.ZstdCompressor(level=3)
        _local.decompressor = zstandard.ZstdDecompressor()
        _local.errors = (zstandard.ZstdError, MemoryError, OverflowError)
    return _local


def pack(data: bytes) -> bytes:
    packed: bytes = _codec().compressor.compress(data)
    return packed


def unpack(packed: bytes) -> bytes:
    codec = _codec()
    try:
        data: bytes = codec.decompressor.decompress(packed)
    except codec.errors as error:
        raise ValueError("damaged zstd data") from error
    return data
