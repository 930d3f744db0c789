"""Whether removals look like an accident."""

from dataclasses import dataclass
from datetime import timedelta

WINDOW = timedelta(days=30)
FEW = 10
OFF = 100


@dataclass(frozen=True)
class Losses:
    """The counts by which the brake judges the removals of one home page."""

    leaving: int
    """Indexed pages that would be removed now, held ones included."""
    removed: int
    """Indexed pages that were removed within the `WINDOW`."""
    indexed: int
    """Pages that were in the index before this pass added any."""
    requested: int
    """Indexed pages that this run requested."""
    gone: int
    """Indexed pages that this run requested and found gone."""


def cause(losses: Losses, max_removal: float) -> str | None:
    """Why these removals must be held, in words, or None."""
    lost, had = losses.leaving + losses.removed, losses.indexed + losses.removed
    if lost > FEW and lost * 100 > max_removal * had:
        return f"{lost} of {had} pages within {WINDOW.days} days is over {max_removal:g}%"
    if losses.gone > FEW and losses.gone * 2 > losses.requested:
        return f"{losses.gone} of the {losses.requested} pages requested were gone"
    return None
