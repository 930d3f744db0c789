"""The delay between requests to one server, which may depend on the server's time of day."""

import re
from dataclasses import dataclass
from datetime import time
from typing import Self

from crawler.policy.options import values

DEFAULT_SECONDS = 60.0
_DAY_MINUTES = 24 * 60
_CLOCK = r"([01][0-9]|2[0-3]):?([0-5][0-9])"
_RANGE = re.compile(rf"{_CLOCK}\s*-\s*{_CLOCK}\s*=(.*)", re.DOTALL)


@dataclass(frozen=True)
class _Range:
    """Minutes of the day, both included. `seconds` is None for `wait`."""

    first: int
    last: int
    seconds: float | None

    def covers(self, minute: int) -> bool:
        return (minute - self.first) % _DAY_MINUTES <= (self.last - self.first) % _DAY_MINUTES


@dataclass(frozen=True)
class Delay:
    """Seconds between requests. Where ranges overlap, the more polite one holds."""

    default: float
    ranges: tuple[_Range, ...] = ()

    @classmethod
    def parse(cls, spec: str) -> Self:
        """Read `0.5` or `60,0800-1800=120,1801-0759=wait`. A ValueError quotes the bad part."""
        default = None
        ranges = []
        for part in map(str.strip, spec.split(",")):
            if "=" in part:
                ranges.append(_range(part))
            elif default is None:
                default = _seconds(part, part, "seconds, or a range such as 0800-1800=120")
            else:
                raise values.expected("a range such as 0800-1800=120 after the default", part)
        delay = cls(DEFAULT_SECONDS if default is None else default, tuple(ranges))
        if delay._minutes_to_wait(0) == _DAY_MINUTES:
            raise ValueError(f"{values.quote(spec)} waits all day, so nothing could be requested")
        return delay

    @property
    def has_ranges(self) -> bool:
        return bool(self.ranges)

    def at(self, clock: time) -> float:
        """The delay in force at this time of day; the default during a `wait` range."""
        minute = clock.hour * 60 + clock.minute
        delays = (r.seconds for r in self.ranges if r.seconds is not None and r.covers(minute))
        return self.default if self._waits(minute) else max(delays, default=self.default)

    def pause(self, clock: time) -> float:
        """Seconds until requests may be sent again; 0 outside `wait` ranges."""
        minutes = self._minutes_to_wait(clock.hour * 60 + clock.minute)
        return minutes * 60 - clock.second - clock.microsecond / 1e6 if minutes else 0.0

    def _waits(self, minute: int) -> bool:
        return any(r.seconds is None and r.covers(minute) for r in self.ranges)

    def _minutes_to_wait(self, minute: int) -> int:
        return next((n for n in range(_DAY_MINUTES) if not self._waits(minute + n)), _DAY_MINUTES)


def _range(part: str) -> _Range:
    match = _RANGE.fullmatch(part)
    if match is None:
        raise values.expected("a range such as 0800-1800=120, with times from 0000 to 2359", part)
    first, last = int(match[1]) * 60 + int(match[2]), int(match[3]) * 60 + int(match[4])
    if match[5].strip().lower() == "wait":
        return _Range(first, last, None)
    return _Range(first, last, _seconds(match[5], part, "seconds or the word wait after the ="))


def _seconds(text: str, part: str, wanted: str) -> float:
    try:
        seconds = values.number(text)
    except ValueError:
        raise values.expected(wanted, part) from None
    if seconds > values.MAX_DAYS * 86400:
        raise values.expected("a delay of at most 100 years", part)
    return seconds
