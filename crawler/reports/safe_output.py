"""Crawled text stays text: in JSON, on a terminal and in a spreadsheet."""

import dataclasses
import json
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without the characters that could steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:g} s"


def simple(value: object) -> object:
    """What JSON and CSV show for a value that they have no form for."""
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, date | timedelta):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value


def to_json(value: object) -> str:
    try:
        return json.dumps(value, default=simple, allow_nan=False)
    except ValueError:
        # JSON has no infinity.
        return json.dumps(json.loads(json.dumps(value, default=simple), parse_constant=str))


def cell(value: object) -> object:
    """A value for CSV, with a mark before text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return simple(value)
    is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{printable(value)}" if is_formula else printable(value)
