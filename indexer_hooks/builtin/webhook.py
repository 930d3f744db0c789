"""`-hook webhook+https://…`: every put and delete, posted as JSON in batches."""

import dataclasses
import json
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlsplit

from indexer_hooks.hook import Document, Hook
from webbase import urls

PREFIX = "webhook+"

Post = Callable[[str, bytes], None]
"""Sends JSON to a URL, and raises an error unless it was accepted."""

_MOST_OPERATIONS = 100
_MOST_BYTES = 1_000_000
"""What nginx takes by default. A larger document goes alone."""


def url_of(name: str) -> str:
    """The URL that a hook's name means. Raises ValueError."""
    address = name.removeprefix(PREFIX)
    if "@" in urlsplit(address).netloc:
        raise ValueError(
            "its name is stored in the base, so put the user and password"
            " in that host's [hosts] table of the config file"
        )
    url = urls.normalize(address)
    if url is None or not address.startswith(("http://", "https://")):
        raise ValueError(f"expected a URL, as in {PREFIX}https://example.org/pages")
    return url


class Webhook(Hook):
    """Posts puts and deletes to a URL, in batches that a usual server accepts."""

    def __init__(self, url: str, post: Post) -> None:
        self._url, self._post = url, post
        self._batch: list[bytes] = []

    def put(self, document: Document) -> None:
        self._add({"op": "put", **dataclasses.asdict(document)})

    def delete(self, url: str) -> None:
        self._add({"op": "delete", "url": url})

    def commit(self) -> None:
        # A batch that fails is dropped: it is past the cursor still, and will be put again.
        batch, self._batch = self._batch, []
        if batch:
            self._post(self._url, b'{"operations": [%b]}' % b", ".join(batch))

    def _add(self, operation: dict[str, object]) -> None:
        encoded = json.dumps(operation, default=_time, ensure_ascii=False).encode()
        size = len(encoded) + sum(map(len, self._batch))
        if len(self._batch) == _MOST_OPERATIONS or size > _MOST_BYTES:
            self.commit()
        self._batch.append(encoded)


def _time(moment: datetime) -> str:
    return moment.replace(tzinfo=UTC).isoformat()
