"""How often a page changes, and so when to visit it again. All times are in days.

Changes are taken for a Poisson process. A visit tells only whether there was at least one since
the last, so the likelihood of a rate needs just two things: the total time in which nothing
changed, and the length of each interval in which something did.
"""

import math
import struct

MAX_CHANGES = 16

# Each change makes all that came before it count for this much, so that a page that wakes up
# after quiet years is not judged by them for ever.
_MEMORY = 0.8
_WEIGHTS = [_MEMORY**age for age in range(MAX_CHANGES)]

# The prior: one imagined interval without a change, and one with.
_PRIOR_QUIET = 30.0
_PRIOR_CHANGED = 1.0

_SECOND = 1 / 86400
_MINUTE = 1 / 1440
_LONGEST = 1e6

# A history is the rate, the quiet time, and the intervals with a change, newest first.
_LAYOUTS = {16 + 4 * n: struct.Struct(f"<dd{n}f") for n in range(1, MAX_CHANGES + 1)}
_PRIOR_RATE = math.log1p(_PRIOR_CHANGED / _PRIOR_QUIET) / _PRIOR_CHANGED


def observe(history: bytes, elapsed_days: float, changed: bool) -> bytes:
    """The history after a successful visit, `elapsed_days` after the one before."""
    rate, quiet, *intervals = _unpack(history)
    elapsed = min(max(elapsed_days, _SECOND), _LONGEST)
    if changed:
        quiet *= _MEMORY
        intervals = [elapsed, *intervals[: MAX_CHANGES - 1]]
    else:
        quiet += elapsed
    # A page that has changed at every visit would have an infinite rate without this floor.
    rate = _likeliest_rate(max(quiet, min(intervals) / 2), intervals)
    return _LAYOUTS[16 + 4 * len(intervals)].pack(rate, quiet, *intervals)


def change_rate(history: bytes) -> float:
    """Changes a day."""
    return _unpack(history)[0]


def adaptive_delay(history: bytes, min_delay: float, max_delay: float) -> float:
    """Days until the next visit: the age at which `usefulness` reaches the price of a request.

    The price is the geometric mean of the bounds, so lowering either buys more visits.
    """
    price = math.sqrt(max(min_delay, _MINUTE) * max_delay)
    return max(min_delay, min(interval(change_rate(history), price), max_delay))


def interval(rate: float, price: float) -> float:
    """The days between visits to a page of this rate. The fastest pages tend to `price`."""
    return (price + math.sqrt(price * price + 4 * price / rate)) / 2


def freshness(history: bytes, age_days: float) -> float:
    """The probability that a copy of this age is still current."""
    return math.exp(-change_rate(history) * max(age_days, 0.0))


def usefulness(history: bytes, age_days: float) -> float:
    """The gain of visiting now. It grows with age and has no bound, so that no page starves."""
    age = max(age_days, 0.0)
    changes = change_rate(history) * age
    return age * changes / (1 + changes)


def _unpack(history: bytes) -> tuple[float, ...]:
    layout = _LAYOUTS.get(len(history))
    return layout.unpack(history) if layout else (_PRIOR_RATE, _PRIOR_QUIET, _PRIOR_CHANGED)


def _likeliest_rate(quiet: float, intervals: list[float]) -> float:
    """Solve sum(weight * t / (exp(rate * t) - 1)) = quiet by Newton's method.

    The logarithm of that sum is convex and falling, so steps from below never overshoot.
    """
    weighted = list(zip(_WEIGHTS, intervals, strict=False))
    rate = sum(w for w, _ in weighted) / (quiet + sum(w * t for w, t in weighted) / 2)
    for _ in range(50):
        total = slope = 0.0
        for weight, days in weighted:
            if rate * days < 700:
                term = days / math.expm1(rate * days)
                total += weight * term
                slope += weight * term * (term + days)
        step = math.log(total / quiet) * total / slope
        rate += step
        if step < rate * 1e-3:
            break
    return rate
