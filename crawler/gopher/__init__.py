"""A Gopher server crawled once, with no set-up, and a report of what it holds."""

from crawler.gopher.findings import Report
from crawler.gopher.run import crawl

__all__ = ["Report", "crawl"]
