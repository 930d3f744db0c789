"""The geometry of the charts, in percent: they stretch to any width while their text does not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from crawler.web.data_source import CHART_DAYS, Trends
from crawler.web.parameters import KINDS
from webbase.db.schema import ANSWERS

STATUSES = (
    "loaded",
    "not_modified",
    "redirected",
    "new",
    "timeout",
    "denied",
    "not_found",
    "excluded",
)
_LEAST_VISIBLE = 1.5


class BarPart(NamedTuple):
    """One part of a stacked bar."""

    name: str
    pages: int
    start: float
    size: float


class Column(NamedTuple):
    """One stacked bar of a chart."""

    label: str
    segments: list[BarPart]


@dataclass(frozen=True)
class Chart:
    """A chart of stacked bars, with the totals for its legend."""

    columns: list[Column]
    top: int
    """The value at the upper edge."""
    totals: list[BarPart]

    @property
    def labelled(self) -> set[int]:
        """As many columns as a phone has room to name."""
        last = len(self.columns) - 1
        if last < 12:
            return set(range(last, -1, -(last // 5 + 1)))
        return {round(n * last / 4) for n in range(5)}


def _stack(counts: Mapping[str, int], whole: int) -> list[BarPart]:
    shares = {name: max(100 * n / whole, _LEAST_VISIBLE) for name, n in counts.items() if n}
    scale, reached, segments = min(1, 100 / (sum(shares.values()) or 1)), 0.0, []
    for name, share in shares.items():
        segments.append(BarPart(name, counts[name], round(reached, 2), round(share * scale, 2)))
        reached += share * scale
    return segments


def statuses(counts: Mapping[str, int]) -> list[BarPart]:
    return _stack({name: counts.get(name, 0) for name in STATUSES}, sum(counts.values()))


def _chart(columns: Sequence[tuple[str, Mapping[str, int]]]) -> Chart:
    highest = max((sum(counts.values()) for _, counts in columns), default=0)
    unit = 10 ** max(0, len(str(highest)) - 1)
    # Even, so that the line across the middle is a whole number.
    tops = (round(step * unit) for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10))
    top = next(each for each in tops if each >= highest and each % 2 == 0)
    totals = Counter[str]()
    for _, counts in columns:
        totals.update(counts)
    bars = [Column(label, _stack(counts, top)) for label, counts in columns]
    return Chart(bars, top, _stack(totals, totals.total()))


def _label(day: date) -> str:
    return f"{day.day} {day:%b}"


def due(trends: Trends, due_now: int) -> Chart:
    days = [trends.today + timedelta(days=n) for n in range(CHART_DAYS + 1)]
    later = sum(count for day, count in trends.due.items() if day > days[-1])
    return _chart(
        [
            ("now", {"due": due_now}),
            *((_label(day), {"planned": trends.due.get(day, 0)}) for day in days),
            ("later", {"later": later}),
        ]
    )


def changes(trends: Trends) -> Chart:
    days = [trends.today - timedelta(days=n) for n in reversed(range(CHART_DAYS))]
    return _chart(
        [(_label(d), {kind: trends.changes.get((d, kind), 0) for kind in KINDS}) for d in days]
    )


def runs(newest_first: Sequence[Mapping[str, Any]]) -> Chart:
    columns = []
    for run in reversed(newest_first):
        counts = {name: run[name] for name in ANSWERS}
        counts["other"] = max(0, run["requests"] - sum(counts.values()))
        columns.append((f"run {run['id']}", counts))
    return _chart(columns)
