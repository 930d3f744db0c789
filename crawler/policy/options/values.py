"""The values of options, read from text. A bad one is a ValueError that says what was expected."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from webbase import UsageError, urls

MAX_DAYS = 36525
MAX_INTEGER = 2**31 - 1
MAX_SIZE = 2**62

# Python's own float() and int() also take "1_0", "nan" and the digits of every script.
_NUMBER = r"\+?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmg])i?)?b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}
_MIME_NAME = r"(?:\*|[a-z0-9][a-z0-9!#$&^_.+-]*)"
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?![0-9]+(?:[/?#]|$))", re.IGNORECASE | re.ASCII)
_ADDRESS = re.compile(r"(?:\w[\w.-]*+|\[[0-9A-Fa-f:.]++\])(?:[:/?#][^\s@]*+)?")
_CREDENTIALS = re.compile(r"(?:[^/?#@:]*:[/\\]*)?[^/?#]*@")
# A URL may hold another after = or /, as those of redirectors and archives do.
SECOND_URL = re.compile(r"""[\s,;|"'<](?:https?|gopher)://""", re.IGNORECASE)
_NO_CREDENTIALS = (
    "a URL may not hold a user name or password: put them under [hosts] in the -config file"
)


class MissingScheme(ValueError):
    """The text would be a web address if it had a scheme, as `localhost:8080/a` would."""


def quote(text: str) -> str:
    """What the user wrote, fit for a message of one line."""
    return repr(text if len(text) <= 120 else text[:117] + "...")


def expected(wanted: str, text: str) -> ValueError:
    return ValueError(f"expected {wanted}, not {quote(text)}")


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    """Report a bad value as a usage error that starts with the place where the user gave it."""
    try:
        yield
    except (ValueError, UsageError) as error:
        raise UsageError(f"{place}: {error}") from None


def size(text: str) -> int:
    """Bytes, from `5000`, `1e6`, `64k` or `1.5Mb`."""
    match = _SIZE.fullmatch(text.strip())
    if match is None:
        raise expected("a size such as 5000, 64k, 32M or 1G", text)
    count = float(match[1]) * _UNITS[(match[2] or "").lower()]
    if count > MAX_SIZE:
        raise expected(f"a size of at most {MAX_SIZE // _UNITS['g']}G", text)
    return int(count)


def positive_size(text: str) -> int:
    if (count := size(text)) < 1:
        raise expected("a size above 0", text)
    return count


def number(text: str) -> float:
    if not re.fullmatch(_NUMBER, text.strip()) or math.isinf(value := float(text.strip())):
        raise expected("a number, 0 or more, such as 30 or 0.5", text)
    return value


def days(text: str) -> float:
    """From `7`, `0.5`, or with a unit: `30m`, `6h`, `2d`, `1w`."""
    match = re.fullmatch(rf"({_NUMBER})\s*([mhdw]?)", text.strip())
    if match is None:
        raise expected("a number of days, 0 or more, such as 7 or 0.5, or 30m, 6h, 2d or 1w", text)
    count = float(match[1])
    if match[2]:
        count = count * _MINUTES[match[2]] / _MINUTES["d"]
    if count > MAX_DAYS:
        raise expected(f"at most {MAX_DAYS} days (100 years)", text)
    return plain(count)


def plain(count: float) -> float:
    """A whole number as an int, so that it is stored and shown without `.0`."""
    return int(count) if count == int(count) else count


def between(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        is_negative = low < 0 and text.startswith("-")
        count = -number(text[1:]) if is_negative else number(text)
        if not low <= count <= high:
            raise expected(f"a number from {low:g} to {high:g}", text)
        return plain(count)

    return parse


seconds = between(0.001, 10**7)


def integer(text: str, minimum: int = 0) -> int:
    digits = text.strip()
    if not re.fullmatch(r"[-+]?[0-9]{1,20}", digits) or not minimum <= int(digits) <= MAX_INTEGER:
        raise expected(f"a whole number from {minimum} to {MAX_INTEGER}", text)
    return int(digits)


def whole(minimum: int) -> Callable[[str], int]:
    return lambda text: integer(text, minimum)


def bit(text: str) -> bool:
    if text not in ("0", "1"):
        raise expected("1 or 0", text)
    return text == "1"


def line(text: str) -> str:
    if not text.strip() or len(text) > 255 or re.search(r"[\x00-\x1f\x7f]", text):
        raise expected("one line of 1 to 255 characters", text)
    return text.strip()


def label(text: str) -> str:
    # Some editors save an accent apart from its letter, which would make two tags that look alike.
    return line(unicodedata.normalize("NFC", text))


def split_paths(text: str) -> list[str]:
    """A comma or semicolon parts two paths only where one ends, since a path may hold either."""
    return [path for path in re.split(r"\s|[,;](?=[/*\s,;]|$)", text) if path]


def path_patterns(text: str) -> str:
    for path in split_paths(text):
        if not path.startswith(("/", "*")):
            raise expected("paths that start with / or *", path)
        if re.search(r"#(?!!?/)", path):
            raise expected("a path with no #, unless that starts a route such as #/fees", path)
    return " ".join(dict.fromkeys(split_paths(text)))


def parameter_names(text: str) -> str:
    names = text.replace(",", " ").split()
    for name in names:
        if re.search("[=&;]", name):
            raise expected("the names of parameters alone, such as ref,utm_*", name)
    return " ".join(dict.fromkeys(names))


def moment(text: str) -> datetime:
    """An ISO date, or date and time, as naive UTC. With no zone it is UTC; a date is its start."""
    written = re.sub(r" ?UTC$", "Z", text.strip().upper())
    try:
        # fromisoformat takes any character between date and time, so 2024-05-01+02:00 is 2 a.m.
        if re.fullmatch(r"[0-9W-]{7,10}(?:[T ].+)?", written):
            when = datetime.fromisoformat(written)
            return when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when
    except (ValueError, OverflowError):
        pass
    raise expected("a time such as 2024-05-01, 2024-05-01T14:30 or 2024-05-01T14:30+02:00", text)


def mime_types(text: str) -> str:
    """A comma-separated list of patterns such as `text/*`, in lower case and each once."""
    wanted = "comma-separated MIME types such as text/html,image/*"
    patterns = []
    for part in filter(None, map(str.strip, text.split(","))):
        pattern = "*/*" if part == "*" else part.lower()
        if not re.fullmatch(f"{_MIME_NAME}/{_MIME_NAME}", pattern):
            raise expected(wanted, part)
        patterns.append(pattern)
    if not patterns:
        raise expected(wanted, text)
    return ",".join(dict.fromkeys(patterns))


def home_url(text: str) -> str:
    """The stored form of a URL that a user gave. No message repeats a password."""
    text = text.strip()
    if _CREDENTIALS.match(text) and not text.startswith("mailto:"):
        raise ValueError(_NO_CREDENTIALS)
    shown = quote(re.sub(r"(?s):.*@", ":...@", text))
    scheme = _SCHEME.match(text)
    if scheme is None:
        raise _without_scheme(text, shown)
    if f"{scheme[1].lower()}://" not in urls.SCHEMES:
        raise ValueError(f"expected an http, https or gopher URL, not a {scheme[0][-40:]} one")
    url = _normalize(text)
    if url is None and re.match(r"[^/]*//[^/:\[]*:.*@", text):
        # A password with a / or # in it has been read as a port.
        raise ValueError(_NO_CREDENTIALS)
    if url is None:
        raise ValueError(f"expected a URL with a valid host and port, not {shown}")
    if len(url.encode()) > urls.MAX_BYTES:
        raise ValueError(f"expected a URL of at most {urls.MAX_BYTES:,} bytes, not {shown}")
    return url


def page_url(text: str) -> str:
    """The stored form of a page's URL, which unlike a home page's may be a hash route."""
    url = home_url(text)
    return urls.normalize_page(text.strip()) or url


def single_url(text: str) -> str:
    """A page's URL for an option that is repeated, where a list would pass for one long URL."""
    url = page_url(text)
    if SECOND_URL.search(text.strip()):
        raise ValueError("expected one URL, found more: repeat the option for each")
    return url


def url_prefix(text: str) -> str:
    """How the URLs that are meant start. A `*` at its end says no more than that."""
    url = single_url(text.strip().rstrip("*"))
    if "*" in url:
        raise ValueError("expected the start of a URL, with no * in it; -disallow takes patterns")
    return url


def origin(text: str) -> str:
    """A site's origin, spelt as a browser does, or `*` for all sites."""
    if text == "*":
        return text
    url = home_url(text)
    site = urls.origin(url)
    if url != f"{site}/" or "*" in site or not site.startswith("http"):
        raise expected("one site with no path, such as https://www.example.org", text)
    return site


def _without_scheme(text: str, shown: str) -> ValueError:
    address = re.sub(r"(?i)^(?:https?)?:?//", "", text)
    url = _normalize(f"http://{address}") if _ADDRESS.fullmatch(address) else None
    if url is None or len(url) > 200:
        return ValueError(
            f"expected a URL that starts with http://, https:// or gopher://, not {shown}"
        )
    host, authority = urls.hostname(url), urls.split(url)[1]
    is_public = host == authority and "." in host and not host[-1].isdigit()
    if is_public or authority.endswith(":443"):
        url = _normalize(f"https://{address}")
    return MissingScheme(f"{shown} has no scheme: did you mean {url} ?")


def _normalize(text: str) -> str | None:
    # ada reads a C string, so it would silently cut a URL at a NUL.
    return None if re.search(r"[\x00-\x1f\ud800-\udfff]", text) else urls.normalize(text)
