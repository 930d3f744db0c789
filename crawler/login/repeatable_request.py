"""A request that can be stored, and repeated in a later run."""

import json
from dataclasses import dataclass, field, replace
from typing import Self

from crawler.fetch.messages import Request
from crawler.login.token_placeholders import Headers
from webbase.records import Read


@dataclass(frozen=True)
class Call:
    """A request for a page, or one that a rendered page makes for a script or for data."""

    url: str
    method: str = "GET"
    headers: Headers = ()
    """Those that the page chose, with names in lower case."""
    body: bytes | None = field(default=None, repr=False)

    @classmethod
    def of_read(cls, read: Read) -> Self:
        return cls(read.url, read.method, read.sent, read.sent_body)

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not text.startswith("["):
            return cls(text)
        url, method, headers, body = json.loads(text)
        return cls(url, method, tuple(map(tuple, headers)), body.encode("latin-1") or None)

    @property
    def text(self) -> str:
        if self == Call(self.url):
            return self.url
        body = (self.body or b"").decode("latin-1")
        return json.dumps([self.url, self.method, self.headers, body])

    def request(self, model: Request) -> Request:
        """The request that a browser would make, with the agent and the limits of `model`."""
        headers = {"accept": "*/*", **dict(self.headers)}
        return replace(model, url=self.url, method=self.method, headers=headers, body=self.body)
