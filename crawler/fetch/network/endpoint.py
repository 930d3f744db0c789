"""Where a URL's server listens."""

from functools import lru_cache
from typing import NamedTuple

from webbase import urls

PORTS = {"http": 80, "https": 443, "gopher": 70, "socks5": 1080, "socks5h": 1080}


class Endpoint(NamedTuple):
    """The scheme, host and port of a server."""

    scheme: str
    host: str
    """An IPv6 address has no brackets."""
    port: int
    authority: str
    """The host and any port, as the URL writes them."""

    @property
    def host_in_url(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def host_and_port(self) -> str:
        return f"{self.host_in_url}:{self.port}"


def endpoint_of(url: str) -> Endpoint:
    """The endpoint of a stored URL that is fetchable."""
    scheme, authority, _ = urls.split(url)
    return _endpoint(scheme, authority)


@lru_cache(maxsize=4096)
def _endpoint(scheme: str, authority: str) -> Endpoint:
    host = urls.hostname(f"{scheme}://{authority}")
    port = authority[len(host) + 1 :]
    return Endpoint(scheme, host.strip("[]"), int(port) if port else PORTS[scheme], authority)
