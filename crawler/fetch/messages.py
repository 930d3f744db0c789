"""What is asked of a server and what comes back, the same for every protocol."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, eq=False)
class LoginForm:
    """A site's login form, from the config file. Each has a session, and cookies, of its own."""

    url: str
    user: str
    password: str = field(repr=False)
    password_env: str | None = None
    """The variable that the password is from. If that was not set, the password is empty."""
    fields: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class Request:
    """One request to a server, with its limits and what led to it."""

    url: str
    agent: str
    timeout: float = 30
    """Seconds for connecting and for silence. The whole response gets five times that."""
    size_limit: int = 32 << 20
    """Bytes, counted after decompression."""
    truncate: bool = False
    """Keep the first `size_limit` bytes of a larger body instead of refusing it (robots.txt)."""
    accepts: Callable[[str], bool] | None = None
    """Whether a 2xx body of this (sniffed) MIME type is wanted. None wants all."""
    etag: str | None = None
    last_modified: str | None = None
    named_by_user: tuple[str, ...] = ()
    """The home pages and `-include` prefixes that led here, for the private address guard."""
    home_pages: tuple[str, ...] = ()
    """The home pages that admit the page. An `http` one lets its host's secrets go unencrypted."""
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    on_send: Callable[[], None] | None = None
    """Called as an HTTP request leaves, which is the moment that a delay counts from."""
    body: bytes | None = field(default=None, repr=False)
    """What a POST sends. Its `Content-Type` goes in `headers`."""
    total_seconds: float | None = None
    """The limit for the whole response, in place of five times `timeout`."""
    keeps_cookies: bool = True
    """If not, only the cookies of the config file, a login or a chain of redirects are sent."""
    is_for_home_page: bool = True
    """If not, the cookies that the answer sets are not kept for other pages."""
    login: LoginForm | None = None
    """The login that this is a step of. Its cookies are always sent, however many others come."""
    is_anonymous: bool = False
    """Ask as a stranger: no cookie that a server has set is sent, and none is kept."""

    @property
    def whole_seconds(self) -> float:
        return self.total_seconds or 5 * self.timeout


class _WithHeaders:
    __slots__ = ()
    code: int
    headers: tuple[tuple[str, str], ...]

    def header_values(self, name: str) -> tuple[str, ...]:
        """Every value of a response header, in the order sent."""
        name = name.lower()
        return tuple(value for key, value in self.headers if key.lower() == name)

    def header(self, name: str) -> str | None:
        """The first value of a response header."""
        return next(iter(self.header_values(name)), None)

    @property
    def is_challenge(self) -> bool:
        """Whether this is a bot check or a "come back later", and so says nothing of the page."""
        return (
            self.code == 202
            or (self.header("cf-mitigated") or "").lower() == "challenge"
            or self.header("x-amzn-waf-action") is not None
        )


@dataclass(frozen=True, slots=True)
class Answer(_WithHeaders):
    """A whole response. Gopher answers 200, or 404 for an error line."""

    code: int
    body: bytes = b""
    """After transfer decoding. Empty unless the code is 2xx."""
    content_type: str | None = None
    """The bare MIME type in lower case, after sniffing."""
    charset: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    location: str | None = None
    """A redirect's target in stored form. None if it is missing or no URL."""
    retry_after: float | None = None
    """Seconds from now."""
    banner: str | None = None
    robots_tags: tuple[str, ...] = ()
    """The values of `X-Robots-Tag`."""
    set_cookies: tuple[str, ...] = ()
    """Whole `Set-Cookie` values. They are secrets: never log or store them."""
    headers: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Refused(_WithHeaders):
    """A 2xx response whose body we would not take."""

    reason: str
    """`type` or `size`."""
    code: int
    content_type: str | None = None
    banner: str | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Failed:
    """No whole response came."""

    cause: str
    """A short word, at most 32 characters: `connect`, `dns`, `tls`, `silence`, `cut_off`..."""
    detail: str = ""
    """One line for people, free of secrets."""
    server_down: bool = False
    """Whether this says something about the server rather than about the one URL."""


FetchResult = Answer | Refused | Failed
Send = Callable[[Request], Awaitable[FetchResult]]
