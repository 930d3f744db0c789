"""Proxies, as named by a URL or by the usual environment variables."""

import base64
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from crawler.fetch.endpoint import Endpoint, endpoint_of
from crawler.fetch.failure import FetchError
from webbase import urls


def basic_authorization(user: bytes, password: bytes) -> str:
    return f"Basic {base64.b64encode(user + b':' + password).decode()}"


@dataclass(frozen=True, slots=True)
class Proxy:
    endpoint: Endpoint
    authorization: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Proxy | None":
        """None unless the text is an http or https URL, or `host:port`."""
        whole = urls.resolve(text if "://" in text else f"http://{text}")
        url = urls.normalize(whole) if whole else None
        if not whole or not url or not url.startswith(("http://", "https://")):
            return None
        parts = urlsplit(whole)
        if not parts.username and not parts.password:
            return cls(endpoint_of(url))
        user, password = (unquote_to_bytes(part or "") for part in (parts.username, parts.password))
        return cls(endpoint_of(url), basic_authorization(user, password))

    @property
    def header_line(self) -> bytes:
        if self.authorization is None:
            return b""
        return f"Proxy-Authorization: {self.authorization}\r\n".encode()


class ProxyEnvironment:
    def __init__(self) -> None:
        self._variables = {
            name: os.environ.get(name, os.environ.get(name.upper(), "")).strip()
            for name in ("http_proxy", "https_proxy", "gopher_proxy", "all_proxy", "no_proxy")
        }
        self._exceptions = self._variables["no_proxy"].lower().replace(",", " ").split()

    def proxy_for(self, endpoint: Endpoint) -> Proxy | None:
        name = f"{endpoint.scheme}_proxy"
        if not self._variables[name]:
            name = "all_proxy"
        if not self._variables[name] or any(_covers(e, endpoint) for e in self._exceptions):
            return None
        if proxy := Proxy.parse(self._variables[name]):
            return proxy
        raise FetchError("proxy", f"${name} is not an http or https URL", server_down=True)


def _covers(exception: str, endpoint: Endpoint) -> bool:
    if exception == "*":
        return True
    try:
        network = ipaddress.ip_network(exception.strip("[]"), strict=False)
        return ipaddress.ip_address(endpoint.host) in network
    except ValueError:
        suffix = "." + exception.lstrip("*.")
        return f".{endpoint.host}".endswith(suffix) or f".{endpoint.host_and_port}".endswith(suffix)
