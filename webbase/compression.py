"""The compression of bodies and texts: zstd."""

import threading
from typing import Any

_local = threading.local()


def _codec() -> Any:
    if not hasattr(_local, "compressor"):
        import zstandard

        _local.decompressor = zstandard.ZstdDecompressor()
        _local.Error = zstandard.ZstdError
        _local.compressor = zstandard.ZstdCompressor(level=3)
    return _local


def pack(data: bytes) -> bytes:
    codec = _codec()
    try:
        packed: bytes = codec.compressor.compress(data)
    except codec.Error as error:
        # Any bytes can be compressed, so nothing else can have failed.
        raise MemoryError from error
    return packed


def unpack(packed: bytes) -> bytes:
    """Raises `ValueError` for damage, and never takes a lack of memory for that."""
    codec = _codec()
    # As a stream, since a damaged header may claim a size that no memory holds.
    stream = codec.decompressor.decompressobj()
    try:
        data: bytes = stream.decompress(packed)
    except codec.Error as error:
        if "not enough memory" in str(error):
            raise MemoryError from error
        raise ValueError("damaged zstd data") from error
    if not stream.eof:
        raise ValueError("damaged zstd data")
    return data
