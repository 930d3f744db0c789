"""The work: crawling, and all that users ask of a base."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawler.api import Crawler
    from crawler.gopher import crawl
    from crawler.reports.explain import Explanation
    from crawler.summary import Summary
    from indexer_hooks import Hit, SearchResult

__all__ = ["Crawler", "Explanation", "Hit", "SearchResult", "Summary", "crawl"]

_HOMES = {
    "Crawler": "crawler.api",
    "Explanation": "crawler.reports.explain",
    "Hit": "indexer_hooks",
    "SearchResult": "indexer_hooks",
    "Summary": "crawler.summary",
    "crawl": "crawler.gopher",
}


def __getattr__(name: str) -> Any:
    # On demand, since each worker process imports this package too.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
