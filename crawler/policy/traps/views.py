"""Other views of a page: the same list in another order, or the same text in another format."""

import re
from collections.abc import Callable, Collection

_VIEW = re.compile(
    r"[_@]?(sort([-_]?(by|order|dir|direction|field|key|on|asc|desc))?|order[-_]?by)=.+"
    r"|product_list_\w+=.+"
    # Any other value may name a court's order, or one of insects.
    r"|order=(id|name|title|date|created|modified|updated|price|newest|oldest)"
    r"|(order|dir)=(.*\W)?(asc|desc)|(asc|desc)=[01]"
    r"|(format|output)=(te?xt|plain|raw|md|markdown|csv|tsv|tab|json|xml|rss|atom|ics|ical)",
    re.IGNORECASE,
).fullmatch
_ORDER = re.compile(r"(?<=[?&]order=)[^&]+")
_DIRECTION = re.compile(r"[?&]((asc|desc)=[01]|\w+=(asc|desc))(&|$)", re.IGNORECASE).search
_FIRST_PAGE = re.compile(r"(pg|paged?|page_?n\w*)=[01]|(start|offset|skip)=0", re.I).fullmatch
_FURTHER_PAGE = re.compile(
    r"[?&](p|pg|paged?|page_?n\w*|start|offset|from|skip)=(?![01]?(&|$))|/page/\d", re.IGNORECASE
).search


def plain_form(url: str) -> str | None:
    """The URL of the page that this one shows in another order or format, if it is such a view.

    A list's further page is none, since some lists name their order in every link to one.
    """
    path, _, query = url.partition("?")
    parameters = query.split("&")
    if not any(map(_VIEW, parameters)) or _FURTHER_PAGE(url):
        return None
    rest = "&".join(each for each in parameters if not (_VIEW(each) or _FIRST_PAGE(each)))
    return f"{path}?{rest}" if rest else path


def may_be_one(url: str) -> bool:
    return "?" in url and plain_form(_as_sorted(url)) is not None


def preferred(url: str, parent: str, links_of_parent: Callable[[], Collection[str]]) -> str:
    """The view to request in place of one that a page offers of itself. It may be that one."""
    if parent.partition("?")[0] != url.partition("?")[0]:
        return url
    beside = links_of_parent()
    # A page that gives `order` a direction has shown that this parameter sorts.
    sorts = any(_ORDER.search(each) and _DIRECTION(each) for each in beside)

    def content(address: str) -> list[str]:
        address = _as_sorted(address) if sorts else address
        return sorted(re.split("[?&]", plain_form(address) or address))

    if content(parent) == content(url):
        return parent
    # Of the orders that a list's own headings offer, one is enough.
    return min((each for each in beside if content(each) == content(url)), default=url)


def _as_sorted(url: str) -> str:
    return _ORDER.sub("id", url)
