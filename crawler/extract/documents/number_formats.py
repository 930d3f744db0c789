"""A number as a spreadsheet shows it, by its format code (ECMA-376, part 1, 18.8.31)."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

BUILT_IN_FORMATS = {
    "1": "0",
    "2": "0.00",
    "9": "0%",
    "10": "0.00%",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
    "3": "#,##0",
    "4": "#,##0.00",
    **dict.fromkeys(("5", "6", "37", "38", "41", "42"), "#,##0;(#,##0)"),
    **dict.fromkeys(("7", "8", "39", "40", "43", "44"), "#,##0.00;(#,##0.00)"),
    # These follow the settings of whoever opens the file, so they get ISO 8601.
    "22": "yyyy-mm-dd h:mm",
    **dict.fromkeys(map(str, (14, *range(27, 32), 36, *range(50, 59))), "yyyy-mm-dd"),
}

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|y+|m+|d+|h+|s+|[#0?][#0?,]*(?:\.[#0?]*,*)?|.',
    re.IGNORECASE | re.DOTALL,
)
_TIME_UNIT = re.compile(r"y+|m+|d+|h+|s+|\[h+\]", re.IGNORECASE)
_LONG_FRACTION = re.compile(r"(?<!\S)-?\d{1,9}\.\d{0,12}(?:0{6}|9{6})\d{1,12}(?!\S)")
_DIGITS = ("#", "0", "?")
_SECONDS_A_DAY = 86400


def shown(stored: str, code: str, *, from_1904: bool = False) -> str:
    """Fractions, exponents and conditions are not followed: they give the plain number."""
    try:
        number = float(stored)
        sections = _sections(code)
        has_own_sign = number < 0 and len(sections) > 1
        tokens = sections[1] if has_own_sign else sections[0]
        if any(map(_TIME_UNIT.fullmatch, tokens)):
            return _time(number, tokens, from_1904)
        places = [token for token in tokens if token.startswith(_DIGITS)]
        if len(places) != 1:
            return _plain(number)
        scale = 100 if "%" in tokens else 1
        digits = _digits(Decimal(_plain(abs(number))) * scale, places[0])
    except (ValueError, ArithmeticError):
        return stored
    sign = "-" if number < 0 and not has_own_sign else ""
    return sign + "".join(digits if token in places else _literal(token) for token in tokens)


def without_binary_error(text: str) -> str:
    """Round the cells that a library wrote out in full, so that 0.30000000000000004 is 0.3."""
    return _LONG_FRACTION.sub(lambda number: _plain(float(number[0])), text)


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers, then any for negative ones."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [tokens for tokens in sections if "@" not in tokens] or [[]]


def _plain(number: float) -> str:
    """A sheet keeps 15 digits, which hides the error of binary fractions."""
    return f"{number:.15g}"


def _digits(number: Decimal, places: str) -> str:
    while places.endswith(","):
        number, places = number / 1000, places.removesuffix(",")
    whole_places, _, fraction_places = places.partition(".")
    rounded = number.quantize(Decimal(10) ** -len(fraction_places), ROUND_HALF_UP)
    whole, _, fraction = format(rounded, ",f" if "," in whole_places else "f").partition(".")
    whole = whole.zfill(whole_places.count("0"))
    fraction = fraction.rstrip("0").ljust(fraction_places.count("0"), "0")
    return f"{whole}.{fraction}" if fraction else whole


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale, as in [$£-809]
        return token.strip("[]").removeprefix("$").partition("-")[0]
    if token.startswith(("[", "_", "*")):  # a colour, or padding
        return ""
    return token.removeprefix("\\").strip('"')


def _time(days: float, tokens: list[str], from_1904: bool) -> str:
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    seconds = round(days * _SECONDS_A_DAY)
    time = start + timedelta(seconds=seconds)
    units = [token.lower() for token in tokens]
    hour = (time.hour % 12 or 12) if "am/pm" in units else time.hour
    numbers = {"d": time.day, "m": time.month, "h": hour, "s": time.second}
    names = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
    pieces = []
    for position, unit in enumerate(units):
        if unit in names:
            pieces.append(time.strftime(names[unit]))
        elif unit == "am/pm":
            pieces.append(time.strftime("%p"))
        elif unit.startswith("[h"):
            pieces.append(str(seconds // 3600))
        elif unit in ("m", "mm") and _means_minutes(units, position):
            pieces.append(str(time.minute).zfill(len(unit)))
        elif unit[0] in numbers:
            pieces.append(str(numbers[unit[0]]).zfill(len(unit)))
        else:
            pieces.append(_literal(tokens[position]))
    return "".join(pieces)


def _means_minutes(units: list[str], position: int) -> bool:
    """An `m` is the month, except after hours or before seconds."""
    before = next(filter(_TIME_UNIT.fullmatch, reversed(units[:position])), "")
    after = next(filter(_TIME_UNIT.fullmatch, units[position + 1 :]), "")
    return "h" in before or "s" in after
