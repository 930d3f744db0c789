"""Where an OpenSearch index is."""

import re
from dataclasses import dataclass
from typing import Self

from webbase import urls
from webbase.errors import UsageError

USER = "WEBBASE_OPENSEARCH_USER"
PASSWORD = "WEBBASE_OPENSEARCH_PASSWORD"
CA = "WEBBASE_OPENSEARCH_CA"

_SPEC = re.compile(
    r"opensearch\+(?P<scheme>https?)://(?P<host>\[[0-9A-Fa-f:.]+]|[\w.-]+)"
    r"(?::(?P<port>[0-9]{1,5}))?/(?P<name>[a-z0-9][a-z0-9_.-]{0,99})/?"
)


@dataclass(frozen=True, slots=True)
class IndexAddress:
    """The server and the name in `opensearch+http://host:port/name`."""

    scheme: str
    host: str
    port: int
    name: str
    """The alias of the live index, and the start of each physical index's name."""

    @classmethod
    def parse(cls, spec: str) -> Self:
        # Neither message repeats the spec, which may hold a password.
        if "@" in spec:
            raise UsageError(
                f"-index is stored in the base, so it takes no credentials: "
                f"set ${USER} and ${PASSWORD}"
            )
        match = _SPEC.fullmatch(spec)
        url = match and urls.normalize(f"http://{match['host']}/")
        if not match or not url or not 0 < (port := int(match["port"] or 9200)) < 65536:
            raise UsageError(
                "-index for OpenSearch is opensearch+http://host:port/name or opensearch+https://…,"
                " with a name of lower-case letters, digits, '_', '.' and '-'"
            )
        return cls(match["scheme"], urls.hostname(url), port, match["name"])

    @property
    def server(self) -> str:
        """The server, as messages name it."""
        return f"OpenSearch at {self.scheme}://{self.host}:{self.port}"
