"""What a survey shows to its caller."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Request:
    """The headers that the caller wants sent, and the page that was last asked for."""

    headers: dict[str, str] = field(default_factory=dict)
    """Sent with every request to the surveyed server."""
    url: str = ""
    """The URL of the page that was last asked for. `method` says how it was asked for."""
    method: str = "GET"


@dataclass
class Response:
    """A page's answer, as `source_callback` sees it."""

    url: str
    code: int
    headers: dict[str, str]
    """By lower-case name. Repeated ones are joined with commas."""
    content_type: str | None
    body: bytes
    """Empty unless a GET was answered with 2xx."""


class Results:
    """The attributes that a survey fills."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the results. The settings and the request's headers stay."""
        self.track: dict[str, int | str] = {}
        self.errors: list[str] = []
        self.server_tags: Counter[str] = Counter()
        self.referrers: dict[str, list[str]] = {}
        self.offsites: Counter[str] = Counter()
        self.non_http: Counter[str] = Counter()
        self.cookies: Counter[str] = Counter()
        self.forms: Counter[str] = Counter()
        self.parsed_page_count = 0
        self.response: Response | None = None
