"""Proxies, as named by a URL or by the usual environment variables."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from crawler.fetch.failure import FetchError
from crawler.fetch.network.endpoint import PORTS, Endpoint, endpoint_of
from webbase import urls


@dataclass(frozen=True, slots=True)
class Proxy:
    """An HTTP or SOCKS proxy, with the user name and password that it asks for."""

    endpoint: Endpoint
    login: tuple[bytes, bytes] | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Proxy | None":
        """None unless the text is an http, https or socks5 URL, or `host:port`."""
        whole = urls.resolve(text if "://" in text else f"http://{text}")
        parts = urlsplit(whole or "")
        url = urls.normalize(f"http://{parts.netloc}")
        if not url or parts.scheme not in ("http", "https", "socks5", "socks5h"):
            return None
        port = parts.port or PORTS[parts.scheme]
        endpoint = endpoint_of(url)._replace(scheme=parts.scheme, port=port)
        login = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
        return cls(endpoint, login if any(login) else None)

    @property
    def is_socks(self) -> bool:
        return self.endpoint.scheme.startswith("socks")

    def refusal(self, reason: str) -> FetchError:
        detail = f"refused by the proxy {self.endpoint.host_and_port}: {reason}"
        return FetchError("proxy", detail, server_down=True)


def proxy_for(endpoint: Endpoint, variables: Mapping[str, str]) -> Proxy | None:
    """`variables` are as `urllib.request` gives them to httpx: `http`, `all`, `no` and so on."""
    name = endpoint.scheme if variables.get(endpoint.scheme, "").strip() else "all"
    text = variables.get(name, "").strip()
    exceptions = variables.get("no", "").lower().replace(",", " ").split()
    if not text or any(_covers(exception, endpoint) for exception in exceptions):
        return None
    if proxy := Proxy.parse(text):
        return proxy
    detail = f"${name}_proxy is not an http, https or socks5 URL"
    raise FetchError("proxy", detail, server_down=True)


def _covers(exception: str, endpoint: Endpoint) -> bool:
    """Neither httpx nor urllib understands a network such as 10.0.0.0/8 in `no_proxy`."""
    if exception == "*":
        return True
    try:
        network = ipaddress.ip_network(exception.strip("[]"), strict=False)
        return ipaddress.ip_address(endpoint.host) in network
    except ValueError:
        suffix = "." + exception.lstrip("*.")
        return f".{endpoint.host}".endswith(suffix) or f".{endpoint.host_and_port}".endswith(suffix)
