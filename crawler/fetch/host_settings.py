"""What the config file says about reaching each host."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from crawler.fetch.messages import LoginForm, Request
from crawler.fetch.network.endpoint import Endpoint, endpoint_of
from crawler.fetch.network.proxies import Proxy
from crawler.fetch.network.tls import Tls
from webbase import urls


@dataclass(frozen=True, slots=True)
class Host:
    """The credentials, TLS settings and proxy that the config file gives one host."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Their values are Latin-1, so that each character stands for one byte."""
    digest: tuple[str, str] | None = field(default=None, repr=False)
    """The user and password to send by Digest."""
    login_form: LoginForm | None = None
    tls: Tls = field(default_factory=Tls)
    proxy: Proxy | None = None
    direct: bool = False
    """Whether the proxies of the environment are passed over."""
    robots: bool = True

    @property
    def has_credentials(self) -> bool:
        """Whether we may be shown more than a stranger. Any header might hold a key."""
        has_headers = any(not name.startswith(("Accept", "User-Agent")) for name in self.headers)
        secrets = (self.cookies, self.digest, self.login_form, self.tls.certificate)
        return has_headers or any(secrets)

    def without_secrets(self) -> "Host":
        """The same way to the host, with nothing that would show who we are."""
        tls = replace(self.tls, certificate=None, key=None, key_password="")
        return Host(tls=tls, proxy=self.proxy, direct=self.direct, robots=self.robots)


@dataclass(frozen=True, slots=True)
class HostSettings:
    """Finds the settings of a URL's host, and decides if its secrets may be sent."""

    by_place: Mapping[tuple[str, int | None], Host] = field(default_factory=dict)
    """Each host's settings, by its name and port. A port of None stands for all other ports."""

    def find(self, endpoint: Endpoint) -> Host | None:
        hosts = self.by_place
        return hosts.get((endpoint.host, endpoint.port)) or hosts.get((endpoint.host, None))

    def of_url(self, url: str) -> Host | None:
        return self.find(endpoint_of(url)) if self.by_place and urls.is_fetchable(url) else None

    def may_carry_secrets(self, request: Request) -> bool:
        """Whether the request is encrypted, or the user chose plain `http` for its host."""
        # A URL that no home page led to, such as a webhook's, is the user's own choice.
        if not (request.url.startswith("http:") and request.named_by_user):
            return True
        endpoint = endpoint_of(request.url)
        return (endpoint.host, endpoint.port) in self.by_place or any(
            home.startswith("http:") and endpoint_of(home).host == endpoint.host
            for home in request.home_pages
        )

    def withholds_secrets(self, request: Request) -> bool:
        host = self.of_url(request.url)
        return host is not None and host.has_credentials and not self.may_carry_secrets(request)

    def for_request(self, request: Request) -> Host | None:
        """The settings of a request's host, less the secrets that it may not carry."""
        host = self.of_url(request.url)
        return host.without_secrets() if host and self.withholds_secrets(request) else host

    def without_secrets(self) -> "HostSettings":
        return HostSettings({key: host.without_secrets() for key, host in self.by_place.items()})

    def obeys_robots(self, url: str) -> bool:
        host = self.of_url(url)
        return host is None or host.robots
