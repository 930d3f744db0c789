"""What gromit adds to each request, and what it notes of each answer."""

import time
from dataclasses import dataclass, replace
from typing import TextIO

from crawler.fetch.fetcher import Fetcher
from crawler.fetch.messages import Failed, FetchResult, Refused, Request
from crawler.mirror.settings import Settings
from crawler.reports.plain import printable
from crawler.visit import is_passing
from webbase import WebbaseError


class GaveUp(WebbaseError):
    pass


@dataclass
class Journal:
    """Outlasts the engine's runs, since each retry is one of its own."""

    file: TextIO | None
    errors_in_a_row: int = 0
    last_error: str = ""

    def note(self, line: str) -> None:
        if self.file:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), printable(line), file=self.file, flush=True)


class GromitFetcher(Fetcher):
    def __init__(self, settings: Settings, journal: Journal) -> None:
        super().__init__()
        self._settings, self._journal = settings, journal

    async def fetch(self, request: Request) -> FetchResult:
        settings, journal = self._settings, self._journal
        self._check()
        if settings.sender:
            request = replace(request, headers={**request.headers, "From": settings.sender})
        if settings.force_cache:
            request = replace(request, etag=None, last_modified=None)
        result = await super().fetch(request)
        line = f"{request.url} {_describe(result)}"
        journal.note(line)
        if isinstance(result, Failed) or is_passing(result.code):
            journal.errors_in_a_row += 1
            journal.last_error = line
            self._check()
        elif not request.url.endswith("/robots.txt"):
            journal.errors_in_a_row = 0
        return result

    def _check(self) -> None:
        most, journal = self._settings.max_consec_errors, self._journal
        if journal.errors_in_a_row >= most:
            raise GaveUp(
                f"gave up after {most} errors in a row (--max_consec_errors);"
                f" the last was {journal.last_error}"
            )


def _describe(result: FetchResult) -> str:
    if isinstance(result, Failed):
        return f"failed ({result.cause}): {result.detail}"
    if isinstance(result, Refused):
        return f"{result.code}, skipped for its {result.reason}"
    return str(result.code)
