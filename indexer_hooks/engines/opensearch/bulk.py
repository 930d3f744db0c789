"""Writes to OpenSearch, held back until the commit and then sent in bulk."""

import json
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from opensearchpy import OpenSearch, TransportError

from indexer_hooks.engines.base import IndexUnreadable, log
from indexer_hooks.engines.fields import EXACT, STEMMED, searchable
from indexer_hooks.hook import Document
from webbase import urls
from webbase.errors import WebbaseError, one_line
from webbase.sleep import sleep

_MOST_ITEMS = 5000
_PAUSES = (0, 0, 0.2, 0.5, 1, 2, 4)
_BUSY = (429, 503)
_TOO_LARGE = 413
_LEAST_SHORTENED = 50_000
"""A server that refuses even so little is set up wrongly."""


class _Write(NamedTuple):
    url: str
    lines: bytes


class BulkWriter:
    """OpenSearch has no rollback, so what is not yet committed waits here, on disk if large."""

    def __init__(
        self, client: OpenSearch, alias: str, request_size: int, on_sent: Callable[[], None]
    ) -> None:
        self._client, self._alias = client, alias
        self._request_size, self._on_sent = request_size, on_sent
        self._spool = tempfile.SpooledTemporaryFile(request_size)  # noqa: SIM115

    def put(self, document: Document) -> None:
        action = {
            "_id": document_id(document.url),
            "version": document.revision,
            "version_type": "external_gte",
        }
        indexed = searchable(document)
        source = {"url": document.url, "labels": indexed.labels, **indexed.words}
        source["words"] = list(set(indexed.words["text"].split()))
        pickle.dump((document.url, _line({"index": action}) + _line(source)), self._spool)

    def delete(self, url: str) -> None:
        pickle.dump((url, _deletion(url)), self._spool)

    def finish(self) -> None:
        for batch in self._batches():
            _send_in_parts(self._client, self._alias, batch)
        self.abandon()
        self._on_sent()

    def abandon(self) -> None:
        with suppress(OSError):
            self._spool.close()

    def _batches(self) -> Iterator[list[_Write]]:
        """A URL is in a batch only once, so that retries cannot reorder its writes."""
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            batch: dict[str, _Write] = {}
            stop = min(end, self._spool.tell() + self._request_size)
            while self._spool.tell() < stop and len(batch) < _MOST_ITEMS:
                write = _Write(*pickle.load(self._spool))
                batch[write.url] = write
            yield list(batch.values())


def _send_in_parts(client: OpenSearch, alias: str, batch: list[_Write]) -> None:
    """A server has a limit on a request's size, which it does not tell."""
    try:
        _send(client, alias, batch)
    except TransportError as error:
        if error.status_code != _TOO_LARGE:
            raise
        if middle := len(batch) // 2:
            _send_in_parts(client, alias, batch[:middle])
            _send_in_parts(client, alias, batch[middle:])
        elif len(batch[0].lines) > _LEAST_SHORTENED:
            log.warning("%s is too large for OpenSearch, so its end is not indexed", batch[0].url)
            _send_in_parts(client, alias, [_shortened(batch[0])])
        else:
            raise


def _shortened(write: _Write) -> _Write:
    """The write of a page with the second half of each long field left out."""
    *actions, last = write.lines.splitlines(keepends=True)
    source = json.loads(last)
    for field in source.keys() & {*EXACT, *STEMMED}:
        if len(words := source[field]) > _LEAST_SHORTENED // 100:
            source[field] = words[: len(words) // 2].rpartition(" ")[0]
    if "text" in source:
        source["words"] = list(set(source["text"].split()))
    if len(_line(source)) >= len(last):
        raise WebbaseError(f"OpenSearch refused {write.url}: the request is too large")
    return _Write(write.url, b"".join([*actions, _line(source)]))


def _send(client: OpenSearch, alias: str, batch: list[_Write]) -> None:
    for pause in _PAUSES:
        sleep(pause)
        batch, cause = _attempt(client, alias, batch)
        if not batch:
            return
        log.debug("sending %d writes again: %s", len(batch), cause)
    raise WebbaseError(f"OpenSearch keeps refusing {batch[0].url}: {cause}")


def _attempt(client: OpenSearch, alias: str, batch: list[_Write]) -> tuple[list[_Write], str]:
    """Send a batch. Returns what must be sent again, and why."""
    try:
        # Without `require_alias`, writing to an index that is gone would make a new one.
        body = b"".join(write.lines for write in batch)
        answer = client.bulk(body=body, index=alias, require_alias=True)
    except TransportError as error:
        if error.status_code in _BUSY:
            return batch, one_line(error)
        raise
    again: list[_Write] = []
    cause = ""
    items = iter(answer["items"])
    for write in batch:
        (item,) = next(items).values()
        if write.lines.startswith(b'{"delete"') and write.lines.count(b"\n") > 1:
            (item,) = next(items).values()
        if "error" not in item:
            continue
        kind = item["error"].get("type")
        cause = one_line(f"{kind}: {item['error'].get('reason')}")
        if kind == "index_not_found_exception":
            raise IndexUnreadable(f"the OpenSearch index is missing: {cause}")
        if item["status"] == 409 and not write.lines.startswith(b'{"delete"'):
            # The index is ahead of the base, as after a restore from backup. The base is right.
            again.append(_Write(write.url, _deletion(write.url) + write.lines))
        elif item["status"] in (409, *_BUSY) and kind != "cluster_block_exception":
            again.append(write)
        else:
            raise WebbaseError(f"OpenSearch refused {write.url}: {cause}")
    return again, cause


def document_id(url: str) -> str:
    # An id may have only 512 bytes.
    return urls.digest(url).hex()


def _deletion(url: str) -> bytes:
    return _line({"delete": {"_id": document_id(url)}})


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode() + b"\n"
