"""The result of a run, as the library returns it and as messages draw on it."""

from dataclasses import dataclass, field, fields
from typing import Any

from crawler.policy.attention import Cause


@dataclass(frozen=True)
class Summary:
    """What a run did."""

    requests: int = 0
    loaded: int = 0
    not_modified: int = 0
    not_found: int = 0
    timeout: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    held: int = 0
    """All that are held now, not only by this run."""
    seconds: float = 0.0
    redirected: int = 0
    denied: int = 0
    excluded: int = 0
    rendered: int = 0
    """The pages that a browser built."""
    moved: int = 0
    returned: int = 0
    """The held pages that came back."""
    needs_a_look: bool = field(default=False, kw_only=True)
    problems: tuple[str, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    run_id: int | None = field(default=None, kw_only=True, compare=False)
    tried: frozenset[int] = field(default=frozenset(), kw_only=True, compare=False, repr=False)
    """The ids of the home pages that were requested."""
    causes: tuple[Cause, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    """The records behind `problems`."""

    def as_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if not each.kw_only}
