"""A page or a sitemap that is due, with the rules under which to ask for it."""

from typing import NamedTuple

from crawler.fetch.messages import Request
from crawler.policy.options.stored_options import Rules
from crawler.state.home_scopes import Home
from webbase import urls
from webbase.records import Page, Sitemap


class Job(NamedTuple):
    """The work of one visit."""

    row: Page | Sitemap
    rules: Rules
    home: Home
    """The first by `Member.precedence` of the home pages that admit it."""
    level: int
    other_homes: tuple[str, ...] = ()
    """The URLs of the other home pages that admit it."""

    @property
    def key(self) -> int:
        """Tells jobs apart. A sitemap's is negative, since its URL may be a page as well."""
        return self.row.url_id if isinstance(self.row, Page) else -self.row.url_id

    @property
    def has_copy(self) -> bool:
        return isinstance(self.row, Page) and bool(self.row.cache_file)

    def owns(self, url: str) -> bool:
        """Whether a URL is on the job's own origin."""
        return urls.origin(url) == urls.origin(self.row.url)

    def request(self, url: str) -> Request:
        """A request under this job's rules."""
        rules = self.rules
        return Request(
            url,
            rules.agent,
            rules.timeout,
            rules.size_limit,
            named_by_user=(self.home.start.url, *rules.include, *rules.sitemap),
            home_pages=(self.home.start.url, *self.other_homes),
            keeps_cookies=not rules.nocookies,
            is_for_home_page=self.level == 1 and isinstance(self.row, Page),
        )
