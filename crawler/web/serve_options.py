"""What the options of `-serve` ask for."""

from dataclasses import dataclass, field
from pathlib import Path

from crawler.web.search_log import SearchLog


@dataclass(frozen=True)
class ServeOptions:
    """What is served, to whom, and under which name."""

    search_only: bool = False
    is_public: bool = False
    """Whether callers are the public, unless they give the password."""
    password: str | None = field(default=None, repr=False)
    """The password that opens the dashboard."""
    private_name: str | None = None
    """If set, only requests for this name, localhost or an address are answered."""
    config: Path | None = None
    """The config file, if one was named."""
    scope: str = ""
    """Filters outside of which nothing shows."""
    origins: tuple[str, ...] = ()
    """The sites whose pages may call the search routes."""
    site_name: str | None = None
    stylesheet: str | None = None
    """The text of the site's own style sheet."""
    search_log: SearchLog | None = None
    """Where queries are counted, if they are."""

    @property
    def named_origins(self) -> list[str]:
        return [origin for origin in self.origins if origin != "*"]
