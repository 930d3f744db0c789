"""What the options of `-serve` ask for."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Offer:
    """What is served, to whom, and under which name."""

    search_only: bool = False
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
    """Its text."""

    @property
    def is_public(self) -> bool:
        return self.search_only or bool(self.origins)

    @property
    def named_origins(self) -> list[str]:
        return [origin for origin in self.origins if origin != "*"]
