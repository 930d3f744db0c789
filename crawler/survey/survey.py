"""The survey as its caller holds it."""

from typing import Any

from crawler import scratch_crawl
from crawler.fetch.http.header_parsing import is_field
from crawler.policy.options import values
from crawler.survey import link_quirks, settings
from crawler.survey.follow_links import SurveyMiddleware
from crawler.survey.results import Request, Results
from crawler.survey.tally import Tally
from webbase import UsageError
from webbase.pages import pages
from webbase.records import Page, Reason


class Survey(Results):
    """An inventory of one host, to `depth` link levels counting the start. See docs/survey.md."""

    def __init__(self, start: str, depth: int = 2, **config: Any) -> None:
        super().__init__()
        self.start, self.depth = start, depth
        self.config = settings.defaults() | config
        self.request = Request()
        self._checked()

    def crawl(self) -> None:
        """Survey the host, and replace the results. What a callback raises comes out here."""
        start, chosen, stored = self._checked()
        self.reset()
        tally = Tally(start, chosen, self)
        middleware = SurveyMiddleware(chosen, tally, self, self.request)
        try:
            with scratch_crawl.crawled(tally.start, stored, middleware, middleware.veto) as base:
                left = base.db.read(pages.find, tally.queued)
            for url in sorted(tally.queued):
                tally.failed(url, _why_left(left.get(url)))
        finally:
            tally.finish()

    def _checked(self) -> tuple[str, settings.SurveySettings, dict[str, Any]]:
        """The start as written, the settings, and the options that they mean to the engine."""
        chosen = settings.read(self.config)
        with values.blaming("start"):
            url = values.home_url(str(self.start))
            if not url.startswith("http"):
                raise values.expected("an http or https URL", url)
        with values.blaming("depth"):
            level = values.integer(str(self.depth), 1)
        stored = {"level": level, "allow": "/", "timeout": chosen.timeout}
        stored |= {"robot_delay": f"{chosen.delay:f}"}
        for name, value in self.request.headers.items():
            if not (isinstance(name, str) and isinstance(value, str) and is_field(name, value)):
                raise UsageError(f"request.headers: {values.quote(str(name))} cannot be sent")
            if name.lower() == "user-agent" and value.strip():
                stored["agent"] = value.replace("\t", " ").strip()[:255]
        dots = not chosen.normalize_uri
        written = link_quirks.resolve(str(self.start), None, netloc=True, dots=dots)
        return written or url, chosen, stored


def _why_left(page: Page | None) -> str:
    if page and page.reason == Reason.ROBOTS:
        return "not requested, since robots.txt forbids it"
    if page and page.reason:
        return f"{page.reason}: {page.detail}" if page.detail else page.reason
    return "not requested, since the server asked for a long pause"
