"""What a run's summary says about the limits that it met."""

from collections.abc import Collection, Iterator

from webbase.db.transaction import Tx
from webbase.records import Start
from webbase.registry import starts


def depth_notes(tx: Tx, run_id: int, named: Collection[int]) -> Iterator[str]:
    """Only for home pages that were named or grew: a limit that was chosen is no news each hour."""
    homes = starts.load(tx, {*named, *starts.grown_in(tx, run_id)}).values()
    if full := [home for home in homes if home.full and home.depth > 0]:
        yield f"-depth stopped the crawl of {_where(full)}, and -depth -1 takes all"
    if single := [home for home in homes if home.depth == 0]:
        yield (
            f"links were not followed from {_where(single)}, where -depth is 0:"
            " give -depth N, or -depth -1 for all"
        )


def _where(homes: list[Start]) -> str:
    first = min(homes, key=lambda home: home.id).url
    return first if len(homes) == 1 else f"{first} and {len(homes) - 1:,} more"
