"""The dates that sitemaps, feeds and pages give."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_PARTIAL_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?=$|[T ])")


def parse_date(text: str) -> datetime | None:
    """A W3C or RFC 822 date as naive UTC. One that could be read in two ways gives None."""
    text = text.strip()[:100]
    with suppress(ValueError, OverflowError):
        return naive_utc(datetime.fromisoformat(text.upper().removesuffix(" UTC")))
    with suppress(ValueError, OverflowError):
        if match := _PARTIAL_DATE.match(text):
            year, month, day = map(int, match.groups("1"))
            time = text[match.end() :].replace(" +", "+").replace(" -", "-")
            return naive_utc(datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}{time}"))
        return naive_utc(parsedate_to_datetime(text))
    return None


def naive_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
