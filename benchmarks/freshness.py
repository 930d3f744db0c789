"""Compare `-adaptive` with other schedules at equal numbers of requests.

python -m benchmarks.freshness [TRACE.csv.gz]
"""

import argparse
import math
from bisect import bisect_right
from dataclasses import dataclass

from benchmarks.freshness_sites import KINDS, YEAR, read_trace, synthetic
from crawler.policy.timing import revisit

MIN_DELAY, MAX_DELAY = 0.04, 60.0

# A schedule is a generator for one page: it yields the days to wait, and is told whether the
# visit after that wait found a change. Only `hindsight` looks at the page itself.


def even(page, days):
    while True:
        yield days


def seven_thirty(page):
    changed = True
    while True:
        changed = yield 7 if changed else 30


def nutch(page):
    days = 30.0
    while True:
        changed = yield days
        days = min(max(days * (0.8 if changed else 1.4), 1), 365)


def adaptive(page, scale=1.0):
    """The product's schedule, with both of its default bounds multiplied by `scale`."""
    history = b""
    while True:
        days = revisit.adaptive_delay(history, MIN_DELAY * scale, MAX_DELAY * scale)
        history = revisit.observe(history, days, (yield days))


def hindsight(page, scale):
    """The product's rule, told the page's mean rate beforehand: what a perfect estimate buys."""
    rate = (len(page.changes) + 0.5) / (page.end - page.start)
    return even(page, revisit.interval(rate, scale))


@dataclass(frozen=True)
class Score:
    requests: float  # for each page and year
    freshness: float  # the share of the time in which a copy is current
    delay: float  # mean days from a change to the next visit


def simulate(pages, schedule, *settings):
    requests = stale = waited = 0
    for page in pages:
        plan = schedule(page, *settings)
        now, seen, changed = page.start, 0, None
        while now < page.end:
            wait = plan.send(changed)
            # The wait that the end cuts short is charged in part, or long waits would come free.
            requests += min(1, (page.end - now) / wait)
            now += wait
            new = page.changes[seen : bisect_right(page.changes, now, seen)]
            if changed := bool(new):
                stale += min(now, page.end) - new[0]
                waited += now * len(new) - sum(new)
                seen += len(new)
    watched = sum(page.end - page.start for page in pages)
    changes = sum(len(page.changes) for page in pages)
    return Score(requests / watched * YEAR, 1 - stale / watched, waited / max(changes, 1))


def adaptive_at(pages, requests):
    """The score of `-adaptive` with its bounds scaled until it makes this many requests."""
    scale = 1.0
    for _ in range(20):
        score = simulate(pages, adaptive, scale)
        if abs(score.requests / requests - 1) < 0.002:
            break
        scale *= (score.requests / requests) ** 1.3
    return score


def as_fresh_as(freshness, pages, schedule):
    """The score of a schedule that is scaled as far as keeps this freshness."""
    low, high = 0.05, 100.0
    for _ in range(11):
        scale = math.sqrt(low * high)
        if simulate(pages, schedule, scale).freshness >= freshness:
            low = scale
        else:
            high = scale
    return simulate(pages, schedule, low)


def expected_freshness(change_rates, visit_rates):
    """The mean freshness of Poisson pages, each visited at even intervals."""
    each = [
        -math.expm1(-change / visit) * visit / change if visit else 0.0
        for change, visit in zip(change_rates, visit_rates, strict=True)
    ]
    return sum(each) / len(each)


def optimal_visit_rates(change_rates, total):
    """The freshest way to share out `total` visits: every visit made has the same gain."""

    def visit_rate(change, price):
        def gain(age):
            return 1 / change - (age + 1 / change) * math.exp(-change * age)

        return 1 / _solve(lambda age: gain(age) >= price) if price < 1 / change else 0.0

    price = _solve(lambda price: sum(visit_rate(c, price) for c in change_rates) <= total)
    return [visit_rate(change, price) for change in change_rates]


def _solve(holds):
    """The least positive number of which something holds that holds of all larger ones."""
    low, high = 1e-9, 1e9
    for _ in range(60):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def _header(title, *cells):
    print(f"\n{title}\n")
    _row(*cells)
    _row(*["---"] * len(cells))


def _pair(score):
    return f"{score.freshness:.3f}, {score.delay:.1f} d"


def report(sites):
    for name, rival in (("the 7/30 rule", seven_thirty), ("Nutch's rule", nutch)):
        title = f"Freshness and mean delay, at the requests of {name}"
        _header(title, "Site", "Requests", name[0].upper() + name[1:], "Even", "`-adaptive`")
        for site, pages in sites.items():
            theirs = simulate(pages, rival)
            evenly = simulate(pages, even, YEAR / theirs.requests)
            ours = adaptive_at(pages, theirs.requests)
            _row(site, f"{theirs.requests:.1f}", *map(_pair, (theirs, evenly, ours)))

    title = "Requests saved at the freshness of the 7/30 rule"
    _header(title, "Site", "`-adaptive`", "With hindsight")
    for site, pages in sites.items():
        theirs = simulate(pages, seven_thirty)
        ours = (as_fresh_as(theirs.freshness, pages, plan) for plan in (adaptive, hindsight))
        _row(site, *(f"{1 - score.requests / theirs.requests:.0%}" for score in ours))

    _header("`-adaptive` with its default bounds", "Site", "Requests", "Freshness, delay")
    for site, pages in sites.items():
        ours = simulate(pages, adaptive)
        _row(site, f"{ours.requests:.1f}", _pair(ours))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace", nargs="?", help="gzipped CSV: document, unix_time")
    parser.add_argument("--pages", type=int, default=400, help="pages of each made-up site")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sites = {}
    if options.trace:
        try:
            sites["trace"] = read_trace(options.trace, seed=options.seed)
        except (OSError, EOFError, KeyError, TypeError, ValueError) as error:
            parser.error(f"{options.trace} is no gzipped CSV of document, unix_time: {error}")
    report(sites | {kind: synthetic(kind, options.pages, options.seed) for kind in KINDS})


if __name__ == "__main__":
    main()
