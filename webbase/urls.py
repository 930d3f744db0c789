"""URLs in their one stored form, and the parts of them that rules look at."""

import re
from hashlib import blake2b

import ada_url

MAX_BYTES = 8192
SCHEMES = ("http://", "https://", "gopher://")
TRACKING = (
    "utm_* mtm_* pk_campaign pk_kwd fbclid gclid gclsrc gad_source gbraid wbraid dclid srsltid"
    " msclkid twclid ttclid yclid li_fat_id igshid mc_cid mc_eid mkt_tok _ga _gl _hsenc _hsmi"
    " __hstc __hssc __hsfp hsctatracking"
)
"""The parameters that mail programs and advertisers add to a link, and a site itself seldom."""
_ROUTE = re.compile(r"[^#]*(#!?/[^#]+)").match


def resolve(reference: str, base: str | None = None) -> str | None:
    """The WHATWG serialisation of a reference, or None if it is no URL."""
    try:
        if base is None:
            return ada_url.normalize_url(reference)
        return ada_url.join_url(base, reference)
    except ValueError:
        return None


def normalize(reference: str, base: str | None = None) -> str | None:
    """The stored form: WHATWG, without a fragment or credentials. None if it is no URL."""
    url = resolve(reference, base)
    if url is None:
        return None
    url = url.partition("#")[0]
    if url.startswith("gopher:"):
        return _gopher(url)
    if "@" in url and url.startswith(SCHEMES):
        scheme, authority, rest = split(url)
        return f"{scheme}://{authority.rpartition('@')[2]}{rest}"
    return url


def normalize_page(reference: str, base: str | None = None) -> str | None:
    """The stored form of a page, which keeps a hash route such as `#/fees`, though not `#/`."""
    url = normalize(reference, base)
    if url is None or "#" not in reference or not url.startswith(("http://", "https://")):
        return url
    route = _ROUTE(resolve(reference, base) or "")
    return url + route[1] if route else url


def is_route(url: str) -> bool:
    return "#" in url


def document(url: str) -> str:
    """What is requested for a page: its URL without the route."""
    return url.partition("#")[0]


def _gopher(url: str) -> str | None:
    # WHATWG no longer knows Gopher, so the host is normalised as if it were that of HTTP.
    if not url.startswith("gopher://"):
        return None
    parts = ada_url.URL(url)
    host = resolve(f"http://{parts.hostname}/")
    if host is None:
        return None
    port = "" if parts.port in ("", "70") else f":{parts.port}"
    path = "/" if parts.pathname in ("", "/1") and not parts.search else parts.pathname or "/"
    return f"gopher://{split(host)[1]}{port}{path}{parts.search}"


def is_fetchable(url: str) -> bool:
    return url.startswith(SCHEMES)


def split(url: str) -> tuple[str, str, str]:
    """The scheme, the host with its port, and the path with its query, of a stored URL."""
    scheme, _, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    return scheme, authority, slash + path


def origin(url: str) -> str:
    scheme, authority, _ = split(url)
    return f"{scheme}://{authority}"


def hostname(url: str) -> str:
    """The host without its port. An IPv6 address keeps its brackets."""
    _, authority, _ = split(url)
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def server(url: str) -> str:
    """The server's name: `www.` makes no difference, nor do ports 80 and 443."""
    scheme, authority, _ = split(url)
    if scheme == "gopher" and hostname(url) == authority:
        authority += ":70"
    return authority.removeprefix("www.").removesuffix(":80").removesuffix(":443")


def place(url: str) -> str:
    """What a URL shares with its twins: server, path and query."""
    _, _, path = split(url)
    return server(url) + path


def twins(url: str) -> list[str]:
    """Every spelling of a URL that differs only in `www.`, scheme and ports 80 and 443."""
    scheme, _, path = split(url)
    name = server(url)
    schemes = ["gopher"] if scheme == "gopher" else ["http", "https"]
    ports = [""] if hostname(f"x://{name}") != name else ["", ":80", ":443"]
    spellings = (
        normalize_page(f"{scheme}://{www}{name}{port}{path}")
        for scheme in schemes
        for www in ("", "www.")
        for port in ports
    )
    return sorted({url, *filter(None, spellings)})


def digest(data: str | bytes) -> bytes:
    """The 16-byte hash that identifies URLs, bodies and texts."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    return blake2b(data, digest_size=16).digest()
