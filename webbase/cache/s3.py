"""The cache in an S3 store. The endpoint and the login come from the usual AWS settings."""

import base64
import hashlib
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from webbase.cache import Cache
from webbase.directory_ownership import id_in
from webbase.errors import UsageError, WebbaseError, install_advice, one_line
from webbase.sleep import sleep

log = logging.getLogger("webbase.webbase")
T = TypeVar("T")

READ_SECONDS = 10
"""How long one request waits for the store."""
OUTAGE_SECONDS = 30
"""With the first and last attempts, this must stay below the time that reading a body may take."""
OWNER = "base_id"

_URL = re.compile(r"s3://([A-Za-z0-9][\w.-]{1,254})((?:/[^/\s?#\x00-\x1f]+)*)/?", re.ASCII)
_FILE = re.compile(r"cache/[0-9a-f]{2}/[0-9a-f]+-[0-9a-f]+\.zst")
_PASSING = {"RequestTimeout", "SlowDown", "OperationAborted", "BadDigest"}


class _Prefix:
    """The objects below one prefix. Threads may share it."""

    def __init__(self, url: str, patience: float) -> None:
        match = _URL.fullmatch(url)
        if not match or len(url.encode()) > 900 or {".", ".."} & set(match[2].split("/")):
            # The URL is not repeated, since it may hold a key.
            raise UsageError(
                "-cache takes s3://bucket/prefix; the endpoint and the login come from the AWS"
                " settings, such as $AWS_ENDPOINT_URL"
            )
        self.url, self._bucket = url.rstrip("/"), match[1]
        self._prefix = f"{match[2]}/".lstrip("/")
        self._patience, self._lock = patience, threading.Lock()
        self._client: Any = None
        self._gave_up_at, self._gave_up_with = float("-inf"), ""

    def get(self, name: str, **how: str) -> bytes | None:
        def read(client: Any) -> bytes | None:
            try:
                return bytes(client.get_object(**self._at(name), **how)["Body"].read())
            except client.exceptions.ClientError as error:
                # A bare 404 will not do: a missing bucket or a lost proxy gives that too.
                if _code(error) == "NoSuchKey":
                    return None
                if _code(error) == "InvalidRange":
                    return b""
                raise

        return self._persist("read", read)

    def put(self, name: str, data: bytes) -> None:
        # The one checksum that every store takes. A bucket with Object Lock demands one.
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        content = {"Body": data, "ContentMD5": md5}
        self._persist("write to", lambda client: client.put_object(**self._at(name), **content))

    def delete(self, name: str) -> None:
        self._persist("delete from", lambda client: client.delete_object(**self._at(name)))

    def names(self, start: str) -> Iterator[tuple[str, float]]:
        query = {"Bucket": self._bucket, "Prefix": self._prefix + start}
        while True:
            page = self._persist("list", lambda client: client.list_objects_v2(**query))
            for item in page.get("Contents", ()):
                yield item["Key"].removeprefix(self._prefix), item["LastModified"].timestamp()
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _at(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _persist(self, verb: str, call: Callable[[Any], T]) -> T:
        failing_since, pause = None, 0.1
        # Whoever is in line behind a call that gave up does not wait all over again.
        while time.monotonic() - self._gave_up_at > self._patience:
            try:
                with self._lock:
                    self._client = self._client or _connect()
                return call(self._client)
            except (WebbaseError, MemoryError):
                raise
            except Exception as error:
                message = f"cannot {verb} the cache {self.url}: {one_line(error)}"
                if not _is_passing(error):
                    raise WebbaseError(message) from error
                failing_since = failing_since or time.monotonic()
                if time.monotonic() - failing_since >= self._patience:
                    self._gave_up_at, self._gave_up_with = time.monotonic(), message
                    break
                log.debug("trying again after: %s", message)
            sleep(pause)
            pause = min(2 * pause, 1)
        raise WebbaseError(self._gave_up_with)


def _connect() -> Any:
    try:
        import boto3
        from botocore.config import Config
    except ImportError:
        raise WebbaseError(f"an S3 cache needs its library; {install_advice('s3')}") from None
    config = Config(
        connect_timeout=5,
        read_timeout=READ_SECONDS,
        retries={"total_max_attempts": 1},
        max_pool_connections=32,
        # Many stores refuse boto3's own checksums or answer them wrongly. A file's name proves it.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return boto3.Session().client("s3", config=config)


def _code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code"))


def _is_passing(error: Exception) -> bool:
    from botocore import exceptions as boto
    from urllib3.exceptions import HTTPError

    if isinstance(error, boto.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status in (408, 429, 500, 502, 503, 504) or _code(error) in _PASSING
    broken = (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, HTTPError)
    return isinstance(error, broken) and "CERTIFICATE_VERIFY_FAILED" not in str(error)


def try_out(url: str) -> None:
    objects, name = _Prefix(url, patience=2), f"trial-{os.urandom(8).hex()}"
    objects.put(name, b"trial")
    try:
        found = (objects.get(name), [each for each, _ in objects.names(name)])
    finally:
        objects.delete(name)
    if found != (b"trial", [name]):
        raise WebbaseError(f"the cache {objects.url} does not give back what was just written")


class S3Cache(Cache):
    """Keeps bodies below a prefix. The first base leaves its id there, and others are refused.

    A cluster's worker has no data directory to take the id from. Its client has checked for it.
    """

    is_remote = True

    def __init__(self, url: str, directory: Path) -> None:
        self._objects, self._directory = _Prefix(url, OUTAGE_SECONDS), directory
        self._is_checked = False

    def check(self) -> None:
        if self._is_checked:
            return
        if base_id := id_in(self._directory):
            ours, objects = base_id.encode(), self._objects
            if objects.get(OWNER) is None:
                objects.put(OWNER, ours)
            if objects.get(OWNER) != ours:
                raise WebbaseError(
                    f"the cache {objects.url} belongs to another base; name another prefix with"
                    f" -create -cache, or delete {objects.url}/{OWNER} if that base is gone"
                )
        self._is_checked = True

    def holds(self, name: str) -> bool:
        self.check()
        # The answer to HEAD has no body to tell a missing file from a missing bucket.
        return bool(self._objects.get(name, Range="bytes=0-0"))

    def delete(self, name: str) -> None:
        self.check()
        self._objects.delete(name)

    def files(self, prefix: str = "cache/") -> Iterator[tuple[str, float]]:
        self.check()
        # Anything else in the bucket is not ours to prune.
        return ((name, at) for name, at in self._objects.names(prefix) if _FILE.fullmatch(name))

    def _write(self, name: str, packed: bytes) -> None:
        self.check()
        self._objects.put(name, packed)

    def _read(self, name: str) -> bytes | None:
        self.check()
        return self._objects.get(name)
