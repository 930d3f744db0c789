"""The query language, and the labels that its filters look for."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal
from urllib.parse import unquote

from indexer_hooks.text import analysis
from webbase import urls
from webbase.errors import UsageError

MAX_LENGTH = 1000

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"
TYPE_NAMES = {
    "text/html": ("html",),
    "application/xhtml+xml": ("html", "xhtml"),
    "text/plain": ("text", "txt"),
    "application/pdf": ("pdf",),
    "application/msword": ("office", "doc"),
    "application/vnd.ms-excel": ("office", "xls"),
    "application/vnd.ms-excel.sheet.macroenabled.12": ("office", "xlsm"),
    "application/vnd.ms-excel.sheet.binary.macroenabled.12": ("office", "xlsb"),
    "application/vnd.ms-powerpoint": ("office", "ppt"),
    "application/rtf": ("office", "rtf"),
    "application/epub+zip": ("epub",),
    "text/csv": ("csv",),
    "text/markdown": ("markdown", "md"),
    f"{_OFFICE}.wordprocessingml.document": ("office", "docx"),
    f"{_OFFICE}.spreadsheetml.sheet": ("office", "xlsx"),
    f"{_OFFICE}.presentationml.presentation": ("office", "pptx"),
    f"{_OPEN}.text": ("office", "odt"),
    f"{_OPEN}.spreadsheet": ("office", "ods"),
    f"{_OPEN}.presentation": ("office", "odp"),
}

_MAX_LABEL = 300
_DEFAULT_PORTS = {"http": "80", "https": "443", "gopher": "70"}
_QUOTES = '"“”„«»「」'
_TERM = re.compile(
    rf"(?P<minus>-)?(?:(?P<field>title|site|tag|type|lang):(?=\S))?"
    rf"(?:[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]?|(?P<bare>[^\s{_QUOTES}]+))",
    re.IGNORECASE,
)
_SITE = re.compile(
    r"(?:\w+://)?\*?\.?(?P<host>\[[^]]*]|[^/:]*)(?::(?P<port>[0-9]+))?(?P<path>/.*)?"
)
_SEGMENT = re.compile(r"[^/?&#]+")


@dataclass(frozen=True, slots=True)
class Term:
    """Words that must stand next to each other, or labels that a page must all have."""

    scope: Literal["anywhere", "title", "label"]
    words: tuple[str, ...]
    negated: bool
    span: tuple[int, int]
    """Where its value stands in the query's text."""
    is_quoted: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    """A page matches if it meets at least one term of every clause. With none, no page does."""

    text: str
    clauses: tuple[tuple[Term, ...], ...]

    @property
    def sought(self) -> list[Term]:
        """The words and phrases that the user hopes to see."""
        terms = (term for clause in self.clauses for term in clause)
        return [term for term in terms if term.scope != "label" and not term.negated]

    def admits(self, page_labels: Iterable[str]) -> bool:
        """Whether a page with these labels meets the filters."""
        own = set(page_labels)
        return all(
            any(own.issuperset(term.words) != term.negated for term in clause)
            for clause in self.clauses
        )


def parse(text: str) -> Query:
    """Read a query. What makes no sense as syntax is taken as words, or skipped."""
    if len(text) > MAX_LENGTH:
        raise UsageError(f"the query has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    text = unicodedata.normalize("NFC", _encodable(text))
    found = [(match[0], term) for match in _TERM.finditer(text) if (term := _term(match))]
    clauses: list[tuple[Term, ...]] = []
    joining = False
    for index, (source, term) in enumerate(found):
        if source == "OR" and 0 < index < len(found) - 1:
            joining = True
        elif joining:
            clauses[-1] += (term,)
            joining = False
        else:
            clauses.append((term,))
    return Query(text, tuple(clauses))


def parse_scope(text: str) -> Query:
    """Read filters that bind a search. A slip would open pages to the public, so it is refused."""
    scope = parse(text)
    terms = [term for clause in scope.clauses for term in clause]
    if (text.strip() and not terms) or any(term.scope != "label" for term in terms):
        raise UsageError(
            f"a scope takes only the filters site:, tag:, type: and lang:, not {text[:80]!r}"
        )
    return scope


@dataclass(frozen=True, slots=True)
class Exclusions:
    """The words that a minus turned away, which a visitor may not have meant."""

    written: list[str]
    otherwise: str
    """The query that looks for them."""


def exclusions(words: str) -> Exclusions | None:
    parsed = parse(words)
    text, written = parsed.text, list[str]()
    terms = [term for clause in parsed.clauses for term in clause]
    for term in reversed(terms):
        if term.negated and term.scope != "label":
            start, end = term.span
            written.insert(0, text[start:end])
            minus = text.rindex("-", 0, start)
            text = text[:minus] + text[minus + 1 :]
    return Exclusions(written, text) if written else None


def _term(match: re.Match[str]) -> Term | None:
    group = "bare" if match["quoted"] is None else "quoted"
    value, span = match[group], match.span(group)
    field = analysis.fold(match["field"] or "")
    # `--verbose` is something to look for, not a negation.
    negated = bool(match["minus"]) and not match[0].startswith("--")
    if field in ("site", "tag", "type", "lang"):
        return Term("label", _filter_labels(field, value), negated, span) if value.strip() else None
    words = tuple(analysis.words(value))
    if not words:
        return None
    return Term("title" if field else "anywhere", words, negated, span, group == "quoted")


def _filter_labels(field: str, value: str) -> tuple[str, ...]:
    if field == "lang":
        value = value.replace("_", "-").partition("-")[0]
    return _site_labels(value) if field == "site" else (_label(field, value),)


def _site_labels(value: str) -> tuple[str, ...]:
    match = _SITE.match(value.strip())
    url = match and urls.normalize(f"http://{match['host']}/")
    if not match or not url:
        return (_label("site", value),)
    host = urls.hostname(url).rstrip(".")
    site = _label("site", f"{host}:{match['port']}" if match["port"] else host)
    return (site, *_path_labels((match["path"] or "").rstrip("*"))[-1:])


def _path_labels(path: str) -> list[str]:
    """One for the path up to the end of each segment: `/a` and `/a/b` for `/a/b/`."""
    ends = (segment.end() for segment in islice(_SEGMENT.finditer(path), _MAX_LABEL))
    return list(dict.fromkeys(_label("path", unquote(path[:end])) for end in ends))


def labels(url: str, tags: Iterable[str], content_type: str, language: str | None) -> list[str]:
    """Every label by which `site:`, `tag:`, `type:` and `lang:` find a page."""
    shared = _labels(urls.origin(url), tuple(tags), content_type, language)
    return [*shared, *_path_labels(urls.split(url)[2])]


@lru_cache(maxsize=1024)
def _labels(
    origin: str, tags: tuple[str, ...], content_type: str, language: str | None
) -> tuple[str, ...]:
    mime = content_type.partition(";")[0].strip().lower()
    types = [mime, f"{mime.partition('/')[0]}/*", *TYPE_NAMES.get(mime, ())]
    if "gopher" in mime:
        types.append("gopher")
    values = {"site": _sites(origin), "tag": tags, "type": types}
    if language:
        values["lang"] = [language]
    return tuple(sorted({_label(field, value) for field in values for value in values[field]}))


def _sites(url: str) -> list[str]:
    scheme, authority, _ = urls.split(url)
    host = urls.hostname(url)
    port = authority[len(host) + 1 :] or _DEFAULT_PORTS.get(scheme, "")
    parts = host.rstrip(".").removeprefix("www.").split(".")
    if host.startswith("[") or parts[-1].isdigit():
        names = [host]
    else:
        names = [".".join(["www", *parts][start:]) for start in range(len(parts) + 1)]
    return names + [f"{name}:{port}" for name in names]


def _label(field: str, value: str) -> str:
    return f"{field}:{' '.join(analysis.fold(_encodable(value)).split())}"[:_MAX_LABEL]


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
