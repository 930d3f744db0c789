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
