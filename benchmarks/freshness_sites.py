"""The sites that the freshness simulator visits: made-up ones, and a recorded trace."""

import csv
import gzip
import math
import random
from collections import defaultdict
from dataclasses import dataclass

YEAR = 365.0


@dataclass(frozen=True)
class Page:
    """A page first loaded on day `start` and watched until `end`, with the days of its changes."""

    start: float
    end: float
    changes: list[float]


def read_trace(path, replays=4, seed=0):
    """The pages of a gzipped CSV file with the columns `document` and `unix_time`.

    A document's first row is when tracking began, and all are watched until the trace's last row.
    Each is replayed from several days of its first month, or a schedule that happened to fall just
    after a site-wide edit would win by luck.
    """
    versions = defaultdict(list)
    with gzip.open(path, "rt", newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            versions[row["document"]].append(float(row["unix_time"]) / 86400)
    end = max(map(max, versions.values()))
    rng = random.Random(seed)
    pages = []
    for days in versions.values():
        for _ in range(replays):
            start = min(days) + rng.uniform(0, 30)
            if start < end:
                pages.append(Page(start, end, sorted(day for day in days if day > start)))
    return pages


def poisson(rng, rate, start, end):
    days = []
    while (start := start + rng.expovariate(rate)) < end:
        days.append(start)
    return days


def _rate(rng, shortest, longest):
    """A rate whose mean interval is spread evenly, on a log scale, between these days."""
    return math.exp(-rng.uniform(math.log(shortest), math.log(longest)))


def _mixed(rng, end):
    return poisson(rng, _rate(rng, 1, 1000), 0, end)


def _archive(rng, end):
    return poisson(rng, _rate(rng, 1, 30) if rng.random() < 0.1 else _rate(rng, 300, 3000), 0, end)


def _news(rng, end):
    settled = rng.expovariate(1 / 14)
    return poisson(rng, 1 / 3, 0, min(settled, end)) + poisson(rng, 1 / 1000, settled, end)


def _shifting(rng, end):
    days, start = [], 0.0
    while start < end:
        stop = min(start + rng.expovariate(1 / YEAR), end)
        days += poisson(rng, _rate(rng, 3, 1000), start, stop)
        start = stop
    return days


def _periodic(rng, end):
    period = rng.choice([1, 7, 30.4, 91.3, YEAR])
    phase = rng.uniform(0, period)
    return [phase + n * period for n in range(math.ceil((end - phase) / period))]


def _alike(rng, end):
    return poisson(rng, 1 / 60, 0, end)


KINDS = {
    "mixed": _mixed,
    "archive": _archive,
    "news": _news,
    "shifting": _shifting,
    "periodic": _periodic,
    "alike": _alike,
}


def synthetic(kind, pages=400, seed=0):
    """A site whose pages are watched for two to four years each."""
    rng = random.Random(f"{kind} {seed}")
    ends = [rng.uniform(2 * YEAR, 4 * YEAR) for _ in range(pages)]
    return [Page(0.0, end, KINDS[kind](rng, end)) for end in ends]
