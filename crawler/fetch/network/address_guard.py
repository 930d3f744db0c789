"""Keeps a site on a public address from leading the crawler to a private one."""

import ipaddress
from functools import lru_cache

from crawler.fetch.failure import FetchError
from crawler.fetch.messages import Request
from crawler.fetch.network.dns import DnsCache
from crawler.fetch.network.endpoint import Endpoint, endpoint_of
from webbase import urls

# IPv4-mapped, IPv4-compatible and NAT64 addresses end in the IPv4 address that they stand for.
_CARRYING_IPV4 = [ipaddress.IPv6Network(n) for n in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]
_LOCAL_NAT64 = ipaddress.IPv6Network("64:ff9b:1::/48")


@lru_cache(maxsize=4096)
def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local or ip in _LOCAL_NAT64:
            return False
        if any(ip in network for network in _CARRYING_IPV4):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.sixtofour:
            ip = ip.sixtofour
    return ip.is_global and not ip.is_multicast


def pointed_at(endpoint: Endpoint, request: Request) -> bool:
    """Whether the user named this host."""
    return not request.named_by_user or endpoint.host in _hosts(request.named_by_user)


@lru_cache(maxsize=1024)
def _hosts(named: tuple[str, ...]) -> frozenset[str]:
    return frozenset(urls.hostname(url).strip("[]") for url in named)


class AddressGuard:
    """Decides which addresses of a host a request may go to, by where its home page is."""

    def __init__(self, dns: DnsCache) -> None:
        self._dns = dns
        # A name that was public once stays so, or its owner could open the guard by changing it.
        self._public_homes: set[str] = set()

    def note(self, endpoint: Endpoint, addresses: tuple[str, ...]) -> None:
        """Learn where a host that the user named is."""
        if endpoint.host not in self._public_homes and any(map(is_public, addresses)):
            self._public_homes.add(endpoint.host)

    async def permitted(
        self, endpoint: Endpoint, addresses: tuple[str, ...], request: Request
    ) -> tuple[str, ...]:
        """The addresses to which a request may go, for a host that the user did not name."""
        public = tuple(filter(is_public, addresses))
        if public == addresses or await self._is_private(request.named_by_user[0], request.timeout):
            return addresses
        if public:
            return public
        raise FetchError(
            "private_address",
            f"{endpoint.host} has the private address {addresses[0]}; "
            "to allow it, name it with -include or under [hosts] in the config file",
        )

    async def _is_private(self, home_page: str, timeout: float) -> bool:
        home = endpoint_of(home_page)
        addresses = await self._dns.find(home.host, timeout)
        self.note(home, addresses)
        return bool(addresses) and home.host not in self._public_homes
